#include "engine/instructions/control.hpp"

#include <fmt/core.h>

#include "engine/findings/findings.hpp"
#include "engine/instructions/call.hpp"
#include "engine/memory/local_memory.hpp"
#include "engine/program/decoder.hpp"
#include "engine/run/block.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

const Op* exit_threads(Warp& warp, const Op* op) {
  warp.count_run(*op);
  return warp.exit();
}

const Op* trap(Warp& warp, const Op* op) {
  throw lane_fault(
      warp, *op, first_lane(warp.active), LaunchStatus::trap, FindingKind::assertion, "executes a trap",
      "__trap() was called, or a library met a misuse such as grid.sync() in a launch that is not cooperative");
}

// These only tune caches, counters or scheduling.
void decode_hint(Decoder& decoder) {
  decoder.take_all();
  if (decoder.opcode() == "createpolicy") decoder.emit_constant(decoder.operand(0), {}, ptx::Type::b64);
}

}  // namespace

const Op* jump(Warp& warp, const Op* op) {
  warp.count_run(*op);
  return warp.go_to(op, op + op->taken);
}

const Op* branch(Warp& warp, const Op* op) {
  SiteCounts& counts = warp.count_run(*op);
  const LaneMask taken = warp.predicate(op->slots[0]) & warp.active;
  if (taken == 0) return warp.go_to(op, op + op->not_taken);
  if (taken == warp.active || op->taken == op->not_taken) return warp.go_to(op, op + op->taken);
  ++counts.cost;
  return warp.diverge(op, taken, op + op->taken, op + op->not_taken);
}

const Op* branch_indexed(Warp& warp, const Op* op) {
  SiteCounts& counts = warp.count_run(*op);
  const auto& distances = op->detail<std::vector<s32>>();
  Lanes<s32> chosen{};
  bool diverges = false;
  for (const unsigned lane : EachLane(warp.active)) {
    const u32 index = warp.words(op->slots[0])[lane];
    if (index >= distances.size()) {
      throw lane_fault(warp, *op, lane, LaunchStatus::illegal_instruction, FindingKind::out_of_bounds,
                       fmt::format("jumps to entry {} of a table of {}", index, distances.size()),
                       "check the value that the switch is on");
    }
    chosen[lane] = distances[index];
    diverges |= chosen[lane] != chosen[first_lane(warp.active)];
  }
  if (!diverges) return warp.go_to(op, op + chosen[first_lane(warp.active)]);
  ++counts.cost;
  warp.note_call(*op);
  for (const unsigned lane : EachLane(warp.active)) {
    warp.lane_groups.push_back({lane_bit(lane), LaneGroup::State::ready, 0, op + chosen[lane], warp.frame});
  }
  return nullptr;
}

const Op* return_from_call(Warp& warp, const Op* op) {
  warp.count_run(*op);
  Frame& callee = *warp.frame;
  if (callee.caller == nullptr) return warp.exit();
  const auto& results = callee.call->detail<Call>().results;
  for (std::size_t i = 0; i < std::min(results.size(), callee.function->results.size()); ++i) {
    copy_local(warp, *callee.caller, results[i], callee, callee.function->results[i], warp.active);
  }
  callee.lanes &= ~warp.active;
  if (callee.lanes == 0) warp.block.frames.release(&callee);
  warp.enter(callee.caller);
  return warp.suspend(callee.call + 1);
}

const Op* run_guarded(Warp& warp, const Op* op) {
  const OpInfo& info = *op->info;
  const LaneMask all = warp.active;
  const LaneMask passing = all & (warp.predicate(info.guard->slot) ^ (info.guard_negated ? all_lanes : 0));
  if (info.guard_site != MemoryAccess::uncounted) {
    ++warp.counts[info.guard_site].executions;
    warp.counts[info.guard_site].amount += lane_count(all & ~passing);
  }
  if (passing == 0) return op + 1;
  warp.active = passing;
  const Op* next = info.guarded(warp, op);
  warp.active = all;
  return next;
}

const Op* find_local_base(Warp& warp, const Op* op) {
  warp.words(op->slots[0]).fill(local_address(warp.frame->depth));
  return op + 1;
}

const Op* run_unsupported(Warp& warp, const Op* op) { throw unsupported_fault(warp, *op, op->detail<std::string>()); }

void decode_control(Decoder& decoder) {
  const std::string& opcode = decoder.opcode();
  decoder.classify(InstructionClass::control);
  decoder.take("uni");
  if (opcode == "ret") {
    // An unguarded one ends its block, and a block with no successor returns.
    if (decoder.instruction().guard) decoder.emit_control(return_from_call);
  } else if (opcode == "exit" || opcode == "trap" || opcode == "brkpt") {
    decoder.info().ends_path = true;
    decoder.emit_control(opcode == "exit" ? exit_threads : trap);
  } else {
    decode_hint(decoder);
  }
}

}  // namespace warpgauge::engine
