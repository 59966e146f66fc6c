#include "engine/checks/race_recorder.hpp"

#include "engine/run/cluster.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

using Kind = RaceEvent::Kind;

constexpr std::size_t max_shared_log_events = 8192;
constexpr u64 shared_history_bytes = u64{8} << 20;

// The older half of the writes that no thread has waited for is forgotten when there are this many.
constexpr std::size_t max_pending_bulk_writes = 4096;

// In a cluster of several blocks, cluster scope counts as device scope.
bool is_within_block(const Warp& warp, Scope scope) {
  return scope == Scope::block || (scope == Scope::cluster && warp.block.grid.blocks_per_cluster == 1);
}

u16 digest_of(const MemorySpan& span) {
  const std::string_view bytes(reinterpret_cast<const char*>(span.host()), span.bytes);
  return static_cast<u16>(mix(std::hash<std::string_view>()(bytes), span.address));
}

// The event is filled in place, because copying a struct that was just written field by field defeats store forwarding.
void append(RaceLog& log, Kind kind, const Warp& warp, const Op& op, const MemoryAccess& access, const Request& request,
            const ValueDigests* digests) {
  RaceEvent& event = log.events.emplace_back();
  event.kind = kind;
  event.warp = static_cast<u8>(warp.index);
  event.size = access.size;
  AccessTraits traits{};
  traits.kind = access.kind;
  traits.strength = access.strength;
  traits.block_scope = is_within_block(warp, access.scope);
  traits.purpose = access.purpose;
  event.traits = traits;
  event.lanes = request.lanes;
  event.address = request.origin;
  event.op = warp.frame->depth == 0 ? &op : &warp.user_op(op);
  if (!request.contiguous) {
    event.offsets = static_cast<u32>(log.offsets.size());
    log.offsets.push_back(*request.offsets);
  }
  if (digests != nullptr && kind == Kind::access) {
    event.digests = static_cast<u32>(log.digests.size());
    log.digests.push_back(*digests);
  }
}

[[gnu::noinline]] void append_ordering_access(RaceLog& log, const Warp& warp, const Op& op, const MemoryAccess& access,
                                              const Request& request) {
  append(log, Kind::ordering_access, warp, op, access, request, nullptr);
}

RaceEvent warp_event(Kind kind, const Warp& warp, LaneMask lanes, Address address = 0) {
  return {.kind = kind, .warp = static_cast<u8>(warp.index), .lanes = lanes, .address = address};
}

}  // namespace

RaceRecorder::RaceRecorder(RaceCheck& check, Cluster& cluster)
    : check_(check),
      cluster_(cluster),
      first_block_(*cluster.blocks.front()),
      has_several_blocks_(cluster.blocks.size() > 1),
      unconverged_reads_(cluster.warp_count()) {
  for (const auto& block : cluster.blocks) copies_.emplace_back(*block);
  if (cluster.grid.program.has_partial_barriers || has_several_blocks_)
    agents_ = std::make_unique<AsyncRaceDetector>(cluster);
}

AsyncOperations& RaceRecorder::copies_of(const Warp& warp) { return copies_[warp.block.rank]; }

void RaceRecorder::on(const event::BlockStart& start) {
  copies_[start.block.rank].clear();
  if (running_blocks_++ != 0) return;
  has_fenced_ = has_strong_accesses_ = accessed_global_ = false;
  std::ranges::fill(unconverged_reads_, 0);
  shared_.block = start.block.number;
  if (!agents_) return;
  agents_->reset();
  bulk_writes_.clear();
  for (LogWriter* writer : {&global_, &shared_}) writer->clocks.assign(cluster_.warp_count(), {});
}

void RaceRecorder::on(const event::BlockResume& resume) {
  global_.log = &resume.block.worker->chunk_result().log_of<RaceCheck::GlobalLog>(check_).log;
  global_.block = resume.block.number;
  global_.log->events.push_back({.kind = Kind::enter_block, .address = global_.block});
}

