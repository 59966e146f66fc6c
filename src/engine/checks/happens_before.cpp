#include "engine/checks/happens_before.hpp"

#include <algorithm>
#include <utility>

namespace warpgauge::engine {

void AcquiredReleases::add(Address location, LogicalTime time) {
  if (time <= everything_until_) return;
  latest_ = std::max(latest_, time);
  auto* const end = entries_.begin() + count_;
  auto* entry = std::find_if(entries_.begin(), end, [&](const Entry& known) { return known.location == location; });
  if (entry != end) {
    entry->time = std::max(entry->time, time);
  } else if (count_ < entries_.size()) {
    entries_[count_++] = {location, time};
  } else {
    entry = std::min_element(entries_.begin(), end, [](const Entry& a, const Entry& b) { return a.time < b.time; });
    everything_until_ = std::max(everything_until_, std::min(entry->time, time));
    if (entry->time < time) *entry = {location, time};
  }
}

void AcquiredReleases::join(const AcquiredReleases& other) {
  everything_until_ = std::max(everything_until_, other.everything_until_);
  latest_ = std::max(latest_, other.latest_);
  for (u32 i = 0; i < other.count_; ++i) add(other.entries_[i].location, other.entries_[i].time);
}

bool AcquiredReleases::knows(Address location, LogicalTime time) const {
  return std::any_of(entries_.begin(), entries_.begin() + count_,
                     [&](const Entry& entry) { return entry.location == location && time <= entry.time; });
}

// What a thread has acquired, and the latest fences that happen before it.
struct HappensBefore::ThreadView {
  AcquiredReleases known;
  AcquiredReleases fenced;          ///< The part of `known` that an acquire fence has followed.
  bool needs_device_fence = false;  ///< It has acquired from another block since its last device fence.
  LogicalTime block_fence = 0;
  LogicalTime device_fence = 0;

  void join(const ThreadView& other) {
    known.join(other.known);
    fenced.join(other.fenced);
    needs_device_fence |= other.needs_device_fence;
    block_fence = std::max(block_fence, other.block_fence);
    device_fence = std::max(device_fence, other.device_fence);
  }
};

// The synchronization within one warp since the last block-wide barrier. The vectors are filled only when they are
// needed.
struct HappensBefore::WarpOrder {
  LogicalTime synchronized = 0;  ///< The last __syncwarp() of all lanes.
  LogicalTime last_sync = 0;     ///< The last __syncwarp() of any lanes.
  LogicalTime converged = 0;
  Lanes<LogicalTime> lane_converged{};
  std::vector<Lanes<LogicalTime>> seen;  ///< [lane][other]: what `other` did before this time happens before `lane`.
  std::vector<ThreadView> views;
  std::vector<HeldLock> locks;
  bool polled = false;

