#pragma once

#include <vector>

#include "engine/checks/race_log.hpp"

namespace warpgauge::engine {

class SharedMemory;

/// A quick test that spares most correct kernels the race detector. Between two barriers, nearly always, each word of
/// shared memory that is written at all is touched by one thread only, and then nothing can race.
class WordOwners {
 public:
  /// False says only that the detector must decide.
  bool all_private(const RaceLog& log, const SharedMemory& shared);

 private:
  template <bool writes>
  bool claim(const RaceLog& log, const RaceEvent& event, const SharedMemory& shared);

  std::vector<u32> owners_;  ///< By word: the round and the thread that last wrote it.
  u32 round_start_ = 0;      ///< Thread 0 of this round. Owners below it are stale.
};

}  // namespace warpgauge::engine
