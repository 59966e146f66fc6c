#include "engine/program/async_results.hpp"

#include <algorithm>
#include <map>

#include "engine/program/data_flow.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

constexpr u32 no_set = 0;
// A warp waits for all its loads from tensor memory at once, so their results are one set.
constexpr u32 tensor_load_set = 1;

bool loads_tensor_memory(const ptx::Instruction& instruction) {
  return instruction.opcode == "tcgen05" && instruction.has("ld");
}

bool has_async_results(const ptx::Instruction& instruction) {
  return loads_tensor_memory(instruction) || (instruction.opcode == "wgmma" && instruction.has("mma_async"));
}

bool moves_register(const ptx::Instruction& instruction) {
  const auto is_register = [](const ptx::Operand& operand) { return operand.kind == ptx::Operand::Kind::reg; };
  return instruction.opcode == "mov" && instruction.operands.size() == 2 &&
         std::ranges::all_of(instruction.operands, is_register);
}

// Op::offset is the set that is read. For a move, Op::mode is the set that is written.
void announce_use(Warp& warp, const Op& op) {
  if (op.offset == tensor_load_set) return warp.block.observers.emit<event::TensorWait>(warp, Agent::tensor_load);
  warp.block.observers.emit<event::AccumulatorUse>(warp, op, static_cast<u32>(op.offset), op.mode);
}

}  // namespace

AsyncResults::AsyncResults(const ptx::Function& function) {
  u32 last_set = tensor_load_set;
  for (const ptx::Instruction& instruction : function.body) {
    if (!has_async_results(instruction)) continue;
    sets_.resize(function.registers.size());
    const std::vector<u32> results = results_of(instruction);
    if (results.empty()) continue;
    const u32 known = sets_[results.front()];
    const u32 set = loads_tensor_memory(instruction) ? tensor_load_set : known != no_set ? known : ++last_set;
    for (const u32 reg : results) sets_[reg] = set;
  }
  if (!sets_.empty()) follow_moves(function, last_set);
}

// The copies of one set that are made between two wgmma instructions are one set.
void AsyncResults::follow_moves(const ptx::Function& function, u32 last_set) {
  std::map<u32, u32> copies;
  for (const ptx::Instruction& instruction : function.body) {
    if (instruction.opcode == "wgmma") copies.clear();
    if (!moves_register(instruction)) continue;
    const u32 from = sets_[instruction.operands[1].index];
    u32& to = sets_[instruction.operands[0].index];
    if (from > tensor_load_set && to == no_set) to = copies.try_emplace(from, last_set + 1).first->second;
    last_set = std::max(last_set, to);
  }
}

std::vector<Op> AsyncResults::ops_before(const ptx::Instruction& instruction) {
  if (sets_.empty()) return {};
  if (has_async_results(instruction)) {
    announced_.clear();
    return {};
  }
  std::vector<Op> ops;
  for (const u32 reg : inputs_of(instruction)) {
    const u32 set = sets_[reg];
    const bool is_copied = set > tensor_load_set && instruction.opcode == "mov";
    if (set == no_set || (is_copied && !moves_register(instruction))) continue;
    const std::pair use(set, is_copied ? sets_[instruction.operands[0].index] : no_set);
    if (use.first == use.second || std::ranges::count(announced_, use) != 0) continue;
    announced_.push_back(use);
    ops.push_back({.handler = step<announce_use>, .mode = use.second, .offset = set});
  }
  return ops;
}

}  // namespace warpgauge::engine
