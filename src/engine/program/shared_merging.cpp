#include "engine/program/shared_merging.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "engine/program/data_flow.hpp"

namespace warpgauge::engine {
namespace {

using OperandKind = ptx::Operand::Kind;

constexpr u32 widest_access = 16;

u32 alignment_of_number(s64 number) { return 1U << std::countr_zero(static_cast<u64>(number) | widest_access); }

/// The power of two, up to 16, that each register is known to be a multiple of.
class KnownAlignment {
 public:
  KnownAlignment(const ptx::Module& module, const ptx::Function& function)
      : registers_(function.registers.size(), widest_access), variables_(function.variables.size(), 1) {
    // ptxas packs the function's own variables in order. Where those of the module go is not known.
    const bool has_odd_outsider = std::ranges::any_of(module.variables, [](const ptx::Variable& variable) {
      return variable.space == ptx::Space::shared && variable.size % widest_access != 0;
    });
    u64 end = 0;
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      const ptx::Variable& variable = function.variables[i];
      if (variable.space != ptx::Space::shared) continue;
      const u64 offset = round_up(end, std::max(variable.alignment, 1U));
      variables_[i] = alignment_of_number(has_odd_outsider ? variable.alignment : static_cast<s64>(offset));
      end = offset + variable.size;
    }
    for (const ptx::Variable& variable : module.variables) {
      if (variable.space != ptx::Space::shared) continue;
      const bool is_packed_evenly = variable.size == 0 || (!has_odd_outsider && end % widest_access == 0);
      symbols_[variable.name] = is_packed_evenly ? widest_access : alignment_of_number(variable.alignment);
    }
    // Each register starts at the largest alignment, and only ever loses some.
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const ptx::Instruction& instruction : function.body) {
        const u32 alignment = of_result(instruction);
        for (const u32 reg : results_of(instruction)) {
          has_changed |= alignment < registers_[reg];
          registers_[reg] = std::min(registers_[reg], alignment);
        }
      }
    }
  }

  [[nodiscard]] u32 of(const ptx::Operand& operand) const {
    const u32 of_offset = alignment_of_number(operand.value);
    if (operand.kind == OperandKind::reg) return registers_[operand.index];
    if (operand.kind == OperandKind::variable) return std::min(variables_[operand.index], of_offset);
    if (operand.kind == OperandKind::symbol && symbols_.contains(operand.name))
      return std::min(symbols_.at(operand.name), of_offset);
    return operand.kind == OperandKind::integer ? of_offset : 1;
  }

  [[nodiscard]] u32 of_result(const ptx::Instruction& instruction) const {
    const std::string& opcode = instruction.opcode;
    const std::vector<ptx::Operand>& operands = instruction.operands;
    if (operands.size() < 2 || operands[0].kind != OperandKind::reg || instruction.has("hi")) return 1;
    const auto input = [&](std::size_t i) { return i < operands.size() ? of(operands[i]) : 1; };
    const auto product = [&](u32 factor) { return std::min(input(1) * factor, widest_access); };
    if (opcode == "mov" || opcode == "cvt" || opcode == "cvta" || opcode == "neg") return input(1);
    if (opcode == "add" || opcode == "sub" || opcode == "or" || opcode == "xor" || opcode == "selp")
      return std::min(input(1), input(2));
    if (opcode == "and") return std::max(input(1), input(2));
    if (opcode == "mul") return product(input(2));
    if (opcode == "mad") return std::min(product(input(2)), input(3));
    if (opcode != "shl") return 1;
    const bool is_constant = operands.back().kind == OperandKind::integer;
    return product(is_constant ? 1U << std::min<u64>(operands.back().value, 4) : 1);
  }

 private:
  std::vector<u32> registers_, variables_;
  std::map<std::string, u32> symbols_;
};

