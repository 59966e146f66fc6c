#include "engine/program/invariants.hpp"

#include <unordered_map>

#include "engine/vector/table.hpp"

namespace warpgauge::engine {
namespace {

// This limits each warp's share of the CPU's cache, and the time wasted on values that no thread needs.
constexpr u32 max_invariant_rows = 96;
constexpr std::size_t max_invariant_ops = 192;

/// What an invariant value depends on.
struct Variance {
  bool by_thread = false;
  bool by_block = false;
};

// A check that looks at every instruction must find them all in the kernel. In a sampled launch, one looks for indexes
// that overflow.
bool may_hoist(const Options& options) {
  const DiagnosisOptions& diagnosis = options.diagnosis;
  return options.isa != Isa::none && options.sample_budget == 0 && !diagnosis.traces_non_finite &&
         diagnosis.instruction_limit == 0;
}

class InvariantHoister {
 public:
  InvariantHoister(const Function& kernel, std::vector<VirtualRegister>& registers, std::vector<bool> live_on_entry,
                   Isa isa, Program& program)
      : registers_(registers),
        live_on_entry_(std::move(live_on_entry)),
        isa_(isa),
        program_(program),
        definitions_(registers.size()) {
    for (const OpInfo& info : kernel.infos) {
      for (const Operand& operand : info.operands) definitions_[operand.reg] += operand.role == Operand::Role::write;
    }
    for (const auto& [constant, slot] : program.constants)
      variances_[slot.bits()].by_block = constant.varies_by_block();
    for (u32 row = 0; row < thread_rows; ++row)
      variances_[Slot(OperandBank::thread_index, row * sizeof(RegisterRow)).bits()].by_thread = true;
  }

  /// Returns whether it hoisted the op, which must have no guard.
  bool try_hoist(const Op& op, const OpInfo& info) {
    const BlockHandler handler = find_block_handler(isa_, op.handler);
    if (handler == nullptr || info.flow == UndefinedFlow::memory || !has_room()) return false;
    // With one definition that every path to a use passes, the register can hold no other value.
    const Operand& result = info.operands.front();
    if (definitions_[result.reg] != 1 || live_on_entry_[result.reg]) return false;

    BlockOp hoisted{.handler = handler};
    Variance variance;
    for (std::size_t i = 1; i < info.operands.size(); ++i) {
      const std::optional<Slot> slot = invariant_slot_of(info.operands[i]);
      if (!slot) return false;
      hoisted.op.slots[i] = *slot;
      variance.by_thread |= variances_[slot->bits()].by_thread;
      variance.by_block |= variances_[slot->bits()].by_block;
    }
    hoisted.op.slots[0] = variance.by_thread ? add_warp_slot(result.width) : add_constant_slot(result.width);
    hoisted.is_for_each_warp = variance.by_thread;
    registers_[result.reg].fixed_slot = hoisted.op.slots[0];
    variances_[hoisted.op.slots[0].bits()] = variance;
    (variance.by_block ? program_.block_invariants : program_.launch_invariants).push_back(hoisted);
    return true;
  }

  bool is_same_in_every_block(const Operand& operand) {
    const std::optional<Slot> slot = invariant_slot_of(operand);
    return slot && !variances_[slot->bits()].by_block;
  }

 private:
  [[nodiscard]] std::optional<Slot> invariant_slot_of(const Operand& operand) const {
    return operand.reg == 0 ? operand.slot : registers_[operand.reg].fixed_slot;
  }

  static u32 rows_of(Width width) { return width == Width::double_word ? 2 : 1; }

  [[nodiscard]] bool has_room() const {
    return program_.invariant_rows < max_invariant_rows &&
           program_.block_invariants.size() + program_.launch_invariants.size() < max_invariant_ops;
  }

  Slot add_constant_slot(Width width) {
    const Slot slot(OperandBank::constants, program_.constant_rows * sizeof(RegisterRow));
    program_.constant_rows += rows_of(width);
    return slot;
  }

  // Predicates are packed into rows of their own.
  Slot add_warp_slot(Width width) {
    const bool is_predicate = width == Width::predicate;
    u32 offset = next_predicate_;
    if (!is_predicate || offset % sizeof(RegisterRow) == 0) {
      offset = program_.invariant_rows * sizeof(RegisterRow);
      program_.invariant_rows += rows_of(width);
    }
    if (is_predicate) next_predicate_ = offset + sizeof(LaneMask);
    return {OperandBank::invariants, offset};
  }

  std::vector<VirtualRegister>& registers_;
  const std::vector<bool> live_on_entry_;
  const Isa isa_;
  Program& program_;
  std::vector<u32> definitions_;                 ///< Indexed by register: the number of ops that write it.
  std::unordered_map<u32, Variance> variances_;  ///< Keyed by Slot::bits().
  u32 next_predicate_ = 0;
};

}  // namespace

std::vector<bool> hoist_invariants(Function& kernel, std::vector<VirtualRegister>& registers, const ControlFlow& flow,
                                   const std::vector<OpRange>& ranges, const Options& options, Program& program) {
  std::vector<bool> is_hoisted(kernel.ops.size());
  if (!may_hoist(options)) return is_hoisted;
  InvariantHoister hoister(kernel, registers, find_live_on_entry(kernel, registers, flow, ranges), options.isa,
                           program);
  for (const u32 block : flow.order) {
    const OpRange& range = ranges[block];
    for (u32 op = range.begin; op < range.end; ++op)
      is_hoisted[op] = !range.guarded[op - range.begin] && hoister.try_hoist(kernel.ops[op], kernel.infos[op]);
  }
  for (OpInfo& info : kernel.infos) {
    info.has_fixed_address = !info.operands.empty() && info.operands[0].role == Operand::Role::address &&
                             hoister.is_same_in_every_block(info.operands[0]);
  }
  return is_hoisted;
}

}  // namespace warpgauge::engine
