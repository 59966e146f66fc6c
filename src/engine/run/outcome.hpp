#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/checks/findings.hpp"
#include "engine/checks/race_log.hpp"
#include "engine/program/program.hpp"

namespace warpgauge::engine {

class Block;

/// The lanes of one atomic instruction, checked and ready to be applied.
struct AtomicBatch {
  /// `results` takes the old values, and holds what a compare-and-swap expects on the way in.
  void (*apply)(const AtomicBatch&, Lanes<u64>& results) = nullptr;
  LaneMask lanes = 0;
  bool host_visible = false;
  std::byte* origin = nullptr;
  Lanes<s32> offsets;
  Lanes<u64> values;
};

/// All that a chunk of blocks leaves behind, apart from its plain stores. Outcomes are committed in the order of
/// their chunks, so a launch gives the same at any thread count.
struct Outcome {
  std::vector<SiteCounts> counts;
  FindingSet findings;
  std::string output;
  std::string error_output;
  std::vector<AtomicBatch> deferred_atomics;
  RaceLog global_accesses;
  std::vector<std::unique_ptr<Block>> parked;
  std::optional<Fault> fault;

  [[nodiscard]] std::size_t bytes() const {
    return counts.size() * sizeof(SiteCounts) + output.size() + deferred_atomics.size() * sizeof(AtomicBatch) +
           global_accesses.bytes();
  }
};

}  // namespace warpgauge::engine