/// Collects the accesses of one basic block that may merge, and merges them when something ends their stretch.
class MergeFinder {
 public:
  MergeFinder(const ptx::Module& module, const ptx::Function& function,
              std::unordered_map<u32, SharedMerging::Outcome>& outcomes)
      : function_(function),
        alignment_(module, function),
        definitions_(function.registers.size()),
        outcomes_(outcomes) {
    for (const ptx::Instruction& instruction : function.body) {
      for (const u32 reg : results_of(instruction)) definitions_[reg].push_back(&instruction);
    }
  }

  void search(const BasicBlock& block, bool is_loop) {
    inductions_ = is_loop ? inductions_of(block) : std::map<u32, Induction>();
    trip_count_ = is_loop && is_one_stretch(block) ? unrolled_trip_count(block) : 0;

    for (u32 i = block.begin; i < block.end; ++i) {
      const ptx::Instruction& instruction = function_.body[i];
      const bool loads = instruction.opcode == "ld";
      if (const u32 size = mergeable_size(instruction); size != 0) {
        if (std::exchange(are_loads_, loads) != loads) merge_all();
        add(i, instruction.operands[loads ? 1 : 0], size);
      } else if (is_obstacle(instruction, are_loads_)) {
        merge_all();
      }
      // An address in this register now means another place.
      for (const u32 reg : results_of(instruction)) ++versions_[reg];
    }
    merge_all();
  }

 private:
  /// The kind, number, name and version of a base operand; the guard's register, version and sense; the size.
  using GroupKey = std::tuple<OperandKind, u32, std::string, u32, u32, u32, bool, u32>;
  struct Group {
    u32 alignment = 1;
    std::map<s64, u32> instruction_at;  ///< By offset from the base.
  };

  /// A register that is set once before a loop, and to which each iteration adds a constant.
  struct Induction {
    const ptx::Instruction* start = nullptr;
    s64 step = 0;
    u32 version = 0;  ///< Its version before the addition.
  };

  [[nodiscard]] std::map<u32, Induction> inductions_of(const BasicBlock& loop) const {
    std::map<u32, Induction> inductions;
    for (u32 i = loop.begin; i < loop.end; ++i) {
      const ptx::Instruction& step = function_.body[i];
      const std::vector<ptx::Operand>& operands = step.operands;
      if (step.opcode != "add" || step.guard || operands.size() != 3 || operands[0].kind != OperandKind::reg ||
          operands[1].kind != OperandKind::reg || operands[1].index != operands[0].index ||
          operands[2].kind != OperandKind::integer)
        continue;
      const u32 reg = operands[0].index;
      if (definitions_[reg].size() == 2 && definitions_[reg][0] < &function_.body[loop.begin])
        inductions[reg] = {definitions_[reg][0], operands[2].value, versions_[reg]};
    }
    return inductions;
  }

  /// Returns whether nothing in the block keeps its loads, or else its stores, from merging.
  [[nodiscard]] bool is_one_stretch(const BasicBlock& block) const {
    const std::span body(&function_.body[block.begin], block.end - block.begin);
    return std::ranges::none_of(body, [](const ptx::Instruction& each) { return is_obstacle(each, true); }) ||
           std::ranges::none_of(body, [](const ptx::Instruction& each) { return is_obstacle(each, false); });
  }

  /// Returns 0 unless ptxas unrolls the loop completely.
  [[nodiscard]] s64 unrolled_trip_count(const BasicBlock& loop) const {
    constexpr s64 most_instructions = 300;
    const std::optional<ptx::Operand>& guard = function_.body[loop.end - 1].guard;
    if (function_.body[loop.begin].follows_nounroll || !guard || guard->kind != OperandKind::reg || !is_fixed(*guard))
      return 0;
    const ptx::Instruction& test = *definitions_[guard->index][0];
    if (test.opcode != "setp" || test.operands.size() != 3 || test.operands[1].kind != OperandKind::reg ||
        test.operands[2].kind != OperandKind::integer || !inductions_.contains(test.operands[1].index))
      return 0;
    const auto& [start, step, version] = inductions_.at(test.operands[1].index);
    if (start->opcode != "mov" || start->operands.back().kind != OperandKind::integer) return 0;
    const double trips =
        (static_cast<double>(test.operands[2].value) - static_cast<double>(start->operands.back().value)) /
        static_cast<double>(step);
    return trips >= 1 && trips * (loop.end - loop.begin) <= most_instructions ? static_cast<s64>(trips) : 0;
  }

