#pragma once

// What bulk copies, tensor copies and the other operations that signal an mbarrier have in common.
//
// The engine moves the data when the operation is issued, which is one of the orders that a GPU may choose. A missing
// wait therefore does not change the results. The race check finds it, because it treats the operation as an agent
// that runs until a wait shows that it has finished.

#include "engine/instructions/lane_operands.hpp"
#include "engine/run/events.hpp"

namespace warpgauge::engine {

inline constexpr u8 bulk_alignment = 16;

/// The ranges of one lane's operation, with their bounds checked.
MemorySpan shared_span(Warp& warp, const Op& op, unsigned lane, AccessKind kind, Address address, u32 bytes,
                       u8 alignment = bulk_alignment);
MemorySpan global_span(Warp& warp, const Op& op, unsigned lane, AccessKind kind, Address address, u32 bytes,
                       u8 alignment = bulk_alignment);

/// Adds one copy of these ranges of global memory to the counters of the op's site.
void count_bulk_copy(Warp& warp, const Op& op, std::span<const MemorySpan> spans);

/// The operands that say where in the cluster an operation writes, and which mbarriers it signals.
struct SharedDestination {
  LaneAddress data;
  LaneAddress mbarrier;
  LaneValue multicast_mask;
  bool signals_pair = false;  ///< .cta_group::2, with which the mbarrier may be in the other block of a pair.
  Agent agent = Agent::bulk_copy;
  AccessKind kind = AccessKind::store;
};

struct SharedWrite {
  u32 bytes = 0;
  u32 transaction_bytes = 0;  ///< What the mbarrier counts.
  u8 alignment = bulk_alignment;
  std::optional<u32> multicast_mask = {};  ///< For an instruction whose mask is implied.
};

/// For each destination block, calls `write` with the range to fill, announces the access, and signals the mbarrier.
void write_shared(Warp& warp, const Op& op, unsigned lane, const SharedDestination& destination,
                  const SharedWrite& extent, const std::function<void(const MemorySpan&, Address mbarrier)>& write);

}  // namespace warpgauge::engine
