#pragma once

#include "engine/checks/race_detector.hpp"
#include "engine/checks/race_log.hpp"
#include "engine/checks/word_owners.hpp"

namespace warpgauge::engine {

class Block;

/// Writes one block's part of the race logs. Every call does nothing when the race check is off.
class RaceRecorder {
 public:
  explicit RaceRecorder(Block& block);

  void reset();
  /// The block starts or goes on running, perhaps on another worker.
  void resume();
  void finish();

  void access(Warp& warp, const Op& op, const MemoryAccess& access, const Request& request,
              const ValueDigests* digests);
  void block_barrier();
  /// __syncwarp: each of these lanes sees what the others have done.
  void synchronize_lanes(Warp& warp, LaneMask lanes);
  /// A shuffle or a vote. It orders no writes, but the lanes' earlier reads are over.
  void converge_lanes(Warp& warp, LaneMask lanes);
  void fence(const Warp& warp, bool block_scope);
  /// What lanes did before they arrive at a barrier object is seen by those who later wait on it.
  void arrive(const Warp& warp, LaneMask lanes, Address object);
  void wait(const Warp& warp, LaneMask lanes, Address object);

 private:
  void log_in_both(const RaceEvent& event);
  void limit_logs();
  void replay_shared();
  /// At a barrier, or the block's end.
  void close_shared();

  Block& block_;
  const bool enabled_;
  RaceLog* global_ = nullptr;
  bool has_fenced_ = false;
  u32 events_logged_ = 0;
  bool accessed_global_ = false;  ///< Until then, barriers have nothing to order there.

  // Shared memory since the last block-wide barrier, which orders all that came before.
  RaceLog shared_;
  bool shared_written_ = false;
  bool shared_not_only_atomics_ = false;
  bool shared_replay_begun_ = false;
  WordOwners owners_;
  RaceDetector shared_races_;
};

}  // namespace warpgauge::engine