  static u32 mergeable_size(const ptx::Instruction& instruction) {
    const bool loads = instruction.opcode == "ld";
    if ((!loads && instruction.opcode != "st") || instruction.operands.size() != 2 ||
        instruction.operands[loads ? 1 : 0].kind != OperandKind::address)
      return 0;
    const std::vector<std::string>& modifiers = instruction.modifiers;
    const bool is_pair = modifiers.size() == 3 && modifiers[1] == "v2";
    if (modifiers.size() != (is_pair ? 3 : 2) || (modifiers[0] != "shared" && modifiers[0] != "shared::cta")) return 0;
    const u32 word = modifiers.back().ends_with("32") ? 4 : modifiers.back().ends_with("64") ? 8 : 0;
    const u32 size = is_pair ? 2 * word : word;
    return size < widest_access ? size : 0;
  }

  static bool is_obstacle(const ptx::Instruction& instruction, bool for_loads) {
    static constexpr auto ordering = std::to_array<std::string_view>(
        {"bar", "barrier", "membar", "fence", "mbarrier", "call", "atom", "red", "cp", "stmatrix", "wmma", "wgmma"});
    const bool is_opposite = for_loads ? instruction.opcode == "st" : instruction.opcode.starts_with("ld");
    if (!is_opposite) return std::ranges::count(ordering, instruction.opcode) != 0;
    return !instruction.has("global") && !instruction.has("local") && !instruction.has("param") &&
           !instruction.has("const");
  }

  [[nodiscard]] bool is_fixed(const ptx::Operand& operand) const {
    return operand.kind == OperandKind::reg
               ? definitions_[operand.index].size() == 1
               : operand.kind == OperandKind::variable || operand.kind == OperandKind::symbol;
  }

  /// Follows additions of constants back to the operand that they start from, and adds the constants to `offset`.
  [[nodiscard]] ptx::Operand base_of(const ptx::Operand& address, u64& offset) const {
    constexpr int longest_chain = 16;
    const ptx::Operand* base = &address.elements[0];
    for (int i = 0; i < longest_chain && base->kind == OperandKind::reg && is_fixed(*base); ++i) {
      const ptx::Instruction& step = *definitions_[base->index][0];
      const bool adds =
          step.opcode == "add" && step.operands.size() == 3 && step.operands[2].kind == OperandKind::integer;
      const bool copies = step.opcode == "mov" && step.operands.size() == 2;
      if ((!adds && !copies) || step.guard || !is_fixed(step.operands[1])) break;
      if (adds) offset += static_cast<u64>(step.operands[2].value);
      base = &step.operands[1];
    }
    offset += static_cast<u64>(base->value);
    return {.kind = base->kind, .index = base->index, .name = base->name};
  }

  void add(u32 index, const ptx::Operand& address, u32 size) {
    auto offset = static_cast<u64>(address.value);
    const ptx::Operand base = base_of(address, offset);
    const std::optional<ptx::Operand>& guard = function_.body[index].guard;
    Group& group =
        groups_[{base.kind, base.index, base.name, base.kind == OperandKind::reg ? versions_[base.index] : 0,
                 guard ? guard->index + 1 : 0, guard ? versions_[guard->index] : 0, guard && guard->negated, size}];
    group.alignment = alignment_.of(base);
    // A repeated load reuses the register of the first.
    if (!group.instruction_at.emplace(static_cast<s32>(offset), index).second && are_loads_)
      outcomes_[index].is_absorbed = true;
  }

