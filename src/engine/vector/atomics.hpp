#pragma once

// Atomics whose lanes all fall in one region. Anything else, faults included, is left to the general handler.

#include "engine/instructions/atomic.hpp"
#include "engine/vector/requests.hpp"

namespace warpgauge::engine {
namespace {

template <Space space>
[[gnu::noinline, gnu::flatten]] const Op* atomic(Warp& warp, const Op* op) {
  const RequestStart<space> request(warp, *op);
  if (!refresh_cache(request, warp, *op, op->info->access.size)) return general_atomic(warp, op);
  ++warp.counts[op->site].executions;
  perform_atomic(warp, *op, request_of(request.pattern, request.origin));
  return warp.next_op(op);
}

/// Returns false if the race check needs an event instead.
inline bool log_shared_atomic(Warp& warp, const Op& op, Address origin, const Lanes<s32>& offsets) {
  ClusterRaceLogs& logs = *warp.race_logs;
  RaceLog& log = *logs.shared.log;
  if (log.events.size() >= log.direct_limit || log.offsets.is_full() || logs.has_fenced) return false;
  // Handlers log nothing in a cluster of several blocks.
  const AccessTraits traits = AccessTraits::of(op.info->access, 1);
  logs.append(logs.shared, AccessKind::atomic, warp, warp.user_op(op), traits, 4, origin, warp.active).offsets =
      log.offsets.size();
  blend_lanes(log.offsets.append_in_place(), all_lanes, offsets);
  logs.has_strong_accesses = true;
  return true;
}

/// An atomic on words of shared memory, whose result is unused. Its addresses usually come from data, as in a
/// histogram, so this checks each lane and does not look for a pattern.
[[gnu::flatten]] inline const Op* reduce_shared_words(Warp& warp, const Op* op) {
  const Lanes<u32>& addresses = warp.words(op->slots[0]);
  const LaneMask lanes = warp.active;
  const u32 first = addresses[first_lane(lanes)], address = first + static_cast<u32>(op->offset);
  const Region* region = shared_region_near(warp, address);
  if (region == nullptr || region->size < 4 || region->base % 4 != 0 || region->is_watched ||
      warp.reports_every_access() || (region->initialized != nullptr && !region->is_all_initialized))
    return atomic<Space::shared>(warp, op);

  const u32 position = address - static_cast<u32>(region->base), last = static_cast<u32>(region->size) - 4;
  alignas(64) Lanes<s32> offsets;
  alignas(64) Lanes<u32> faults;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const u32 offset = (lanes & lane_bits[lane]) != 0 ? addresses[lane] - first : 0;
    offsets[lane] = static_cast<s32>(offset);
    faults[lane] = position + offset > last ? 1 : (position + offset) % 4;
  }
  if (nonzero_lanes(faults) != 0 ||
      (region->can_race && !log_shared_atomic(warp, *op, region->base + position, offsets)))
    return atomic<Space::shared>(warp, op);

  ++warp.counts[op->site].executions;
  ++warp.worker->memory_changes;
  warp.note_store(warp.user_op(*op));
  AtomicBatch batch;
  batch.lanes = lanes;
  batch.origin = region->host + position;
  blend_lanes(batch.offsets, all_lanes, offsets);
  const Input<u32> values(warp, op->slots[1]);
  assign_lanes(batch.values, all_lanes, [&](unsigned lane) { return u64{values[lane]}; });
  alignas(64) Lanes<u64> unused;
  assign_lanes(unused, all_lanes, [](unsigned) { return u64{0}; });
  op->detail<AtomicOperation>().in_shared(batch, unused);
  return op + 1;
}

}  // namespace
}  // namespace warpgauge::engine
