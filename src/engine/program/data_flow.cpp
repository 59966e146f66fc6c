#include "engine/program/data_flow.hpp"

#include <algorithm>

namespace warpgauge::engine {
namespace {

using Kind = ptx::Operand::Kind;

void collect_registers(const ptx::Operand& operand, std::vector<u32>& registers) {
  if (operand.kind == Kind::reg) registers.push_back(operand.index);
  for (const ptx::Operand& element : operand.elements) collect_registers(element, registers);
}

std::vector<u32> registers_of(const ptx::Operand& operand) {
  std::vector<u32> registers;
  collect_registers(operand, registers);
  return registers;
}

// Nearly every instruction writes its first operand, unless that is an address.
bool has_result(const ptx::Instruction& instruction) {
  if (instruction.operands.empty() || instruction.operands[0].kind == Kind::address) return false;
  const std::string& opcode = instruction.opcode;
  if (opcode == "bar" || opcode == "barrier") return instruction.has("red");
  if (opcode == "tcgen05") return instruction.has("ld");
  if (opcode == "call") return instruction.operands[0].kind == Kind::list;
  return opcode != "brx" && opcode != "nanosleep" && opcode != "stackrestore";
}

// An instruction that names two spaces writes the first.
ptx::Space first_space_of(const ptx::Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers) {
    if (const auto space = ptx::space_named(modifier)) return *space;
  }
  return ptx::Space::generic;
}

// The address through which an instruction may write global memory, if any.
const ptx::Operand* written_address(const ptx::Instruction& instruction) {
  const std::size_t index = instruction.opcode == "atom" ? 1 : 0;
  if (index >= instruction.operands.size() || instruction.operands[index].kind != Kind::address) return nullptr;
  const ptx::Space space = first_space_of(instruction);
  const bool elsewhere = space == ptx::Space::shared || space == ptx::Space::local || space == ptx::Space::param;
  const bool only_names =
      instruction.opcode == "prefetch" || instruction.opcode == "fence" || instruction.has("prefetch");
  return elsewhere || only_names ? nullptr : &instruction.operands[index];
}

// Whether a 64-bit result can be a pointer only if one of the instruction's 64-bit inputs is.
bool only_computes(const ptx::Instruction& instruction) {
  static constexpr auto opcodes =
      std::to_array<std::string_view>({"add", "sub", "mul", "mad", "div",  "rem",  "neg", "abs", "min", "max", "and",
                                       "not", "shl", "shr", "cvt", "cvta", "selp", "or",  "xor", "bfe", "bfi"});
  if (instruction.opcode == "mov") return instruction.operands.back().kind != Kind::vector;
  return std::find(opcodes.begin(), opcodes.end(), instruction.opcode) != opcodes.end();
}

// The parameter, and the offset in it, that an address always points to, if it has a chain of single definitions.
std::optional<std::pair<u32, s64>> parameter_at(const ptx::Function& function,
                                                const std::vector<std::vector<u32>>& definitions,
                                                const ptx::Operand& address) {
  constexpr int longest_chain = 8;
  auto offset = static_cast<u32>(address.value);
  const ptx::Operand* base = &address.elements[0];
  for (int i = 0; i < longest_chain && base->kind == Kind::reg && definitions[base->index].size() == 1; ++i) {
    const ptx::Instruction& step = function.body[definitions[base->index][0]];
    const bool adds = step.opcode == "add" && step.operands.size() == 3 && step.operands[2].kind == Kind::integer;
    if (!adds && (step.operands.size() != 2 || (step.opcode != "mov" && step.opcode != "cvta"))) break;
    if (adds) offset += static_cast<u32>(step.operands[2].value);
    base = &step.operands[1];
  }
  if (base->kind != Kind::variable || std::ranges::count(function.parameters, base->index) == 0) return std::nullopt;
  return std::pair(base->index, s64{offset + static_cast<u32>(base->value)});
}

bool is_unrounded(const ptx::Instruction& instruction) {
  const std::vector<std::string>& modifiers = instruction.modifiers;
  return !instruction.guard && instruction.operands.size() == 3 && !modifiers.empty() &&
         (modifiers.back() == "f32" || modifiers.back() == "f64") &&
         (modifiers.size() == 1 || (modifiers.size() == 2 && modifiers[0] == "ftz"));
}

}  // namespace

