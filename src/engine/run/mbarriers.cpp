#include "engine/run/mbarriers.hpp"

#include <fmt/core.h>

#include <cstring>

#include "engine/memory/access.hpp"
#include "engine/run/cluster.hpp"

namespace warpgauge::engine {
namespace {

constexpr const char* initialization_hint =
    "let one thread initialize it with the number of arrivals, then synchronize the block or the cluster";

MemorySpan locate(Warp& warp, const Op& op, LaneMask lanes, Address address, mbarrier::Action action) {
  const bool signals = action >= mbarrier::arrive && action <= mbarrier::complete_bytes;
  if (window_of(address) != Window::shared) throw unsupported_fault(warp, op, "an mbarrier outside shared memory");
  const MemoryAccess access{
      .space = ptx::Space::shared, .kind = AccessKind::atomic, .size = sizeof(MbarrierState), .reaches_peers = signals};
  return checked_span(warp, op, access, first_lane(lanes), address, access.size);
}

}  // namespace

Mbarrier::Mbarrier(Warp& warp, const Op& op, LaneMask lanes, Address address, mbarrier::Action action)
    : warp_(warp),
      op_(op),
      lanes_(lanes),
      object_(locate(warp, op, lanes, address, action)),
      owner_(*warp.block.cluster.owner_of(address)) {
  if (action > mbarrier::invalidate && state().expected == 0)
    fail(FindingKind::uninitialized_read, "uses an mbarrier that has not been initialized", initialization_hint);
  warp.block.observers.emit<event::MbarrierOperation>(warp, op, lanes, object_, action);
}

MbarrierState Mbarrier::state() const { return read_unaligned<MbarrierState>(object_.host()); }

void Mbarrier::fail(FindingKind kind, std::string_view message, std::string hint) const {
  Fault fault =
      lane_fault(warp_, op_, first_lane(lanes_), LaunchStatus::illegal_instruction, kind, message, std::move(hint));
  owner_.mbarriers.add_history(object_.address, fault.finding);
  throw std::move(fault);
}

void Mbarrier::initialize(u32 count) {
  const MbarrierState state{count & low_mask(20), count & low_mask(20), 0, 0};
  std::memcpy(object_.host(), &state, sizeof state);
  owner_.mbarriers.history_of(object_.address) = {count != 0 ? &warp_.user_op(op_) : nullptr};
  warp_.block.note_progress();
}

void Mbarrier::release(ReleaseKind kind) {
  warp_.block.observers.emit<event::BarrierRelease>(warp_, lanes_, object_.address, kind);
}

u64 Mbarrier::arrive(u32 count, bool drops) {
  const MbarrierState before = state();
  if (count > before.pending) {
    fail(FindingKind::barrier_divergence, "arrives at an mbarrier that expects no more arrivals",
         "initialize it with the number of arrivals in a phase, and wait for one phase before arriving for the next");
  }
  MbarrierState after = before;
  after.pending -= count;
  if (drops) after.expected -= count;
  update(after);
  return std::bit_cast<u64>(before);
}

void Mbarrier::expect_bytes(u32 bytes) {
  owner_.mbarriers.history_of(object_.address).expected_bytes = &warp_.user_op(op_);
  MbarrierState after = state();
  after.transactions += bytes;
  update(after);
}

void Mbarrier::complete_bytes(u32 bytes) {
  owner_.mbarriers.history_of(object_.address).delivered_bytes = &warp_.user_op(op_);
  MbarrierState after = state();
  after.transactions -= bytes;
  update(after);
}

void Mbarrier::update(MbarrierState state) {
  // A GPU delivers a copy in pieces, so the count would pass through zero and the phase would end too early.
  if (state.pending == 0 && state.transactions < 0) {
    fail(FindingKind::race,
         fmt::format("leaves an mbarrier with {} more bytes delivered than it expects, so its phase can complete "
                     "before the data has arrived",
                     -s64{state.transactions}),
         "give expect_tx the total size of all the copies that signal the mbarrier in this phase");
  }
  const bool completes = state.pending == 0 && state.transactions == 0;
  if (completes) state = {state.expected, state.expected, 0, (state.phase + 1U) & 7U};
  std::memcpy(object_.host(), &state, sizeof state);
  warp_.block.note_progress();
  if (!completes) return;
  owner_.observers.emit<event::BarrierComplete>(object_.address, true);
  owner_.mbarriers.wake(object_.address);
}

void Mbarriers::add_history(Address mbarrier, Finding& finding) const {
  const auto found = histories_.find(mbarrier);
  if (found == histories_.end()) return;
  const History& history = found->second;
  add_related_op(block_.grid, history.expected_bytes, "the mbarrier's transaction count was last set here", finding);
  add_related_op(block_.grid, history.delivered_bytes, "this was the last copy to signal the mbarrier", finding);
  add_related_op(block_.grid, history.initialized, "the mbarrier is initialized here", finding);
}

MbarrierState Mbarriers::state_of(Address mbarrier) const {
  return read_unaligned<MbarrierState>(MemorySpan{block_.shared.region_near(mbarrier), mbarrier}.host());
}

const Op* Mbarriers::suspend(Warp& warp, const Op& op) {
  waiting_warps_ |= lane_bit(warp.index);
  return warp.suspend(&op, LaneGroup::State::at_mbarrier);
}

void Mbarriers::wake(Address mbarrier) {
  for (const unsigned index : EachLane(waiting_warps_)) {
    if (block_.warps[index].pending_wait.mbarrier == mbarrier) end_wait(block_.warps[index], true);
  }
}

bool Mbarriers::time_out_waits() {
  const u32 waiting = waiting_warps_;
  for (const unsigned index : EachLane(waiting)) end_wait(block_.warps[index], false);
  return waiting != 0;
}

void Mbarriers::end_wait(Warp& warp, bool succeeded) {
  waiting_warps_ &= ~lane_bit(warp.index);
  LaneGroup& group = *std::ranges::find(warp.lane_groups, LaneGroup::State::at_mbarrier, &LaneGroup::state);
  if (succeeded) {
    Frame* running = warp.frame;
    warp.enter(group.frame);
    warp.predicate(group.op->slots[2]) |= group.lanes;
    warp.enter(running);
    const PendingWait wait = std::exchange(warp.pending_wait, {});
    block_.observers.emit<event::BarrierAcquire>(warp, group.lanes, wait.mbarrier, wait.op);
  }
  group.resume_after_op();
}

}  // namespace warpgauge::engine
