// How the RaceRecorder logs a phase that has run in lockstep. The entries are those that the warps would have made one
// after another, except that it leaves out shared accesses which are known not to race.

#include <algorithm>

#include "engine/checks/race_recorder.hpp"
#include "engine/run/cluster.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {

[[gnu::flatten]] void RaceRecorder::on(const event::LockstepPhase& phase) {
  shared_accesses_.clear();
  global_accesses_.clear();
  u32 reading_warps = 0;  // All the lanes of these are in `unconverged_reads`.
  bool writes_shared = false;
  for (const BlockAccess& access : phase.accesses) {
    if (!access.region->can_race) continue;
    const bool is_shared = access.region->is_shared();
    (is_shared ? shared_accesses_ : global_accesses_).push_back(&access);
    writes_shared |= is_shared && access.store != nullptr;
    if (access.store != nullptr) continue;
    for (const unsigned warp : EachLane(access.pattern->warps & ~reading_warps))
      logs_.unconverged_reads[warp] |= access.pattern->parts[warp].lanes;
    if (access.pattern->has_every_lane) reading_warps |= access.pattern->warps;
  }
  // The phase ends at a barrier or with the block, so no later access can race with these.
  if (has_shared_history()) {
    log_phase(phase, shared_accesses_, logs_.shared);
  } else if (writes_shared) {
    log_shared_phase(phase);
  }
  if (global_accesses_.empty()) return;
  log_phase(phase, global_accesses_, logs_.global);
  first_block_.worker->limit_backlog();
}

[[gnu::flatten]] void RaceRecorder::log_shared_phase(const event::LockstepPhase& phase) {
  const auto shape_of = [](const BlockAccess* access) {
    return AccessShape{access->pattern->serial, access->origin, access->store != nullptr};
  };
  u64 hash = 0;
  for (const BlockAccess* access : shared_accesses_)
    hash = hash * 31 + (access->pattern->serial << 24 ^ access->origin);
  std::vector<AccessShape>& shapes = private_phases_[mix(hash, 0)];
  if (std::ranges::equal(shapes, shared_accesses_, {}, {}, shape_of)) return;

  log_phase(phase, shared_accesses_, logs_.shared);
  if (shared_replay_begun_ || PrivateWordFilter::depends_on_values(shared_log_) ||
      !private_words_.all_private(shared_log_, first_block_.shared))
    return;
  shapes.resize(shared_accesses_.size());
  std::ranges::transform(shared_accesses_, shapes.begin(), shape_of);
}

[[gnu::noinline]] void RaceRecorder::log_phase(const event::LockstepPhase& phase,
                                               const std::vector<const BlockAccess*>& accesses,
                                               ClusterRaceLogs::Space& space) {
  RaceLog& log = *space.log;
  traits_.clear();
  for (const BlockAccess* access : accesses) {
    const MemoryAccess& described = access->op->info->access;
    space.note(described.kind);
    traits_.push_back(AccessTraits::of(described, 1));
  }
  const bool is_shared = &log == &shared_log_;
  const std::span<const AccessTraits> all_traits(traits_);
  for (const u32 index : phase.warp_order) {
    const BlockAccess* const* access = accesses.data();
    for (const AccessTraits traits : all_traits) {
      const auto& [op, block_pattern, region, origin, store, cost, first_value_row] = **access++;
      const auto [pattern, start, lanes] = block_pattern->parts[index];
      if (lanes == 0) continue;
      RaceEvent& entry = log.add(RaceEvent::Kind::access);
      entry.size = op->info->access.size;
      entry.traits = traits;
      entry.op = op;
      entry.warp = static_cast<u8>(index);
      entry.lanes = lanes;
      entry.address = origin + start;
      if (!pattern->contiguous) {
        if (std::exchange(pattern->log_generation, log.generation) != log.generation) {
          pattern->logged_offsets = log.offsets.size();
          log.offsets.push_back(pattern->offsets);
        }
        entry.offsets = pattern->logged_offsets;
      }
      if (store != nullptr) {
        entry.digests = log.digests.size();
        log.digests.make_room();
        store->compute_digests(phase.values + first_value_row + std::size_t{index} * store->rows_per_warp,
                               log.digests.append_in_place());
      }
      if (is_shared && log.events.size() >= max_shared_log_events) replay_shared();
    }
  }
}

}  // namespace warpgauge::engine