std::vector<u32> inputs_of(const ptx::Instruction& instruction) {
  std::vector<u32> registers;
  if (instruction.guard) collect_registers(*instruction.guard, registers);
  // wgmma also reads its accumulators.
  for (std::size_t i = has_result(instruction) && instruction.opcode != "wgmma" ? 1 : 0;
       i < instruction.operands.size(); ++i) {
    collect_registers(instruction.operands[i], registers);
  }
  return registers;
}

std::vector<u32> results_of(const ptx::Instruction& instruction) {
  return has_result(instruction) ? registers_of(instruction.operands[0]) : std::vector<u32>();
}

DataFlow::DataFlow(const ptx::Function& function, const ControlFlow& flow)
    : function_(function),
      definitions_(function.registers.size()),
      use_counts_(function.registers.size()),
      controls_loop_(function.registers.size()),
      is_data_(function.registers.size()) {
  std::vector<u32> data;
  for (u32 i = 0; i < function.body.size(); ++i) {
    const ptx::Instruction& instruction = function.body[i];
    const bool has_effect = !has_result(instruction) || instruction.opcode == "atom";
    for (const u32 reg : inputs_of(instruction)) {
      ++use_counts_[reg];
      if (has_effect) data.push_back(reg);
    }
    if (!has_result(instruction)) continue;
    for (const u32 reg : registers_of(instruction.operands[0])) definitions_[reg].push_back(i);
  }
  std::vector<u32> loop_conditions;
  for (const u32 index : flow.order) {
    const BasicBlock& block = flow.blocks[index];
    if (block.leaves_loop && function.body[block.end - 1].guard)
      loop_conditions.push_back(function.body[block.end - 1].guard->index);
    fuse_in(block);
  }
  walk_back(std::move(loop_conditions), [&](u32 reg) { return controls_loop_[reg] = true; });
  walk_back(std::move(data), [&](u32 reg) { return is_data_[reg] = function.registers[reg].type != ptx::Type::pred; });
}

template <class Enter>
void DataFlow::walk_back(std::vector<u32> pending, const Enter& enter) const {
  std::vector<bool> seen(definitions_.size());
  while (!pending.empty()) {
    const u32 reg = pending.back();
    pending.pop_back();
    if (seen[reg]) continue;
    seen[reg] = true;
    if (!enter(reg)) continue;
    for (const u32 definition : definitions_[reg]) {
      const std::vector<u32> inputs = inputs_of(function_.body[definition]);
      pending.insert(pending.end(), inputs.begin(), inputs.end());
    }
  }
}

bool DataFlow::is_used(const ptx::Operand& result) const {
  const std::vector<u32> registers = registers_of(result);
  return std::any_of(registers.begin(), registers.end(), [&](u32 reg) { return use_counts_[reg] != 0; });
}

bool DataFlow::controls_loop(const ptx::Operand& result) const {
  const std::vector<u32> registers = registers_of(result);
  return std::any_of(registers.begin(), registers.end(), [&](u32 reg) { return controls_loop_[reg]; });
}

bool DataFlow::is_only_compared(const ptx::Operand& result) const {
  return is_used(result) && std::ranges::none_of(registers_of(result), [&](u32 reg) { return is_data_[reg]; });
}

bool DataFlow::has_neighbour(const ptx::Instruction& store, u32 size) const {
  constexpr std::ptrdiff_t reach = 16;
  const std::ptrdiff_t position = &store - function_.body.data();
  const ptx::Operand& address = store.operands[0];
  const auto end = std::min(position + reach, std::ssize(function_.body));
  for (std::ptrdiff_t i = std::max<std::ptrdiff_t>(position - reach, 0); i < end; ++i) {
    const ptx::Instruction& other = function_.body[i];
    if (i == position || other.opcode != "st" || other.operands.empty() || other.operands[0].kind != Kind::address)
      continue;
    const u64 distance = static_cast<u64>(other.operands[0].value) - static_cast<u64>(address.value);
    const bool same_base = registers_of(other.operands[0]) == registers_of(address);
    if (same_base && (distance == size || 0 - distance <= 16)) return true;
  }
  return false;
}