  void merge_all() {
    for (auto& [key, group] : groups_) {
      const auto& [kind, base, name, version, guard, guard_version, is_negated, size] = key;
      const std::map<s64, u32> accesses = group.instruction_at;
      for (u32 width = group.alignment; width > size; width /= 2) merge(group.instruction_at, size, width);
      const auto induction = kind == OperandKind::reg && guard == 0 ? inductions_.find(base) : inductions_.end();
      if (induction != inductions_.end() && induction->second.version == version)
        merge_iterations(accesses, size, induction->second);
    }
    groups_.clear();
  }

  /// Widens the accesses that move on by their own width in each iteration, and so fill an aligned window in a few.
  void merge_iterations(const std::map<s64, u32>& accesses, u32 size, const Induction& base) {
    for (const auto& [offset, instruction] : accesses) {
      SharedMerging::Outcome& outcome = outcomes_[instruction];
      const u32 own_width = std::max<u32>(outcome.merged_size, size);
      if (outcome.is_absorbed || base.step != own_width || trip_count_ == 0) continue;
      const u32 width = std::min({alignment_.of_result(*base.start), alignment_of_number(offset & ~(base.step - 1)),
                                  alignment_of_number(trip_count_ * base.step)});
      if (width > own_width)
        outcome = {.merged_size = static_cast<u8>(width), .merged_iterations = static_cast<u8>(width / own_width)};
    }
  }

  /// Merges the accesses that fill an aligned window of `width` bytes, and removes them from `instruction_at`.
  void merge(std::map<s64, u32>& instruction_at, u32 size, u32 width) {
    const u32 slots = width / size, needed = are_loads_ && slots == 4 ? 3 : slots;
    for (auto first = instruction_at.begin(); first != instruction_at.end();) {
      const auto end = instruction_at.lower_bound((first->first & ~s64{width - 1}) + width);
      if (std::distance(first, end) < needed) {
        first = end;
        continue;
      }
      u32 earliest = first->second;
      for (auto each = first; each != end; ++each) {
        outcomes_[each->second].is_absorbed = true;
        earliest = std::min(earliest, each->second);
      }
      outcomes_[earliest] = {.merged_size = static_cast<u8>(width)};
      first = instruction_at.erase(first, end);
    }
  }

  const ptx::Function& function_;
  const KnownAlignment alignment_;
  std::vector<std::vector<const ptx::Instruction*>> definitions_;  ///< Indexed by register.
  std::vector<u32> versions_ = std::vector<u32>(definitions_.size());
  std::unordered_map<u32, SharedMerging::Outcome>& outcomes_;
  std::map<GroupKey, Group> groups_;
  bool are_loads_ = true;
  std::map<u32, Induction> inductions_;  ///< By register, if the current block is a loop.
  s64 trip_count_ = 0;
};

}  // namespace

SharedMerging::SharedMerging(const ptx::Module& module, const ptx::Function& function, const ControlFlow& flow) {
  const auto is_shared = [](const ptx::Instruction& each) { return each.has("shared") || each.has("shared::cta"); };
  if (std::ranges::none_of(function.body, is_shared)) return;
  MergeFinder finder(module, function, outcomes_);
  for (const u32 block : flow.order) {
    const auto leads_back = [&](u32 next) {
      const BasicBlock& latch = flow.blocks[next];
      return next == block || (latch.begin == latch.end && latch.successors == std::vector{block});
    };
    finder.search(flow.blocks[block], std::ranges::any_of(flow.blocks[block].successors, leads_back));
  }
}

SharedMerging::Outcome SharedMerging::of(u32 instruction) const {
  const auto found = outcomes_.find(instruction);
  return found == outcomes_.end() ? Outcome{} : found->second;
}

}  // namespace warpgauge::engine
