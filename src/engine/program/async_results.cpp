#include "engine/program/async_results.hpp"

#include <algorithm>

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

void announce_use(Warp& warp, const Op& op) {
  if (op.offset == tensor_load_set) return warp.block.observers.emit<event::TensorWait>(warp, Agent::tensor_load);
  warp.block.observers.emit<event::AccumulatorUse>(warp, op);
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
    const bool is_use = set == tensor_load_set || (set != no_set && instruction.opcode != "mov");
    if (!is_use || std::ranges::count(announced_, set) != 0) continue;
    announced_.push_back(set);
    ops.push_back({.handler = step<announce_use>, .offset = set});
  }
  return ops;
}

}  // namespace warpgauge::engine