std::optional<std::vector<std::pair<u32, s64>>> DataFlow::written_parameters() const {
  std::vector<u32> addresses;
  std::vector<std::pair<u32, s64>> parameters;
  for (const ptx::Instruction& instruction : function_.body) {
    if (instruction.opcode == "sust" || instruction.opcode == "sured") return std::nullopt;
    const ptx::Operand* address = written_address(instruction);
    if (address == nullptr) continue;
    if (!instruction.has("tensor")) {
      collect_registers(*address, addresses);
      continue;
    }
    // A tensor map begins with the address of its tensor.
    const auto map = parameter_at(function_, definitions_, *address);
    if (!map) return std::nullopt;
    parameters.push_back(*map);
  }
  bool known = true;
  walk_back(std::move(addresses), [&](u32 reg) {
    if (ptx::size_of(function_.registers[reg].type) < 8) return false;
    for (const u32 index : definitions_[reg]) {
      const ptx::Instruction& definition = function_.body[index];
      const ptx::Operand& from = definition.operands.back();
      if (definition.opcode == "ld" && from.kind == Kind::address && from.elements[0].kind == Kind::variable &&
          std::count(function_.parameters.begin(), function_.parameters.end(), from.elements[0].index) != 0) {
        for (std::size_t i = 0; i < registers_of(definition.operands[0]).size(); ++i) {
          parameters.emplace_back(from.elements[0].index, static_cast<u32>(from.value) + 8 * i);
        }
      } else {
        known &= only_computes(definition);
      }
    }
    return true;
  });
  if (!known) return std::nullopt;
  return parameters;
}

const std::vector<ptx::Instruction>* DataFlow::fused(u32 instruction) const {
  const auto found = fused_.find(instruction);
  return found == fused_.end() ? nullptr : &found->second;
}

void DataFlow::fuse_in(const BasicBlock& block) {
  for (u32 i = block.begin; i < block.end; ++i) {
    const ptx::Instruction& sum = function_.body[i];
    if ((sum.opcode == "add" || sum.opcode == "sub") && is_unrounded(sum) && !try_fuse(block.begin, i, 1))
      try_fuse(block.begin, i, 2);
  }
}

bool DataFlow::try_fuse(u32 block_begin, u32 sum_index, std::size_t side) {
  const ptx::Instruction& sum = function_.body[sum_index];
  const ptx::Operand& product = sum.operands[side];
  if (product.kind != Kind::reg || !has_one_definition(product.index) || use_counts_[product.index] != 1) return false;
  const u32 multiply_index = definitions_[product.index][0];
  const ptx::Instruction& multiply = function_.body[multiply_index];
  if (multiply_index < block_begin || multiply_index >= sum_index || multiply.opcode != "mul" ||
      !is_unrounded(multiply) || multiply.modifiers != sum.modifiers) {
    return false;
  }
  for (const u32 factor : inputs_of(multiply)) {
    const auto between = [&](u32 definition) { return definition >= multiply_index && definition < sum_index; };
    if (std::any_of(definitions_[factor].begin(), definitions_[factor].end(), between)) return false;
  }
  ptx::Instruction fma{
      "fma", sum.modifiers, {sum.operands[0], multiply.operands[1], multiply.operands[2], sum.operands[3 - side]}};
  fma.modifiers.insert(fma.modifiers.begin(), "rn");
  std::vector<ptx::Instruction>& replacement = fused_[sum_index];
  if (sum.opcode == "sub") {  // The product's register is free to hold what is negated.
    ptx::Operand& negated = fma.operands[side == 1 ? 3 : 1];
    replacement.push_back({"neg", sum.modifiers, {product, negated}});
    negated = product;
  }
  replacement.push_back(std::move(fma));
  fused_[multiply_index] = {};
  return true;
}

}  // namespace warpgauge::engine
