#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/check.hpp"
#include "engine/findings/findings.hpp"
#include "engine/program/program.hpp"

namespace warpgauge::engine {

class Cluster;

/// The lanes of one atomic instruction, checked and ready to be applied.
struct AtomicBatch {
  /// On entry, `results` holds the values that a compare-and-swap expects. On return, it holds the old values.
  void (*apply)(const AtomicBatch&, Lanes<u64>& results) = nullptr;
  LaneMask lanes = 0;
  bool host_visible = false;
  std::byte* origin = nullptr;
  alignas(64) Lanes<s32> offsets;
  Lanes<u64> values;
};

/// All the effects of a chunk of blocks, apart from its plain stores, which go straight to memory. Results are
/// committed in chunk order, so a launch gives the same result with any number of host threads.
struct ChunkResult {
  std::vector<SiteCounts> counts;
  FindingSet findings;
  std::string output;
  std::string error_output;
  std::vector<AtomicBatch> deferred_atomics;
  std::vector<std::pair<const Check*, std::unique_ptr<OrderedLog>>> logs;
  std::vector<std::unique_ptr<Cluster>> parked;
  std::optional<Fault> fault;

  /// Returns a check's log for this chunk. The first call constructs it from `check`.
  template <class Log, class Owner>
  Log& log_of(Owner& check) {
    for (const auto& [owner, log] : logs) {
      if (owner == &check) return static_cast<Log&>(*log);
    }
    return static_cast<Log&>(*logs.emplace_back(&check, std::make_unique<Log>(check)).second);
  }

  /// The memory that Scheduler::flush() would free.
  [[nodiscard]] std::size_t backlog_bytes() const {
    std::size_t total = deferred_atomics.size() * sizeof(AtomicBatch);
    for (const auto& [owner, log] : logs) total += log->bytes();
    return total;
  }
  [[nodiscard]] std::size_t bytes() const {
    return counts.size() * sizeof(SiteCounts) + output.size() + backlog_bytes();
  }
};

}  // namespace warpgauge::engine