void RaceRecorder::on(const event::BlockEnd& end) {
  if (agents_) agents_->on(end);
  complete_bulk_writes([&](const PendingBulkWrite& write) { return &write.warp->block == &end.block; });
  if (--running_blocks_ == 0) close_shared();
  enter(global_, end.block).events.push_back({.kind = Kind::leave_block});
}

template <class IsDone>
void RaceRecorder::complete_bulk_writes(const IsDone& is_done) {
  if (bulk_writes_.empty()) return;
  for (const PendingBulkWrite& write : bulk_writes_) {
    if (is_done(write)) log_bulk_access(*write.warp, write.event, write.digest);
  }
  std::erase_if(bulk_writes_, is_done);
}

RaceLog& RaceRecorder::enter(LogWriter& writer, const Block& block) {
  if (std::exchange(writer.block, block.number) != block.number)
    writer.log->events.push_back({.kind = Kind::enter_block, .address = block.number});
  return *writer.log;
}

RaceLog& RaceRecorder::enter(LogWriter& writer, const Warp& warp) {
  if (agents_) [[unlikely]]
    log_clock(writer, warp);
  return *writer.log;
}

[[gnu::noinline]] void RaceRecorder::log_clock(LogWriter& writer, const Warp& warp) {
  RaceLog& log = enter(writer, warp.block);
  LogWriter::LoggedClock& logged = writer.clocks[warp.index_in_cluster];
  const u32 tick = agents_->clocks().tick(warp.index_in_cluster);
  const std::shared_ptr<const WarpClock>& clock = agents_->clocks().snapshot(warp.index_in_cluster);
  if (logged.tick == tick && logged.clock == clock) return;
  RaceEvent& event = log.events.emplace_back(warp_event(Kind::clock, warp, 0, logged.tick = tick));
  if (logged.clock == clock) return;
  event.offsets = static_cast<u32>(log.clocks.size());
  log.clocks.push_back(logged.clock = clock);
  log.clock_bytes += sizeof(WarpClock) + cluster_.warp_count() * sizeof(Knowledge);
}

// This runs for most loads and stores of a kernel, so everything but its rare paths is inlined into it.
template <class Event>
[[gnu::flatten]] void RaceRecorder::log_access(const Event& event, const ValueDigests* digests) {
  const MemoryAccess& access = event.access;
  const Request& request = event.request;
  // A volatile or atomic access matters even where it cannot race, because it may order other accesses.
  const bool is_strong = access.strength != MemoryAccess::Strength::weak;
  if (!request.region->can_race && !is_strong) return;
  const Warp& warp = event.warp;
  const Op& op = event.op;
  const bool is_shared = request.region->is_shared();
  constexpr bool starts_copy = std::is_same_v<Event, event::AsyncCopyStart>;
  constexpr bool is_copy = starts_copy || std::is_same_v<Event, event::AsyncCopyEnd>;
  AsyncOperations& copies = !has_several_blocks_ ? copies_.front()
                            : is_shared          ? copies_[cluster_.owner_of(request.origin)->rank]
                                                 : copies_of(warp);
  if (!is_copy && copies.any_in_flight()) [[unlikely]]
    copies.check(warp, op, access.kind, request, access.size, digests);
  if (access.releases) log_fence(warp, access.scope);
  if (access.kind != AccessKind::store) unconverged_reads_[warp.index_in_cluster] |= request.lanes;

  append(enter(is_shared ? shared_ : global_, warp), request.region->can_race ? Kind::access : Kind::ordering_access,
         warp, op, access, request, digests);
  if (is_shared) {
    shared_written_ |= access.kind != AccessKind::load;
    shared_not_only_atomics_ |= access.kind != AccessKind::atomic;
    if (agents_) [[unlikely]]
      agents_->access(warp, op, access, request, is_copy ? Agent::async_copy : Agent::thread, starts_copy);
  } else {
    accessed_global_ = true;
  }
  has_strong_accesses_ |= is_strong;
  if (is_strong && has_fenced_)
    append_ordering_access(enter(is_shared ? global_ : shared_, warp), warp, op, access, request);
  limit_logs();
}

