#pragma once

// How the race check works.
//
// Two accesses race if different threads make them to the same byte, at least one writes, they are not both atomic, and
// neither happens before the other. The engine runs threads in one fixed order, so a race rarely changes the output
// here. The check therefore reasons about the happens-before relation, and not about the order that it saw.
//
// 1. While a cluster runs, its RaceRecorder appends each warp's accesses, barriers and fences to two RaceLogs, one for
//    shared memory and one for global memory. Buffers that the kernel cannot write are not logged at all.
// 2. The shared log is examined at each __syncthreads(), since that orders everything before it. PrivateWordFilter
//    first tests whether each written word was touched by only one thread, which settles most correct kernels cheaply.
// 3. The global logs are examined in block order, as the scheduler commits each chunk of blocks. ConflictFilter first
//    tests whether any two threads conflict at all. Until they do, the logs are only kept in a RaceArchive.
// 4. A RaceDetector does the examining. It replays a log against shadow memory that holds the last accesses of each
//    byte, and asks HappensBefore whether each conflicting pair is ordered.
// 5. AsyncOperations reports accesses to memory that a cp.async is still using, and AsyncRaceDetector does the same for
//    the bulk copies and matrix instructions of Hopper and Blackwell.
//
// The check errs towards missing a race: where its history is too large to keep, it assumes that accesses are ordered,
// and says so in the result's `not_checked`.

#include <atomic>

#include "engine/check.hpp"
#include "engine/checks/conflict_filter.hpp"
#include "engine/checks/race_archive.hpp"
#include "engine/checks/race_detector.hpp"

namespace warpgauge::engine {

class RaceCheck final : public Check {
 public:
  /// The global accesses of one chunk of blocks.
  class GlobalLog final : public OrderedLog {
   public:
    explicit GlobalLog(RaceCheck& check) : check_(check) {}

    [[nodiscard]] std::size_t bytes() const override { return log.bytes(); }
    void commit(const Grid& grid) override;

    RaceLog log;

   private:
    RaceCheck& check_;
  };

  void begin_launch(const Grid& grid) override;
  void prepare(const Grid& grid, Allocation& allocation) override;
  void observe_cluster(Cluster& cluster) override;
  void end_launch(const Grid& grid, FindingSet& findings, LaunchResult& result) override;

  /// Any worker may call this, with the RaceDetector::Limit bits of a detector.
  void note_history_limits(u8 limits) {
    if (limits != 0) history_limits_ |= limits;
  }

 private:
  void examine(const RaceLog& log, const Grid& grid);

  std::atomic<u8> history_limits_ = 0;
  u64 budget_bytes_ = 0;
  bool needs_detector_ = false;  ///< The filter has given up on this launch.
  // These keep their buffers from one launch to the next.
  ConflictFilter filter_;
  RaceArchive archive_;
  std::unique_ptr<RaceDetector> global_detector_;
  FindingSet global_findings_;
};

}  // namespace warpgauge::engine
