#include "engine/checks/race_recorder.hpp"

#include "engine/run/cluster.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

using Kind = RaceEvent::Kind;

// The worker's backlog is looked at after this many events, or after so many entries that handlers have appended.
constexpr u32 events_between_looks = 64;
constexpr u32 direct_entries_between_looks = 1024;
constexpr u64 shared_history_bytes = u64{8} << 20;

// The older half of the writes that no thread has waited for is forgotten when there are this many.
constexpr std::size_t max_pending_bulk_writes = 4096;

u16 digest_of(const MemorySpan& span) {
  const std::string_view bytes(reinterpret_cast<const char*>(span.host()), span.bytes);
  return static_cast<u16>(mix(std::hash<std::string_view>()(bytes), span.address));
}

void add_offsets(RaceLog& log, RaceEvent& event, const Request& request) {
  if (request.contiguous) return;
  event.offsets = log.offsets.size();
  log.offsets.push_back(*request.offsets);
}

[[gnu::noinline]] void append_ordering_access(RaceLog& log, const RaceEvent& access, const Request& request) {
  RaceEvent& event = log.events.push_back(access);
  event.kind = Kind::ordering_access;
  event.digests = RaceEvent::none;
  add_offsets(log, event, request);
}

// A handler that finds any of a log's buffers full emits an event, so that this can make room again.
void allow_direct_entries(RaceLog& log, u32 max_events) {
  log.events.make_room();
  log.offsets.make_room();
  log.digests.make_room();
  log.direct_limit = std::min(log.events.capacity(), max_events);
}

RaceEvent warp_event(Kind kind, const Warp& warp, LaneMask lanes, Address address = 0) {
  return {.kind = kind, .warp = static_cast<u8>(warp.index), .lanes = lanes, .address = address};
}

}  // namespace

RaceRecorder::RaceRecorder(RaceCheck& check, Cluster& cluster)
    : check_(check),
      cluster_(cluster),
      first_block_(*cluster.blocks.front()),
      has_several_blocks_(cluster.blocks.size() > 1) {
  logs_.shared.log = &shared_log_;
  logs_.unconverged_reads.resize(cluster.warp_count());
  for (const auto& block : cluster.blocks) {
    copies_.emplace_back(*block);
    for (Warp& warp : block->warps) warp.race_logs = &logs_;
  }
  if (cluster.grid.program.has_partial_barriers || has_several_blocks_)
    agents_ = std::make_unique<AsyncRaceDetector>(cluster);
}

AsyncOperations& RaceRecorder::copies_of(const Warp& warp) { return copies_[warp.block.rank]; }

void RaceRecorder::on(const event::BlockStart& start) {
  copies_[start.block.rank].clear();
  if (running_blocks_++ != 0) return;
  logs_.has_fenced = logs_.has_strong_accesses = false;
  logs_.global.kinds = 0;
  std::ranges::fill(logs_.unconverged_reads, 0);
  shared_.block = start.block.number;
  if (!agents_) return;
  agents_->reset();
  bulk_writes_.clear();
  for (LogWriter* writer : {&global_, &shared_}) writer->clocks.assign(cluster_.warp_count(), {});
}

void RaceRecorder::on(const event::BlockResume& resume) {
  logs_.global.log = global_.log = &resume.block.worker->chunk_result().log_of<RaceCheck::GlobalLog>(check_).log;
  global_.block = resume.block.number;
  global_.log->add(Kind::enter_block).block = global_.block;
  if (!takes_direct_entries()) stop_direct_entries();
}

bool RaceRecorder::takes_direct_entries() const { return !agents_ && !copies_.front().any_in_flight(); }

void RaceRecorder::stop_direct_entries() { global_.log->direct_limit = shared_log_.direct_limit = 0; }

void RaceRecorder::on(const event::AsyncAccess& copy) {
  copies_of(copy.warp).start(copy);
  stop_direct_entries();
}

void RaceRecorder::on(const event::BlockEnd& end) {
  if (agents_) agents_->on(end);
  complete_bulk_writes([&](const PendingBulkWrite& write) { return &write.warp->block == &end.block; });
  if (--running_blocks_ == 0) close_shared();
  enter(global_, end.block).add(Kind::leave_block);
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
    writer.log->add(Kind::enter_block).block = block.number;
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
  RaceEvent& event = log.events.push_back(warp_event(Kind::clock, warp, 0));
  event.tick = logged.tick = tick;
  if (logged.clock == clock) return;
  event.clock = static_cast<u32>(log.clocks.size());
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

  RaceLog& log = enter(is_shared ? shared_ : global_, warp);
  log.events.make_room();
  RaceEvent& entry = logs_.append(is_shared ? logs_.shared : logs_.global, access.kind, warp, warp.user_op(op),
                                  AccessTraits::of(access, cluster_.grid.blocks_per_cluster), access.size,
                                  request.origin, request.lanes);
  add_offsets(log, entry, request);
  if (!request.region->can_race) {
    entry.kind = Kind::ordering_access;
  } else if (digests != nullptr) {
    entry.digests = log.digests.size();
    log.digests.push_back(*digests);
  }
  if (is_shared && agents_) [[unlikely]]
    agents_->access(warp, op, access, request, is_copy ? Agent::async_copy : Agent::thread, starts_copy);
  logs_.has_strong_accesses |= is_strong;
  if (is_strong && logs_.has_fenced) append_ordering_access(enter(is_shared ? global_ : shared_, warp), entry, request);
  limit_logs();
  if (takes_direct_entries()) resume_direct_entries(is_shared);
}