void RaceRecorder::on(const event::Load& load) {
  const LanesByWarp* needed = load.op.info->needed_lanes.get();
  if (needed == nullptr || load.access.strength != MemoryAccess::Strength::weak) [[likely]]
    return log_access(load, nullptr);
  log_needed_lanes(load, load.request.lanes & (*needed)[load.warp.index]);
}

[[gnu::noinline]] void RaceRecorder::log_needed_lanes(const event::Load& load, LaneMask lanes) {
  if (lanes == 0) return;
  Request request = load.request;
  request.contiguous &= lanes == request.lanes;
  request.lanes = lanes;
  log_access(event::Load{load.warp, load.op, load.access, request}, nullptr);
}

void RaceRecorder::on(const event::Store& store) { log_access(store, &store.digests); }
void RaceRecorder::on(const event::Atomic& atomic) { log_access(atomic, nullptr); }

// The write of an asynchronous copy may come at any time between its start and its end, so it is logged at both.
void RaceRecorder::on(const event::AsyncCopyStart& copy) { log_access(copy, &copy.digests); }
void RaceRecorder::on(const event::AsyncCopyEnd& copy) { log_access(copy, &copy.digests); }

// A bulk copy's access to global memory is logged as one by its thread: when it starts, and for a write again when the
// thread has waited for it or its block has ended.
void RaceRecorder::on(const event::BulkAccess& access) {
  if (access.spans.front().region->is_shared()) return agents_->on(access);
  Warp& warp = access.warp;
  const auto strength =
      access.kind == AccessKind::atomic ? MemoryAccess::Strength::atomic : MemoryAccess::Strength::weak;
  RaceEvent event = warp_event(Kind::bulk_access, warp, access.lanes);
  event.traits = AccessTraits::of(access.kind, strength);
  event.op = &warp.user_op(access.op);
  for (const MemorySpan& span : access.spans) {
    if (!span.region->can_race) continue;
    event.address = span.address;
    event.offsets = span.bytes;
    const u16 digest = access.kind == AccessKind::store ? digest_of(span) : 0;
    log_bulk_access(warp, event, digest);
    if (access.agent != Agent::bulk_group) continue;
    if (bulk_writes_.size() == max_pending_bulk_writes)
      bulk_writes_.erase(bulk_writes_.begin(), bulk_writes_.begin() + max_pending_bulk_writes / 2);
    bulk_writes_.push_back({&warp, warp.open_groups(AsyncGroup::bulk)[first_lane(access.lanes)], event, digest});
  }
}

void RaceRecorder::log_bulk_access(const Warp& warp, RaceEvent event, u16 digest) {
  RaceLog& log = enter(global_, warp);
  if (event.traits.kind == AccessKind::store) {
    event.digests = static_cast<u32>(log.digests.size());
    log.digests.emplace_back().fill(digest);
  }
  log.events.push_back(event);
  accessed_global_ = true;
  limit_logs();
}

void RaceRecorder::on(const event::AsyncWait& wait) {
  Warp& warp = wait.warp;
  copies_of(warp).complete_groups(wait);
  if (agents_) agents_->on(wait);
  if (wait.group != AsyncGroup::bulk || wait.reads_only) return;
  complete_bulk_writes([&](const PendingBulkWrite& write) {
    return write.warp == &warp && (write.event.lanes & warp.active) != 0 &&
           warp.has_waited_for(wait.group, first_lane(write.event.lanes), write.group, wait.groups_left);
  });
}

void RaceRecorder::on(const event::BlockBarrier& barrier) {
  const u32 warps = cluster_.grid.warps_per_block;
  if (agents_) agents_->clocks().synchronize(barrier.block.rank * warps, warps);
  if (!has_several_blocks_) {
    close_shared();
  } else if (has_shared_history()) {
    enter(shared_, barrier.block).events.push_back({.kind = Kind::block_barrier});
  }
  if (!accessed_global_) return;
  std::vector<RaceEvent>& events = enter(global_, barrier.block).events;
  if (events.empty() || events.back().kind != Kind::block_barrier) events.push_back({.kind = Kind::block_barrier});
}

