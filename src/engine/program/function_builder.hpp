#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/program/async_results.hpp"
#include "engine/program/data_flow.hpp"
#include "engine/program/local_arrays.hpp"
#include "engine/program/needed_threads.hpp"
#include "engine/program/program_builder.hpp"
#include "engine/program/register_allocation.hpp"
#include "engine/program/shared_merging.hpp"

namespace warpgauge::engine {

/// Decodes the instructions of one function in block order, and then allocates its registers.
class FunctionBuilder {
 public:
  FunctionBuilder(ProgramBuilder& owner, Function& function);

  void build();

  // For the Decoder.

  /// Returns the operand for a PTX register, or the constant that the register is known to hold.
  Operand read_register(const ptx::Operand& reg);
  Operand write_register(const ptx::Operand& reg);
  Operand temporary(Width width);
  /// The predicate register that holds the carry flag of add.cc and related instructions.
  ptx::Operand carry();
  /// Replaces a register that has only this definition with a constant. Returns false if that is not possible.
  bool alias(const ptx::Operand& reg, const Operand& constant);

  /// Where a .local variable, or a .param one of a call, lies in the frame.
  [[nodiscard]] std::optional<LocalRange> local_range(u32 variable) const;
  /// The register that holds the frame's local address.
  [[nodiscard]] Operand local_base() const { return local_base_; }
  /// Returns null unless the variable is one of the kernel's parameters.
  [[nodiscard]] const KernelParameter* kernel_parameter(u32 variable) const;

  void append(Op op, OpInfo info, bool is_control);
  [[nodiscard]] u32 source_index() const { return source_index_; }

  /// Operand::name of a temporary register's stand-in, whose `index` is the virtual register.
  static constexpr const char* temporary_name = "<temporary>";

  ProgramBuilder& program;
  const ptx::Function& source;
  const ControlFlow flow;
  const DataFlow data;
  const NeededThreads needed_threads{source, flow};
  const LocalArrays local_arrays;
  const SharedMerging shared_merging{program.image.source, source, flow};
  AsyncResults async_results{source};

 private:
  struct Emitted {
    Op op;
    OpInfo info;
    bool is_control = false;
  };
  struct Jump {
    u32 op;
    std::vector<u32> blocks;
  };

  void lay_out_local_memory();
  void build_block(u32 index);
  void build_prologue();
  u32 end_run(CounterSite::Kind kind);
  /// Returns nothing unless the operand is a whole register of this width.
  std::optional<Operand> register_of(const ptx::Operand& operand, Width width);
  void begin_source(const ptx::Instruction* instruction);
  void decode(u32 instruction);
  void place_emitted(const ptx::Instruction& instruction);
  void end_block(const BasicBlock& block, const ptx::Instruction* last);
  void push(Op op, OpInfo info, bool guarded);
  void push_control(Handler handler, CounterSite::Kind kind, OpInfo info = {});
  void push_unsupported(std::string what);
  void remove_ops(const std::vector<bool>& is_removed);
  void link();
  u32 virtual_register(const ptx::Operand& reg);

  Function& function_;
  std::vector<VirtualRegister> registers_{1};
  std::unordered_map<u64, u32> register_numbers_;  ///< Keyed by PTX register and part.
  std::unordered_map<u32, Operand> aliases_;       ///< Keyed by PTX register.
  std::unordered_map<u32, LocalRange> local_ranges_;
  Operand local_base_;
  u32 carry_ = 0;

  std::vector<OpRange> ranges_;
  OpRange* range_ = nullptr;
  std::vector<Jump> jumps_;
  std::vector<Emitted> emitted_;  ///< The ops that the current instruction has emitted.
  u32 source_index_ = 0;
  u32 run_begin_ = 0;
  std::optional<u32> location_;
  u32 place_ = 0;
  bool in_toolkit_ = true;
};

}  // namespace warpgauge::engine