  ThreadView& view(unsigned lane) {
    if (views.empty()) views.resize(warp_size);
    return views[lane];
  }
  void clear() {
    seen.clear();
    views.clear();
    locks.clear();
    polled = false;
  }
};

// This is reused without being cleared. Times only grow, so values left by an earlier block order nothing in a later
// one.
struct HappensBefore::BlockOrder {
  LogicalTime barrier = 0;
  ThreadView view;
  u32 used_warps = 0;
  std::array<WarpOrder, warp_size> warps;
  u32 warps_with_clocks = 0;
  std::array<u32, warp_size> ticks{};
  std::array<std::shared_ptr<const WarpClock>, warp_size> clocks;
};

HappensBefore::HappensBefore() = default;
HappensBefore::~HappensBefore() = default;

void HappensBefore::reset(u32 blocks_per_cluster, u32 warps_per_block) {
  blocks_per_cluster_ = blocks_per_cluster;
  warps_per_block_ = warps_per_block;
  if (block_ != nullptr) apply({.kind = RaceEvent::Kind::leave_block});
  if (!parked_blocks_.empty()) parked_blocks_.clear();
  forget_releases();
}

void HappensBefore::forget_releases() {
  if (release_count_ == 0 && locations_.empty() && barrier_views_.empty()) return;
  barrier_views_.clear();
  releases_ = {};
  locations_ = {};
  release_count_ = 0;
}

u64 HappensBefore::bytes() const {
  // Vectors hold up to twice their contents, and a hash table's node has some overhead.
  return release_count_ * 2 * sizeof(Release) + locations_.size() * (sizeof(Location) + 48) + releases_.size() * 80 +
         barrier_views_.size() * (sizeof(ThreadView) + 64);
}

u64 HappensBefore::first_block_of_cluster(u64 block) const {
  return blocks_per_cluster_ == 1 ? block : block - block % blocks_per_cluster_;
}

void HappensBefore::enter_block(u64 block) {
  if (block_ != nullptr) parked_blocks_[block_number_] = std::move(block_);
  block_number_ = block;
  first_of_cluster_ = first_block_of_cluster(block);
  if (auto parked = parked_blocks_.extract(block)) {
    block_ = std::move(parked.mapped());
  } else {
    block_ = spare_block_ ? std::move(spare_block_) : std::make_unique<BlockOrder>();
  }
}

AccessEpoch HappensBefore::current_epoch(u8 warp) const { return {now_, block_number_, warp, block_->ticks[warp]}; }

void HappensBefore::set_clock(const RaceLog& log, const RaceEvent& event) {
  block_->warps_with_clocks |= lane_bit(event.warp);
  block_->ticks[event.warp] = static_cast<u32>(event.tick);
  if (event.clock != RaceEvent::none) block_->clocks[event.warp] = log.clocks[event.clock];
}

HappensBefore::WarpOrder& HappensBefore::warp_order(u8 warp) {
  block_->used_warps |= lane_bit(warp);
  return block_->warps[warp];
}

void HappensBefore::apply(const RaceEvent& event) {
  using Kind = RaceEvent::Kind;
  ++now_;
  switch (event.kind) {
    case Kind::leave_block:
      block_barrier();
      block_->view = {};
      for (const unsigned warp : EachLane(std::exchange(block_->warps_with_clocks, 0))) block_->clocks[warp].reset();
      spare_block_ = std::move(block_);
      break;
    case Kind::block_barrier:
      block_barrier();
      break;
    case Kind::synchronize_lanes:
      synchronize_lanes(event.warp, event.lanes);
      break;
    case Kind::converge_lanes: {
      WarpOrder& order = warp_order(event.warp);
      if (event.lanes == all_lanes) order.converged = now_;
      for (const unsigned lane : EachLane(event.lanes == all_lanes ? 0 : event.lanes))
        order.lane_converged[lane] = now_;
      share_views(order, event.lanes);
      break;
    }
    case Kind::block_fence:
    case Kind::device_fence:
      fence(event.warp, event.lanes, event.kind == Kind::device_fence);
      break;
    case Kind::arrive:
    case Kind::wait:
      pass_through_barrier(event);
      break;
    default:
      break;
  }
}

void HappensBefore::fence(u8 warp, LaneMask lanes, bool covers_device) {
  WarpOrder& order = warp_order(warp);
  for (const unsigned lane : EachLane(lanes)) {
    ThreadView& view = order.view(lane);
    view.block_fence = now_;
    if (covers_device) view.device_fence = now_;
    if (covers_device || !(view.needs_device_fence || block_->view.needs_device_fence)) {
      view.fenced.join(view.known);
      view.fenced.join(block_->view.known);
      view.needs_device_fence = false;
    }
    if (order.locks.empty()) continue;
    HeldLock& lock = order.locks[lane];
    if (lock.block_fence == 0) lock.block_fence = now_;
    if (lock.device_fence == 0 && covers_device) lock.device_fence = now_;
  }
}

// Any other strong write to the location of a lock gives the lock back.
void HappensBefore::note_lock(u8 warp, LaneMask lanes, Address location, bool is_taken) {
  std::vector<HeldLock>& locks = block_->warps[warp].locks;
  if (is_taken) locks.resize(warp_size);
  for (const unsigned lane : EachLane(locks.empty() ? 0 : lanes)) {
    if (is_taken) {
      locks[lane] = {location, ++now_};
    } else if (locks[lane].location == location) {
      locks[lane] = {};
    }
  }
}

void HappensBefore::block_barrier() {
  block_->barrier = now_;
  for (const unsigned warp : EachLane(std::exchange(block_->used_warps, 0))) {
    for (const ThreadView& view : block_->warps[warp].views) block_->view.join(view);
    block_->warps[warp].clear();
  }
}

void HappensBefore::synchronize_lanes(u8 warp, LaneMask lanes) {
  WarpOrder& order = warp_order(warp);
  order.last_sync = now_;
  share_views(order, lanes);
  if (lanes == all_lanes) {
    order.synchronized = now_;
    return;
  }
  order.seen.resize(warp_size);
  Lanes<LogicalTime> joined{};
  for (const unsigned lane : EachLane(lanes)) {
    for (unsigned other = 0; other < warp_size; ++other)
      joined[other] = std::max(joined[other], order.seen[lane][other]);
    joined[lane] = now_;
  }
  for (const unsigned lane : EachLane(lanes)) order.seen[lane] = joined;
}

void HappensBefore::share_views(WarpOrder& order, LaneMask lanes) {
  if (order.views.empty()) return;
  ThreadView joined;
  for (const unsigned lane : EachLane(lanes)) joined.join(order.views[lane]);
  for (const unsigned lane : EachLane(lanes)) order.views[lane] = joined;
}

// Every cluster has its own shared memory at the same addresses.
Address HappensBefore::location_of(Address address) const {
  return window_of(address) == Window::shared ? mix(address, first_of_cluster_) : address;
}

// A strong write is a release only after a fence. A strong read is an acquire even without one.
void HappensBefore::apply_strong_access(const RaceLog& log, const RaceEvent& event) {
  WarpOrder& order = warp_order(event.warp);
  order.polled |= event.traits.acquires() && (event.traits.polls() || event.traits.kind == AccessKind::atomic);
  const bool releases = event.traits.writes() &&
                        (!order.views.empty() || block_->view.block_fence != 0 || block_->view.known.latest() != 0);
  const bool locks = event.traits.purpose == ReadPurpose::lock;
  if (!releases && !locks && (!event.traits.acquires() || locations_.empty())) return;
  for (LaneMask left = event.lanes; left != 0;) {
    const Address address = log.address_of(event, first_lane(left));
    LaneMask alike = 0;
    for (const unsigned lane : EachLane(left)) {
      if (log.address_of(event, lane) != address) break;
      alike |= lane_bit(lane);
    }
    left &= ~alike;
    if (releases) release(event.warp, alike, location_of(address));
    if (event.traits.acquires())
      acquire(event.warp, alike, location_of(address), event.traits.purpose == ReadPurpose::acquire);
    if (event.traits.writes()) note_lock(event.warp, alike, location_of(address), locks);
  }
}

HappensBefore::ThreadView HappensBefore::view_of(u8 warp, LaneMask lanes) const {
  const WarpOrder& order = block_->warps[warp];
  ThreadView view = block_->view;
  for (const unsigned lane : EachLane(order.views.empty() ? 0 : lanes)) view.join(order.views[lane]);
  return view;
}

void HappensBefore::pass_through_barrier(const RaceEvent& event) {
  const Address location = location_of(event.address);
  if (event.kind == RaceEvent::Kind::arrive) {
    const ThreadView view = view_of(event.warp, event.lanes);
    if (view.block_fence == 0 && view.known.latest() == 0) return;
    std::unique_ptr<ThreadView>& passed = barrier_views_[location];
    if (!passed) passed = std::make_unique<ThreadView>();
    passed->join(view);
  } else if (const auto passed = barrier_views_.find(location); passed != barrier_views_.end()) {
    for (const unsigned lane : EachLane(event.lanes)) warp_order(event.warp).view(lane).join(*passed->second);
  }
}

void HappensBefore::release(u8 warp, LaneMask lanes, Address location) {
  const WarpOrder& order = block_->warps[warp];
  const ThreadView view = view_of(warp, lanes);
  if (view.block_fence == 0 && view.known.latest() == 0) return;
  const auto [entry, is_new] = locations_.try_emplace(location);
  Location& released = entry->second;
  released.has_several_blocks |= !is_new && released.block != block_number_;
  released.block = block_number_;
  AcquiredReleases& known = released.known;
  known.join(view.known);
  if (view.block_fence == 0) return;
  known.add(location, ++now_);
  const HeldLock lock = order.locks.empty() ? HeldLock{} : order.locks[first_lane(lanes)];
  releases_[first_of_cluster_].push_back({now_, location, view.block_fence, view.device_fence, block_->barrier,
                                          order.last_sync, lanes, warp, block_number_, block_->clocks[warp],
                                          lock.location == location ? lock : HeldLock{}});
  ++release_count_;
}

void HappensBefore::acquire(u8 warp, LaneMask lanes, Address location, bool fenced) {
  const auto entry = locations_.find(location);
  if (entry == locations_.end()) return;
  const Location& released = entry->second;
  for (const unsigned lane : EachLane(lanes)) {
    ThreadView& view = warp_order(warp).view(lane);
    view.known.join(released.known);
    if (fenced) view.fenced.join(released.known);
    if (!fenced) view.needs_device_fence |= released.has_several_blocks || released.block != block_number_;
  }
}

bool HappensBefore::has_polled(u8 warp) const { return block_->warps[warp].polled; }

Ordering HappensBefore::ordering_of(const AccessEpoch& earlier, unsigned earlier_lane, bool was_read, u8 warp,
                                    unsigned lane) const {
  const WarpOrder& order = block_->warps[warp];
  if (earlier.block == block_number_) {
    if (earlier.time < block_->barrier) return Ordering::by_barrier;
    if (earlier.warp == warp) {
      if (earlier.time < order.synchronized || (was_read && earlier.time < order.converged))
        return Ordering::by_barrier;
      if (lane != any_lane && was_read && earlier.time < order.lane_converged[earlier_lane])
        return Ordering::by_barrier;
      if (lane != any_lane && !order.seen.empty() && earlier.time < order.seen[lane][earlier_lane])
        return Ordering::by_barrier;
    }
  }
  if (const WarpClock* clock = block_->clocks[warp].get();
      clock != nullptr && earlier.block - first_of_cluster_ < blocks_per_cluster_) {
    if (is_covered(clock->of(lane == any_lane ? 0 : lane_bit(lane)), earlier, earlier_lane, was_read))
      return Ordering::by_release;
  }
  return release_count_ == 0 ? Ordering::none : ordering_through_memory(earlier, earlier_lane, warp, lane);
}

bool HappensBefore::is_covered(const AgentClock& clock, const AccessEpoch& earlier, unsigned earlier_lane,
                               bool was_read) const {
  const auto agent = static_cast<u32>(earlier.block % blocks_per_cluster_ * warps_per_block_ + earlier.warp);
  return clock[agent].covers(earlier.tick, earlier_lane == any_lane ? all_lanes : lane_bit(earlier_lane), !was_read);
}

Ordering HappensBefore::ordering_through_memory(const AccessEpoch& earlier, unsigned earlier_lane, u8 warp,
                                                unsigned lane) const {
  const WarpOrder& order = block_->warps[warp];
  const ThreadView* own = lane != any_lane && !order.views.empty() ? &order.views[lane] : nullptr;
  const auto find_in = [&](AcquiredReleases ThreadView::*releases) {
    const Publication found = find_publication(earlier, earlier_lane, block_->view.*releases);
    return found || own == nullptr ? found : find_publication(earlier, earlier_lane, own->*releases);
  };
  const Publication fenced = find_in(&ThreadView::fenced);
  const Publication found = fenced ? fenced : find_in(&ThreadView::known);
  if (!found) return Ordering::none;
  if (found.is_assumed) return Ordering::assumed;

  const Release& release = *found.release;
  const bool same_block = earlier.block == block_number_;
  // An exchange may also consume a flag. It is a lock only if the other thread had taken it too.
  const bool holds_lock = release.unlocked.taken != 0 && lane != any_lane && !order.locks.empty() &&
                          order.locks[lane].location == release.location;
  const bool has_block_fence = std::max(block_->view.block_fence, own != nullptr ? own->block_fence : 0) > release.time;
  if (!fenced && !(same_block && has_block_fence))
    return holds_lock ? Ordering::unfenced_lock : Ordering::unfenced_wait;

  const HeldLock& other = release.unlocked;
  const bool was_unfenced = earlier.block == release.block && earlier.warp == release.warp &&
                            earlier.time >= other.taken &&
                            earlier.time < (same_block ? other.block_fence : other.device_fence);
  return holds_lock && was_unfenced ? Ordering::unfenced_other_lock : Ordering::by_release;
}

HappensBefore::Publication HappensBefore::find_publication(const AccessEpoch& earlier, unsigned earlier_lane,
                                                           const AcquiredReleases& known) const {
  constexpr int longest_search = 4096;
  if (known.latest() <= earlier.time) return {};
  const auto releases = releases_.find(first_block_of_cluster(earlier.block));
  if (releases == releases_.end()) return {};
  auto release = std::partition_point(releases->second.begin(), releases->second.end(),
                                      [&](const Release& one) { return one.time <= earlier.time; });
  for (int searched = 0; release != releases->second.end() && release->time <= known.latest(); ++release) {
    if (++searched == longest_search) return {&*release, true};
    const LogicalTime fence = earlier.block == block_number_ ? release->block_fence : release->device_fence;
    const bool by_releaser =
        earlier_lane == any_lane ? release->lanes == all_lanes : has_lane(release->lanes, earlier_lane);
    const bool in_block = earlier.block == release->block &&
                          (earlier.time < release->barrier ||
                           (earlier.warp == release->warp && (by_releaser || earlier.time < release->warp_sync)));
    const bool before_release =
        in_block || (release->clock && is_covered(release->clock->of(release->lanes), earlier, earlier_lane, true));
    if (earlier.time >= fence || !before_release) continue;
    if (known.knows(release->location, release->time)) return {&*release};
    if (known.may_know(release->time)) return {&*release, true};
  }
  return {};
}

}  // namespace warpgauge::engine