void RaceRecorder::on(const event::WarpSync& sync) {
  const Warp& warp = sync.warp;
  if (agents_) agents_->clocks().converge(warp, sync.lanes, sync.orders_memory);
  const bool has_reads = (unconverged_reads_[warp.index_in_cluster] & sync.lanes) != 0;
  unconverged_reads_[warp.index_in_cluster] &= ~sync.lanes;
  if (sync.orders_memory) {
    log_in_both(warp,
                warp_event(Kind::synchronize_lanes, warp, (warp.live & ~sync.lanes) == 0 ? all_lanes : sync.lanes));
  } else if (has_reads) {
    // A shuffle or a vote orders no writes, but it does show that the lanes' earlier reads have completed.
    log_in_both(warp, warp_event(Kind::converge_lanes, warp, sync.lanes));
  }
}

[[gnu::noinline]] void RaceRecorder::log_fence(const Warp& warp, Scope scope) {
  has_fenced_ = true;
  if (agents_) agents_->clocks().fence(warp);
  log_in_both(warp,
              warp_event(is_within_block(warp, scope) ? Kind::block_fence : Kind::device_fence, warp, warp.active));
}

void RaceRecorder::on(const event::ProxyFence& fence) {
  if (agents_) agents_->clocks().fence_proxy(fence.warp);
}

void RaceRecorder::on(const event::BarrierRelease& release) {
  agents_->on(release);
  if (has_strong_accesses_ || has_fenced_)
    log_in_both(release.warp, warp_event(Kind::arrive, release.warp, release.lanes, release.object));
}

void RaceRecorder::on(const event::BarrierAcquire& acquire) {
  copies_of(acquire.warp).complete_mbarrier(acquire.object);
  agents_->on(acquire);
  if (has_strong_accesses_ || has_fenced_)
    log_in_both(acquire.warp, warp_event(Kind::wait, acquire.warp, acquire.lanes, acquire.object));
}

void RaceRecorder::log_in_both(const Warp& warp, const RaceEvent& event) {
  if (has_shared_history()) enter(shared_, warp.block).events.push_back(event);
  if (accessed_global_) enter(global_, warp.block).events.push_back(event);
  limit_logs();
}

void RaceRecorder::limit_logs() {
  constexpr std::size_t events_between_looks = 64;
  if (shared_log_.events.size() >= max_shared_log_events) replay_shared();
  if (++events_logged_ % events_between_looks == 0) first_block_.worker->limit_backlog();
}

[[gnu::noinline]] void RaceRecorder::replay_shared() {
  if (!shared_replay_begun_) {
    shared_races_.reset(cluster_.grid, shared_history_bytes * cluster_.blocks.size());
    shared_races_.enter_block(first_block_.number);
  }
  shared_replay_begun_ = true;
  shared_races_.replay(shared_log_, cluster_.grid, first_block_.worker->chunk_result().findings);
  shared_log_.clear();
}

// Between two barriers there are often only reads, or only atomics, and then nothing can race.
void RaceRecorder::close_shared() {
  const auto is_private = [&] {
    return !has_several_blocks_ && private_words_.all_private(shared_log_, first_block_.shared);
  };
  if (shared_replay_begun_ || (shared_written_ && shared_not_only_atomics_ && !is_private())) {
    replay_shared();
    shared_races_.finish(cluster_.grid, first_block_.worker->chunk_result().findings);
    check_.note_history_limits(shared_races_.limits_met());
  }
  shared_log_.clear();
  std::ranges::fill(shared_.clocks, LogWriter::LoggedClock{});
  shared_replay_begun_ = shared_written_ = shared_not_only_atomics_ = false;
}

}  // namespace warpgauge::engine
