#include "engine/instructions/bulk_transfer.hpp"

#include "engine/run/cluster.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {

MemorySpan shared_span(Warp& warp, const Op& op, unsigned lane, AccessKind kind, Address address, u32 bytes,
                       u8 alignment) {
  const MemoryAccess access{.space = ptx::Space::shared, .kind = kind, .size = alignment, .reaches_peers = true};
  if (window_of(address) != Window::shared) {
    throw invalid_operation_fault(warp, op, lane, "gives an address that is not in shared memory",
                                  "this instruction needs an address in the shared memory of its cluster");
  }
  return checked_span(warp, op, access, lane, address, bytes);
}

MemorySpan global_span(Warp& warp, const Op& op, unsigned lane, AccessKind kind, Address address, u32 bytes,
                       u8 alignment) {
  // The result of a reduction may depend on the order of blocks.
  if (kind == AccessKind::atomic) warp.worker->wait_for_turn();
  if (warp.worker->has_deferred_atomics()) warp.worker->apply_overlapping_atomics(address, address + bytes);
  return checked_span(warp, op, {.space = ptx::Space::global, .kind = kind, .size = alignment}, lane, address, bytes);
}

void count_bulk_copy(Warp& warp, const Op& op, std::span<const MemorySpan> spans) {
  constexpr u32 sector_bytes = 32;
  SiteCounts& counts = warp.counts[op.site];
  ++counts.executions;
  u64 last_sector = 0;
  for (const MemorySpan& span : spans) {
    const u64 first = span.address / sector_bytes, last = (span.address + span.bytes - 1) / sector_bytes;
    counts.amount += span.bytes;
    counts.cost += last - first + (first == std::exchange(last_sector, last) ? 0 : 1);
  }
}

void write_shared(Warp& warp, const Op& op, unsigned lane, const SharedDestination& destination,
                  const SharedWrite& extent, const std::function<void(const MemorySpan&, Address)>& write) {
  const Cluster& cluster = warp.block.cluster;
  const auto rank_of = [&](Address address) { return warp.grid().shared_layout.rank_of(static_cast<u32>(address)); };
  const Address data = destination.data.in(warp, op, lane), named_mbarrier = destination.mbarrier.in(warp, op, lane);
  const auto write_to = [&](Address address, Address mbarrier_address) {
    const MemorySpan span = shared_span(warp, op, lane, destination.kind, address, extent.bytes, extent.alignment);
    Mbarrier mbarrier(warp, op, lane_bit(lane), mbarrier_address, mbarrier::complete_bytes);
    if ((rank_of(address) ^ rank_of(mbarrier_address)) > (destination.signals_pair ? 1U : 0U)) {
      throw invalid_operation_fault(warp, op, lane, "writes to one block, but signals an mbarrier in another",
                                    "map the destination and the mbarrier to the same cluster rank");
    }
    write(span, mbarrier_address);
    warp.block.observers.emit<event::BulkAccess>(warp, op, lane_bit(lane), destination.kind, std::span(&span, 1),
                                                 destination.agent, mbarrier_address);
    mbarrier.release(ReleaseKind::plain);
    mbarrier.complete_bytes(extent.transaction_bytes);
  };
  if (!destination.multicast_mask && !extent.multicast_mask) return write_to(data, named_mbarrier);
  const u32 mask =
      extent.multicast_mask ? *extent.multicast_mask : static_cast<u16>(destination.multicast_mask.in(warp, op, lane));
  for (const unsigned rank : EachLane(mask)) {
    const u32 signalled = destination.signals_pair ? (rank & ~1U) | (rank_of(named_mbarrier) & 1) : rank;
    write_to(cluster.in_rank(data, rank), cluster.in_rank(named_mbarrier, signalled));
  }
}

}  // namespace warpgauge::engine
