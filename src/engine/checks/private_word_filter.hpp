#pragma once

#include <vector>

#include "engine/checks/race_log.hpp"
#include "engine/memo_table.hpp"

namespace warpgauge::engine {

class SharedMemory;

/// A cheap test that lets most correct kernels skip the race detector. Between two barriers, each word of shared memory
/// that is written is nearly always accessed by only one thread, and then nothing can race.
///
/// Most kernels access shared memory in the same way in every block and in every iteration of their main loop. So the
/// filter also remembers the logs that have passed, and accepts an identical one after a comparison.
class PrivateWordFilter {
 public:
  /// Returns true if no race is possible. False means only that the detector must decide.
  bool all_private(const RaceLog& log, const SharedMemory& shared);
  /// Whether the answer for this log may depend on the values that it stores, and not only on its addresses.
  static bool depends_on_values(const RaceLog& log);

 private:
  struct PassedLog {
    std::vector<RaceEvent> events;
    std::vector<Lanes<s32>> offsets;
  };

  bool claim_all(const RaceLog& log, const SharedMemory& shared);
  /// Like claim(), but lanes may share a word if they store the same value.
  bool claim_for_value(const RaceLog& log, const RaceEvent& event, const SharedMemory& shared);
  template <bool writes>
  bool claim(const RaceLog& log, const RaceEvent& event, const SharedMemory& shared);

  MemoTable<PassedLog> passed_{64};
  std::vector<u16> digests_;  ///< The digests of the words that claim_for_value() has just claimed.
  /// For each word, the last thread that wrote it, plus the `round_start_` of that time.
  std::vector<u32> owners_;
  u32 round_start_ = 0;  ///< Grows with each call, so that smaller entries are stale and need no clearing.
};

}  // namespace warpgauge::engine
