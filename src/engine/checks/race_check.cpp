#include "engine/checks/race_check.hpp"

#include <algorithm>
#include <cstring>

#include "base/symbols/demangle.hpp"
#include "engine/checks/builtin_checks.hpp"
#include "engine/checks/race_recorder.hpp"
#include "engine/run/cluster.hpp"

namespace warpgauge::engine {
namespace {

// With the data and its initialization flags, this keeps the process under 5 times its allocations plus 200 MB.
u64 race_history_bytes(u64 allocated) { return allocated * 5 / 2 + (u64{64} << 20); }

constexpr std::pair<RaceDetector::Limit, const char*> history_limit_reasons[] = {
    {RaceDetector::memory_budget, "its accesses outgrew the race check's history, so the older ones were dropped"},
    {RaceDetector::flags_per_thread, "a thread synchronized through more flags or locks than the race check follows"},
    {RaceDetector::readers_per_byte,
     "a write followed more readers than the race check remembers, with only a flag or a lock between them"}};

// The filter and the detector both keep their buffers, unless the one in use holds more than this.
constexpr u64 max_spare_history_bytes = u64{32} << 20;

// Reads of a buffer that the kernel cannot write cannot race, which spares the check most reads.
bool may_be_written(const Grid& grid, const Allocation& allocation) {
  const auto& written = grid.program.written_parameters;
  const MemoryKind kind = allocation.info.kind;
  if (!written || kind == MemoryKind::symbol || kind == MemoryKind::managed) return allocation.region.writable;
  return std::ranges::any_of(*written, [&](u32 offset) {
    Address pointer = 0;
    if (offset + sizeof pointer > grid.parameter_bytes.size()) return false;
    std::memcpy(&pointer, &grid.parameter_bytes[offset], sizeof pointer);
    return grid.memory.find_near(pointer) == &allocation;
  });
}

// A read that races with the first write is also a read of uninitialized memory, but the race is the cause.
bool follows_from_a_race(const FindingSet::Key& key, const FindingSet& findings) {
  return key.kind == FindingKind::uninitialized_read && std::ranges::any_of(findings.entries(), [&](const auto& entry) {
           const FindingSet::Key& race = entry.first;
           return race.kind == FindingKind::race && entry.second.severity == Severity::error &&
                  race.buffer == key.buffer && (race.place == key.place || race.other_place == key.place);
         });
}

}  // namespace

void RaceCheck::GlobalLog::commit(const Grid& grid) {
  if (log.events.empty()) return;
  check_.examine(log, grid);
  log.clear();
}

void RaceCheck::examine(const RaceLog& log, const Grid& grid) {
  const auto replay = [&](const RaceLog& one) { global_detector_->replay(one, grid, global_findings_); };
  if (needs_detector_) return replay(log);
  const RaceArchive::Copy& copy = archive_.add(log);
  const bool has_no_conflict = filter_.add(copy.events, copy.offsets);
  const u64 bytes = filter_.bytes() + archive_.clock_bytes();
  if (bytes > max_spare_history_bytes) global_detector_.reset();
  // The archive and the detector are both in memory while the one is replayed into the other.
  if (has_no_conflict && bytes <= budget_bytes_ / 2) return;
  needs_detector_ = true;
  if (!global_detector_) global_detector_ = std::make_unique<RaceDetector>();
  global_detector_->reset(grid, budget_bytes_);
  const bool frees_memory = archive_.capacity() + filter_.bytes() > max_spare_history_bytes;
  if (frees_memory) filter_ = {};
  archive_.drain(replay, frees_memory);
}

void RaceCheck::begin_launch(const Grid& grid) {
  // A sampled launch touches little of its buffers, however large they are.
  const u64 touched = grid.options.sample_budget != 0 ? u64{64} << 20 : grid.memory.used_bytes();
  budget_bytes_ = race_history_bytes(touched);
  needs_detector_ = false;
  filter_.reset();
  archive_.clear();
  global_findings_ = {};
  history_limits_ = 0;
}

void RaceCheck::prepare(const Grid& grid, Allocation& allocation) {
  if (may_be_written(grid, allocation)) allocation.region.can_race = true;
}

void RaceCheck::observe_cluster(Cluster& cluster) {
  for (const auto& block : cluster.blocks) {
    for (Region& region : block->shared.regions()) region.can_race = true;
  }
  cluster.add_observer<RaceRecorder>(*this, cluster);
}

void RaceCheck::end_launch(const Grid& grid, FindingSet& findings, LaunchResult& result) {
  if (needs_detector_) global_detector_->finish(grid, global_findings_);
  const u8 limits = history_limits_ | (needs_detector_ ? global_detector_->limits_met() : 0);
  for (const auto& [limit, reason] : history_limit_reasons) {
    if ((limits & limit) != 0)
      result.not_checked.push_back("some races in " + kernel_display_name(grid.kernel.name) + ": " + reason);
  }
  findings.absorb(global_findings_);
  FindingSet kept;
  for (const auto& [key, finding] : findings.entries()) {
    if (!follows_from_a_race(key, findings)) kept.add(key, finding);
  }
  findings = std::move(kept);
}

std::unique_ptr<Check> make_race_check() { return std::make_unique<RaceCheck>(); }

}  // namespace warpgauge::engine
