#include "engine/checks/race_recorder.hpp"

#include "engine/run/block.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

using Kind = RaceEvent::Kind;

constexpr std::size_t max_shared_log_events = 8192;
constexpr u64 shared_history_bytes = u64{8} << 20;

// Filled in place: copying an event that was just put together field by field stalls the processor.
void append(RaceLog& log, Kind kind, const Warp& warp, const Op& op, const MemoryAccess& access, const Request& request,
            const ValueDigests* digests) {
  RaceEvent& event = log.events.emplace_back();
  event.kind = kind;
  event.warp = static_cast<u8>(warp.index);
  event.size = access.size;
  AccessTraits traits{};
  traits.kind = access.kind;
  traits.strength = access.strength;
  traits.block_scope = access.block_scope;
  traits.acquires = access.acquires;
  traits.awaited = access.awaited;
  event.traits = traits;
  event.lanes = request.lanes;
  event.address = request.origin;
  event.op = warp.frame->depth == 0 ? &op : &warp.blame(op);
  if (!request.contiguous) {
    event.offsets = static_cast<u32>(log.offsets.size());
    log.offsets.push_back(*request.offsets);
  }
  if (digests != nullptr && kind == Kind::access) {
    event.digests = static_cast<u32>(log.digests.size());
    log.digests.push_back(*digests);
  }
}

RaceEvent warp_event(Kind kind, const Warp& warp, LaneMask lanes, Address address = 0) {
  return {.kind = kind, .warp = static_cast<u8>(warp.index), .lanes = lanes, .address = address};
}

}  // namespace

RaceRecorder::RaceRecorder(Block& block) : block_(block), enabled_(block.grid.options.checks.race) {}

void RaceRecorder::reset() { has_fenced_ = accessed_global_ = false; }

void RaceRecorder::resume() {
  if (!enabled_) return;
  global_ = &block_.worker->outcome().global_accesses;
  global_->events.push_back({.kind = Kind::enter_block, .address = block_.number});
}

void RaceRecorder::finish() {
  if (!enabled_) return;
  close_shared();
  global_->events.push_back({.kind = Kind::leave_block});
}

void RaceRecorder::access(Warp& warp, const Op& op, const MemoryAccess& access, const Request& request,
                          const ValueDigests* digests) {
  const bool is_strong = access.strength != MemoryAccess::Strength::weak;
  if (!enabled_ || (!request.region->can_race && !is_strong)) return;
  if (access.releases) fence(warp, access.block_scope);
  if (access.kind != AccessKind::store) warp.unconverged_reads |= request.lanes;

  const bool is_shared = request.region->is_shared();
  append(is_shared ? shared_ : *global_, request.region->can_race ? Kind::access : Kind::signal, warp, op, access,
         request, digests);
  if (is_shared) {
    shared_written_ |= access.kind != AccessKind::load;
    shared_not_only_atomics_ |= access.kind != AccessKind::atomic;
  } else {
    accessed_global_ = true;
  }
  if (is_strong && has_fenced_)
    append(is_shared ? *global_ : shared_, Kind::signal, warp, op, access, request, nullptr);
  limit_logs();
}

void RaceRecorder::block_barrier() {
  if (!enabled_) return;
  close_shared();
  const bool repeats = !global_->events.empty() && global_->events.back().kind == Kind::block_barrier;
  if (accessed_global_ && !repeats) global_->events.push_back({.kind = Kind::block_barrier});
}

void RaceRecorder::synchronize_lanes(Warp& warp, LaneMask lanes) {
  warp.unconverged_reads &= ~lanes;
  log_in_both(warp_event(Kind::synchronize_lanes, warp, (warp.live & ~lanes) == 0 ? all_lanes : lanes));
}

void RaceRecorder::converge_lanes(Warp& warp, LaneMask lanes) {
  if ((warp.unconverged_reads & lanes) == 0) return;
  warp.unconverged_reads &= ~lanes;
  log_in_both(warp_event(Kind::converge_lanes, warp, lanes));
}

void RaceRecorder::fence(const Warp& warp, bool block_scope) {
  has_fenced_ = enabled_;
  log_in_both(warp_event(block_scope ? Kind::block_fence : Kind::device_fence, warp, warp.active));
}

void RaceRecorder::arrive(const Warp& warp, LaneMask lanes, Address object) {
  log_in_both(warp_event(Kind::arrive, warp, lanes, object));
}

void RaceRecorder::wait(const Warp& warp, LaneMask lanes, Address object) {
  log_in_both(warp_event(Kind::wait, warp, lanes, object));
}

void RaceRecorder::log_in_both(const RaceEvent& event) {
  if (!enabled_) return;
  if (!shared_.events.empty() || shared_replay_begun_) shared_.events.push_back(event);
  if (accessed_global_) global_->events.push_back(event);
  limit_logs();
}

void RaceRecorder::limit_logs() {
  constexpr std::size_t events_between_looks = 64;
  if (shared_.events.size() >= max_shared_log_events) replay_shared();
  if (++events_logged_ % events_between_looks == 0) block_.worker->limit_backlog();
}

void RaceRecorder::replay_shared() {
  if (!shared_replay_begun_) {
    shared_races_.reset(shared_history_bytes);
    shared_races_.enter_block(block_.number);
  }
  shared_replay_begun_ = true;
  shared_races_.replay(shared_, block_.grid, block_.worker->outcome().findings);
  shared_.clear();
}

// Between two barriers there are often only reads, or only atomics, and then nothing can race.
void RaceRecorder::close_shared() {
  if (shared_replay_begun_ ||
      (shared_written_ && shared_not_only_atomics_ && !owners_.all_private(shared_, block_.shared)))
    replay_shared();
  shared_.clear();
  shared_replay_begun_ = shared_written_ = shared_not_only_atomics_ = false;
}

}  // namespace warpgauge::engine
