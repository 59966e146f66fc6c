#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.hpp"

namespace warpgauge::engine {

class FunctionBuilder;
class ProgramBuilder;

/// Thrown while decoding an instruction that the engine cannot execute. Loading still succeeds, but a thread that
/// reaches the instruction ends the launch as `unsupported`.
struct UnsupportedInstruction {
  std::string reason;  ///< May be empty.
};

/// Translates one PTX instruction into ops.
///
/// Decoding does all the work that does not depend on data, so that the interpreter never looks at a modifier or a
/// type. ProgramBuilder decodes a kernel and each function that it can call. For each of them, FunctionBuilder orders
/// the basic blocks so that divergent lanes reconverge (ControlFlow), analyzes the registers (DataFlow), and calls the
/// decode function of each opcode (instructions/opcode_table.cpp) with a Decoder. Finally, hoist_invariants() takes
/// out the kernel's index arithmetic, and allocate_registers() maps the virtual registers to slots of the frame.
///
/// A decode function takes the modifiers that it understands, declares the operands in the order that its handler
/// expects, and emits the handler. It may emit several ops. If a modifier is left over, the instruction is unsupported,
/// so a modifier is never ignored silently.
class Decoder {
 public:
  Decoder(FunctionBuilder& function, const ptx::Instruction& instruction);

  [[nodiscard]] const ptx::Instruction& instruction() const { return instruction_; }
  [[nodiscard]] const std::string& opcode() const { return instruction_.opcode; }
  [[nodiscard]] std::size_t operand_count() const { return instruction_.operands.size(); }
  [[nodiscard]] const ptx::Operand& operand(std::size_t index) const;
  void expect_operands(std::size_t count) const;
  /// The value of an operand that must be a constant.
  [[nodiscard]] s64 constant_operand(std::size_t index) const;
  [[noreturn]] static void refuse(std::string reason = {});

  // Modifiers. Each call takes the first that matches and has not been taken.

  bool take(std::string_view modifier);
  /// Returns the index in `choices` of the modifier that the instruction has.
  std::optional<std::size_t> take_one_of(std::initializer_list<std::string_view> choices);
  std::size_t require_one_of(std::initializer_list<std::string_view> choices);
  std::optional<std::string_view> take_starting_with(std::string_view prefix);
  /// For an instruction that only gives a hint, whatever its modifiers.
  void take_all() { taken_.assign(taken_.size(), true); }
  ptx::Type take_type();
  ptx::Type take_type(std::initializer_list<ptx::Type> allowed);
  /// Returns the generic space if the instruction names none, and the shared space for .shared::cluster.
  ptx::Space take_space();

  // Operands. Each call appends one to the op's list. A register of another width than the type's is converted.

  void read(const ptx::Operand& operand, ptx::Type type);
  void write(const ptx::Operand& operand, ptx::Type type);
  void read_literal(u64 bits, ptx::Type type);
  /// Appends the base of `[base + offset]` as an operand. Returns the offset, and also stores it in Op::offset.
  s64 address(const ptx::Operand& operand, ptx::Space space);
  /// Splits `{a, b}`, a vector register or a b128 register into its parts. A scalar has one part.
  [[nodiscard]] std::vector<ptx::Operand> parts(const ptx::Operand& operand, std::size_t count) const;
  [[nodiscard]] bool is_predicate(const ptx::Operand& operand) const;
  /// A register for passing a value from one of this instruction's ops to the next.
  ptx::Operand temporary(ptx::Type type);

  /// Describes an access of the op, whose requests are counted under this instruction.
  MemoryAccess memory_access(ptx::Space space, AccessKind kind, u32 size);

  /// The op that is being built.
  [[nodiscard]] Op& op() { return op_; }
  [[nodiscard]] OpInfo& info() { return info_; }
  /// Attaches data that the handler reads with Op::detail().
  template <class T>
  void attach(T detail) {
    info_.detail = std::make_shared<const T>(std::move(detail));
  }
  /// Sets the instruction's class in the instruction mix, and its floating-point operations per lane.
  void classify(InstructionClass instruction_class, u32 flops = 0);

  /// Emits a handler that always continues with the next op, such as `step<body>`.
  void emit(Handler handler);
  /// Emits a handler that may branch or suspend its lanes. The handler must call Warp::count_run() first.
  void emit_control(Handler handler);
  /// Makes the op's lanes wait for the whole warp first, as `.sync.aligned` asks. Call it before declaring operands.
  void emit_warp_sync(bool orders_memory);
  /// Emits `destination = source`. If the source is a constant, this usually needs no op.
  void emit_copy(const ptx::Operand& destination, const ptx::Operand& source, ptx::Type type);
  void emit_constant(const ptx::Operand& destination, Constant constant, ptx::Type type);

  /// Adds counters of this kind for the instruction, and returns their index.
  u32 add_site(CounterSite::Kind kind);
  /// Notes that the kernel has an instruction whose accesses are those of an asynchronous agent.
  void note_async_agent();

  /// Returns the SIMD handler of this name, or `otherwise` if there is none.
  [[nodiscard]] Handler vectorized(std::string_view name, Handler otherwise) const;

  [[nodiscard]] FunctionBuilder& function() const { return function_; }
  [[nodiscard]] ProgramBuilder& program() const;

  /// Throws UnsupportedInstruction if any modifier has not been taken.
  void finish() const;

 private:
  /// A name's address in its own space. A local one's is counted from the frame's start.
  struct Named {
    ptx::Space space;
    u64 address = 0;
    const ptx::Variable* shared = nullptr;  ///< Set for a shared variable, whose address depends on the launch.
  };

  template <class Matches>
  std::optional<std::string_view> take_if(const Matches& matches);
  [[nodiscard]] Named look_up(const ptx::Operand& name) const;
  Operand value_of(const ptx::Operand& operand, ptx::Type type);
  Operand shared_address(const ptx::Variable& variable, s64 offset, bool is_generic, Width width);
  Operand converted(const Operand& value, Width width, bool is_signed);
  /// Emits `result = form(inputs)` at once, ahead of the op being put together.
  void emit_helper(std::string_view form, Operand result, std::initializer_list<Operand> inputs);
  void emit_move(const ptx::Operand& destination, const Operand& value, ptx::Type type);
  void append(Handler handler, bool is_control);

  struct Widening {
    Operand result;
    Operand value;
    bool is_signed;
  };

  FunctionBuilder& function_;
  const ptx::Instruction& instruction_;
  std::vector<bool> taken_;
  Op op_;
  OpInfo info_;
  std::vector<Widening> widenings_;
};

}  // namespace warpgauge::engine