[[gnu::noinline]] void RaceRecorder::resume_direct_entries(bool is_shared) {
  // The entry that fills the shared log must come as an event, since the log is then replayed.
  if (is_shared) return allow_direct_entries(shared_log_, max_shared_log_events - 1);
  RaceLog& log = *global_.log;
  const bool is_at_limit = log.events.size() > log.direct_limit;
  if (is_at_limit) first_block_.worker->limit_backlog();
  allow_direct_entries(log, is_at_limit ? log.events.size() + direct_entries_between_looks : log.direct_limit);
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
    event.bulk_bytes = span.bytes;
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
    event.digests = log.digests.size();
    log.digests.push_back({}).fill(digest);
  }
  log.events.push_back(event);
  logs_.global.note(event.traits.kind);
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
    enter(shared_, barrier.block).add(Kind::block_barrier);
  }
  if (logs_.global.kinds == 0) return;
  RaceLog& log = enter(global_, barrier.block);
  if (log.events.empty() || log.events.back().kind != Kind::block_barrier) log.add(Kind::block_barrier);
}

void RaceRecorder::on(const event::WarpSync& sync) {
  const Warp& warp = sync.warp;
  if (agents_) agents_->clocks().converge(warp, sync.lanes, sync.orders_memory);
  const bool has_reads = (logs_.unconverged_reads[warp.index_in_cluster] & sync.lanes) != 0;
  logs_.unconverged_reads[warp.index_in_cluster] &= ~sync.lanes;
  if (sync.orders_memory) {
    log_in_both(warp,
                warp_event(Kind::synchronize_lanes, warp, (warp.live & ~sync.lanes) == 0 ? all_lanes : sync.lanes));
  } else if (has_reads) {
    // A shuffle or a vote orders no writes, but it does show that the lanes' earlier reads have completed.
    log_in_both(warp, warp_event(Kind::converge_lanes, warp, sync.lanes));
  }
}

[[gnu::noinline]] void RaceRecorder::log_fence(const Warp& warp, Scope scope) {
  logs_.has_fenced = true;
  if (agents_) agents_->clocks().fence(warp);
  const bool is_block_fence = is_within_block(scope, cluster_.grid.blocks_per_cluster);
  log_in_both(warp, warp_event(is_block_fence ? Kind::block_fence : Kind::device_fence, warp, warp.active));
}

void RaceRecorder::on(const event::ProxyFence& fence) {
  if (agents_) agents_->clocks().fence_proxy(fence.warp);
}

void RaceRecorder::on(const event::BarrierRelease& release) {
  agents_->on(release);
  if (logs_.has_strong_accesses || logs_.has_fenced)
    log_in_both(release.warp, warp_event(Kind::arrive, release.warp, release.lanes, release.object));
}

void RaceRecorder::on(const event::BarrierAcquire& acquire) {
  copies_of(acquire.warp).complete_mbarrier(acquire.object);
  agents_->on(acquire);
  if (logs_.has_strong_accesses || logs_.has_fenced)
    log_in_both(acquire.warp, warp_event(Kind::wait, acquire.warp, acquire.lanes, acquire.object));
}

void RaceRecorder::log_in_both(const Warp& warp, const RaceEvent& event) {
  if (has_shared_history()) enter(shared_, warp.block).events.push_back(event);
  if (logs_.global.kinds != 0) enter(global_, warp.block).events.push_back(event);
  limit_logs();
}

void RaceRecorder::limit_logs() {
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
  const ClusterRaceLogs::Space& shared = logs_.shared;
  const bool may_conflict =
      shared.has(AccessKind::store) || (shared.has(AccessKind::load) && shared.has(AccessKind::atomic));
  if (shared_replay_begun_ || (may_conflict && !is_private())) {
    replay_shared();
    shared_races_.finish(cluster_.grid, first_block_.worker->chunk_result().findings);
    check_.note_history_limits(shared_races_.limits_met());
  }
  shared_log_.clear();
  std::ranges::fill(shared_.clocks, LogWriter::LoggedClock{});
  shared_replay_begun_ = false;
  logs_.shared.kinds = 0;
}

}  // namespace warpgauge::engine
