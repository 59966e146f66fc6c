#include "engine/cost/instruction_costs.hpp"

#include <algorithm>
#include <cstdio>
#include <functional>
#include <set>

#include "engine/cost/repeated_loads.hpp"
#include "engine/program/data_flow.hpp"

namespace warpgauge::engine {
namespace {

using Role = InstructionCost::Role;
using ptx::Instruction;

constexpr float alu_latency = 5, fp64_latency = 10, special_latency = 20, shared_latency = 26, matrix_latency = 33;
constexpr u32 longest_predicated_branch = 7;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

std::string_view last_modifier(const Instruction& instruction) {
  return instruction.modifiers.empty() ? std::string_view() : instruction.modifiers.back();
}

MachineWork integer_work(float count) {
  return {.issue = count, .integer = count, .latency = count > 0 ? alu_latency : 0};
}
/// Integer multiplications run in the fp32 pipe.
MachineWork fp32_work(float count) { return {.issue = count, .fp32 = count, .latency = alu_latency}; }

/// A routine that refines an approximation, and whose instructions mostly depend on each other.
MachineWork routine(float special, float fp32, float integer, float fp64) {
  const float others = fp32 + integer + fp64;
  return {
      special + others, fp32, integer, fp64, special, 0, 0, 0, special * special_latency + others * alu_latency / 2};
}

float operand_bits(const Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers) {
    if (modifier.starts_with("kind::mxf4") || is_one_of(modifier, {"s4", "u4"})) return 4;
    if (modifier.ends_with("f8f6f4") || is_one_of(modifier, {"kind::i8", "s8", "u8", "e4m3", "e5m2"})) return 8;
    if (modifier.ends_with("tf32")) return 32;
    if (modifier == "b1") return 1;
  }
  return 16;
}

MachineWork matrix_work(const Instruction& instruction) {
  unsigned m = 0, n = 0, k = 0;
  for (const std::string& modifier : instruction.modifiers) {
    if (std::sscanf(modifier.c_str(), "m%4un%4uk%4u", &m, &n, &k) == 3) break;  // NOLINT(cert-err34-c)
  }
  const bool is_sparse = instruction.has("sp") || instruction.has("sp::ordered_metadata");
  const float width = operand_bits(instruction) / 16, depth = static_cast<float>(k) / (is_sparse ? 2.0F : 1.0F);
  const float flops = 2 * static_cast<float>(m * n) * depth;
  if (instruction.has("f64")) return {.issue = 1, .fp64_tensor_flops = flops, .latency = matrix_latency};
  if (instruction.opcode != "wgmma") {
    constexpr float flops_per_instruction = 2 * 16 * 8 * 16;
    const float count = std::max(flops * width / flops_per_instruction, 1.0F);
    return {.issue = count, .tensor_flops = flops * width, .latency = matrix_latency};
  }
  // Each of the four warps counts a quarter. B, and A unless it is in registers, is read at 128 bytes per pass.
  const bool reads_a = instruction.operands.size() > 1 && instruction.operands[1].kind != ptx::Operand::Kind::vector;
  const float bytes = 2 * width * (static_cast<float>(n * k) + (reads_a ? static_cast<float>(m) * depth : 0));
  return {.issue = 1, .shared_passes = bytes / 128 / 4, .tensor_flops = flops * width / 4};
}

MachineWork float_work(const Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  const bool is_approximate = instruction.has("approx") || instruction.has("full");
  if (is_one_of(opcode, {"neg", "abs"})) return {};
  if (instruction.has("f64")) {
    if (is_one_of(opcode, {"div", "sqrt", "rcp", "rsqrt"}))
      return instruction.has("ftz") ? routine(1, 0, 0, 0) : routine(1, 1, 5, 8);
    return {.issue = 1, .fp64 = 1, .latency = fp64_latency};
  }
  if (is_one_of(opcode, {"div", "sqrt", "rcp"}) && !is_approximate) return routine(1, 5, 3, 0);
  if (is_one_of(opcode, {"div", "sqrt", "rcp", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"}))
    return routine(1, instruction.has("ftz") ? 0.5F : 2, 0, 0);
  return is_one_of(opcode, {"add", "sub", "mul", "fma", "mad"}) ? fp32_work(1) : integer_work(1);
}

MachineWork conversion_work(const Instruction& instruction) {
  if (instruction.has("f64")) return {.issue = 1, .fp64 = 1, .special_function = 1, .latency = special_latency};
  const auto is_float = [](const std::string& type) {
    return type[0] == 'f' || type[0] == 'e' || type.starts_with("bf");
  };
  const std::size_t count = instruction.modifiers.size();
  if (count < 2) return integer_work(1);
  const std::string &to = instruction.modifiers[count - 2], &from = instruction.modifiers[count - 1];
  if (!is_float(to) && !is_float(from) && to != "tf32") return integer_work(from.ends_with("64") ? 0 : 0.5F);
  const bool rounds_to_integer = is_float(to) != is_float(from) || (to == from && !instruction.has("sat"));
  return rounds_to_integer && to != "tf32" ? routine(1, 0, 0, 0) : integer_work(1);
}

class FunctionCosts {
 public:
  explicit FunctionCosts(const ptx::Function& function)
      : function_(function),
        definitions_(function.registers.size()),
        users_(function.registers.size()),
        is_repeated_(find_repeated_loads(function)) {
    for (u32 i = 0; i < function.body.size(); ++i) {
      const Instruction& instruction = function.body[i];
      for (const u32 reg : results_of(instruction)) definitions_[reg].push_back(&instruction);
      for (const u32 reg : inputs_of(instruction)) users_[reg].push_back(&instruction);
      for (const u32 label : branch_labels(function, instruction)) {
        if (function.labels[label].instruction <= i) loop_heads_.insert(function.labels[label].instruction);
      }
    }
  }

  [[nodiscard]] InstructionCost of(const SourceInstruction& source) const {
    const Instruction& instruction = *source.instruction;
    const auto index = static_cast<u32>(&instruction - function_.body.data());
    InstructionCost cost{.starts_loop = loop_heads_.contains(index)};
    cost.is_dropped = is_repeated_[index];
    if (cost.is_dropped) return cost;
    const std::string& opcode = instruction.opcode;
    if (is_one_of(opcode,
                  {"ld", "ldu", "st", "atom", "red", "ldmatrix", "stmatrix", "cp", "tex", "tld4", "suld", "sust"}) ||
        (opcode == "wmma" && !instruction.has("mma"))) {
      describe_access(source, cost);
    } else if (opcode == "mma" || opcode == "wmma") {
      cost.work = matrix_work(instruction);
    } else if (instruction.has("mma_async") || (opcode == "tcgen05" && instruction.has("mma"))) {
      cost.role = Role::async_matrix;
      cost.work = opcode == "wgmma" ? matrix_work(instruction) : MachineWork{.issue = 1};
      if (opcode == "tcgen05") cost.flop_scale = operand_bits(instruction) / (instruction.has("sp") ? 32.0F : 16.0F);
    } else if (is_one_of(opcode, {"bra", "brx", "call", "ret", "exit"})) {
      if (is_predicated_away(instruction, index)) return cost;
      cost.role = Role::branch;
      cost.work = {.issue = 1, .latency = 10};
    } else if (is_one_of(opcode, {"bar", "barrier"}) && !instruction.has("warp")) {
      cost.role = Role::barrier;
      cost.work = {.issue = 1, .shared_passes = 1, .latency = 30};
    } else if (is_one_of(opcode, {"membar", "fence"}) && !instruction.has("proxy")) {
      cost.role = Role::barrier;
      cost.work = {.issue = 1, .latency = instruction.has("cta") ? 30.0F : 500.0F};
    } else {
      cost.work = work_of(source);
    }
    return cost;
  }

 private:
  [[nodiscard]] bool is_predicated_away(const Instruction& instruction, u32 index) const {
    const std::vector<u32> labels = branch_labels(function_, instruction);
    if (labels.size() != 1) return false;
    const u32 target = function_.labels[labels[0]].instruction;
    return target > index && target - index - 1 <= longest_predicated_branch &&
           loop_heads_.upper_bound(index) == loop_heads_.lower_bound(target);
  }

  void describe_access(const SourceInstruction& source, InstructionCost& cost) const {
    const Instruction& instruction = *source.instruction;
    const std::string& opcode = instruction.opcode;
    for (const std::string& modifier : instruction.modifiers) {
      if (const auto space = ptx::space_named(modifier)) cost.space = *space;
    }
    if (opcode.ends_with("matrix")) cost.space = ptx::Space::shared;
    cost.work = {.issue = source.is_absorbed ? 0.0F : 1.0F / static_cast<float>(source.merged_iterations),
                 .latency = shared_latency};
    if (opcode == "cp") {
      const bool waits_for_all =
          instruction.has("wait_all") || (instruction.has("wait_group") && !instruction.has("bulk") &&
                                          !instruction.operands.empty() && instruction.operands[0].value == 0);
      cost.role = waits_for_all                     ? Role::wait_for_copies
                  : instruction.operands.size() > 1 ? Role::async_copy
                                                    : Role::compute;
      cost.bypasses_l1 = instruction.has("cg") || instruction.has("bulk");
      return;
    }
    cost.role = results_of(instruction).empty() ? Role::store : Role::load;
    cost.is_atomic = opcode == "atom" || opcode == "red";
    cost.is_float = last_modifier(instruction).find('f') != std::string_view::npos;
    cost.is_read_only = instruction.has("nc") || opcode == "tex" || cost.space == ptx::Space::constant;
    cost.bypasses_l1 = cost.is_atomic || instruction.has("cg") || instruction.has("cv") ||
                       instruction.has("volatile") || instruction.has("relaxed") || instruction.has("acquire");
    // A parameter or a constant at a fixed address is an operand of the instruction that uses it.
    if (cost.space == ptx::Space::param || (cost.space == ptx::Space::constant && inputs_of(instruction).empty())) {
      cost.role = Role::compute;
      cost.work = {};
    } else if (cost.space == ptx::Space::local) {
      const float words = last_modifier(instruction).ends_with("64") ? 2 : 1;
      cost.work.shared_passes = words * (instruction.has("v4") ? 4.0F : instruction.has("v2") ? 2.0F : 1.0F);
    } else if (source.instruction_class == InstructionClass::texture) {
      // The texture unit filters for four lanes per cycle.
      cost.work.shared_passes = 8;
      cost.work.latency = 100;
    }
  }

  [[nodiscard]] bool all_users(const Instruction& instruction,
                               const std::function<bool(const Instruction&)>& holds) const {
    const std::vector<u32> results = results_of(instruction);
    return results.size() == 1 && definitions_[results[0]].size() == 1 &&
           std::ranges::all_of(users_[results[0]], [&](const Instruction* user) { return holds(*user); });
  }

  /// A multiplication or a shift whose only users are additions becomes part of each of them.
  [[nodiscard]] bool folds_into_sum(const Instruction& instruction) const {
    return is_one_of(instruction.opcode, {"mul", "shl"}) && !instruction.has("hi") &&
           all_users(instruction, [](const Instruction& user) { return user.opcode == "add"; });
  }

  [[nodiscard]] MachineWork sum_work(const Instruction& sum, bool is_wide) const {
    const auto is_address_base = [&](const Instruction& user) {
      return std::ranges::any_of(user.operands, [&](const ptx::Operand& operand) {
        return operand.kind == ptx::Operand::Kind::address && operand.elements[0].index == sum.operands[0].index;
      });
    };
    if (sum.operands.back().kind == ptx::Operand::Kind::integer && all_users(sum, is_address_base)) return {};
    const auto is_folded_product = [&](u32 reg) {
      return definitions_[reg].size() == 1 && definitions_[reg][0]->opcode == "mul" &&
             folds_into_sum(*definitions_[reg][0]);
    };
    return std::ranges::any_of(inputs_of(sum), is_folded_product) ? fp32_work(1) : integer_work(is_wide ? 2 : 1);
  }

  [[nodiscard]] MachineWork move_work(const Instruction& move) const {
    if (move.operands.empty()) return {};
    if (move.operands.back().kind == ptx::Operand::Kind::special) return {.issue = 1, .latency = special_latency};
    // Of the copies into a register that has several definitions, about half remain.
    return all_users(move, [](const Instruction&) { return true; }) ? MachineWork{} : MachineWork{.issue = 0.5F};
  }

  [[nodiscard]] MachineWork work_of(const SourceInstruction& source) const {
    const Instruction& instruction = *source.instruction;
    const std::string& opcode = instruction.opcode;
    const std::string_view type = last_modifier(instruction);
    if (opcode == "mov" || opcode == "cvta") return move_work(instruction);
    if (opcode == "cvt") return conversion_work(instruction);
    if (is_one_of(opcode, {"shfl", "redux", "match", "mbarrier"}))
      return {.issue = 1, .shared_passes = 1, .latency = shared_latency};
    if (type == "pred") return {};
    if (type.starts_with('f') || type.starts_with("bf")) {
      // The multiplication of a pair that ptxas fuses is the one that names no rounding mode.
      const auto is_unrounded_sum = [](const Instruction& user) {
        return is_one_of(user.opcode, {"add", "sub"}) && !user.has("rn");
      };
      const bool is_fused = opcode == "mul" && !instruction.has("rn") && all_users(instruction, is_unrounded_sum);
      return is_fused ? MachineWork{} : opcode == "selp" ? integer_work(1) : float_work(instruction);
    }
    const bool is_wide = type.ends_with("64");
    if (opcode == "div" || opcode == "rem") return is_wide ? routine(3, 35, 35, 0) : routine(3, 6, 11, 0);
    if (is_one_of(opcode, {"popc", "clz", "bfind", "brev"})) return routine(is_wide ? 2 : 1, 0, 0, 0);
    if (folds_into_sum(instruction)) return {};
    if (opcode == "mul" || opcode == "mad") return fp32_work(is_wide ? 4 : 1);
    if (opcode == "add" && !instruction.operands.empty()) return sum_work(instruction, is_wide);
    return integer_work(is_wide ? 2 : 1);
  }

  const ptx::Function& function_;
  std::vector<std::vector<const Instruction*>> definitions_, users_;  ///< Indexed by register.
  std::vector<bool> is_repeated_;                                     ///< Indexed by instruction.
  std::set<u32> loop_heads_;
};

}  // namespace

ProgramCosts::ProgramCosts(const Program& program) {
  std::vector<std::pair<const Instruction*, u32>> sources;
  for (u32 i = 0; i < program.sources.size(); ++i) sources.emplace_back(program.sources[i].instruction, i);
  const auto address_of = [](const std::pair<const Instruction*, u32>& source) { return source.first; };
  std::ranges::sort(sources, {}, address_of);
  for (const Function& function : program.functions) {
    const std::vector<Instruction>& body = function.source->body;
    if (body.empty()) continue;
    const FunctionCosts costs(*function.source);
    const auto end = std::ranges::upper_bound(sources, &body.back(), {}, address_of);
    for (auto each = std::ranges::lower_bound(sources, body.data(), {}, address_of); each != end; ++each) {
      InstructionCost& cost = instructions.emplace_back(costs.of(program.sources[each->second]));
      cost.source = each->second;
      for (const u32 reg : inputs_of(*each->first)) cost.inputs.push_back(register_count + reg);
      for (const u32 reg : results_of(*each->first)) cost.results.push_back(register_count + reg);
    }
    register_count += static_cast<u32>(function.source->registers.size());
  }
}

}  // namespace warpgauge::engine
