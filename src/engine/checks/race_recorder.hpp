#pragma once

#include <vector>

#include "engine/checks/async_operations.hpp"
#include "engine/checks/async_race_detector.hpp"
#include "engine/checks/private_word_filter.hpp"
#include "engine/checks/race_check.hpp"
#include "engine/checks/race_log.hpp"
#include "engine/run/events.hpp"

namespace warpgauge::engine {

/// The race check's observer of one cluster. It turns events into entries of the shared and the global RaceLog, and
/// passes those of asynchronous operations to their detectors.
class RaceRecorder {
 public:
  static constexpr bool on_demand = true;

  RaceRecorder(RaceCheck& check, Cluster& cluster);

  void on(const event::BlockStart& start);
  void on(const event::BlockResume& resume);
  void on(const event::BlockEnd& end);

  void on(const event::Load& load);
  void on(const event::Store& store);
  void on(const event::Atomic& atomic);
  void on(const event::AsyncCopyStart& copy);
  void on(const event::AsyncCopyEnd& copy);
  void on(const event::BulkAccess& access);
  void on(const event::LockstepPhase& phase);

  void on(const event::AsyncAccess& copy);
  void on(const event::AsyncArrival& arrival) { copies_of(arrival.warp).tie_to_mbarrier(arrival); }
  void on(const event::AsyncWait& wait);
  void on(const event::BlockBarrier& barrier);
  void on(const event::WarpSync& sync);
  void on(const event::Fence& fence) { log_fence(fence.warp, fence.scope); }
  void on(const event::ProxyFence& fence);
  void on(const event::BarrierRelease& release);
  void on(const event::BarrierAcquire& acquire);

  // Only kernels that have vector clocks emit these.
  void on(const event::BarrierComplete& completion) { agents_->on(completion); }
  void on(const event::MbarrierOperation& operation) { agents_->on(operation); }
  void on(const event::TensorAccess& access) { agents_->on(access); }
  void on(const event::TensorWait& wait) { agents_->on(wait); }
  void on(const event::WarpgroupProduct& product) { agents_->on(product); }
  void on(const event::AccumulatorUse& use) { agents_->on(use); }

 private:
  static constexpr u32 max_shared_log_events = 8192;

  /// All that decides whether an access of a block in lockstep conflicts with another.
  struct AccessShape {
    u64 pattern = 0;  ///< A BlockPattern::serial.
    Address origin = 0;
    bool writes = false;

    friend bool operator==(const AccessShape&, const AccessShape&) = default;
  };
  /// A log, and what its reader will know at its end.
  struct LogWriter {
    struct LoggedClock {
      u32 tick = 0;
      std::shared_ptr<const WarpClock> clock;
    };

    RaceLog* log = nullptr;
    u64 block = 0;
    std::vector<LoggedClock> clocks;  ///< Indexed by Warp::index_in_cluster.
  };
  /// A range of global memory that a bulk copy may write until its thread has waited for it.
  struct PendingBulkWrite {
    const Warp* warp;
    u32 group;
    RaceEvent event;
    u16 digest;
  };

  AsyncOperations& copies_of(const Warp& warp);
  template <class Event>
  void log_access(const Event& event, const ValueDigests* digests);
  void log_needed_lanes(const event::Load& load, LaneMask lanes);
  void log_bulk_access(const Warp& warp, RaceEvent event, u16 digest);
  template <class IsDone>
  void complete_bulk_writes(const IsDone& is_done);
  void log_shared_phase(const event::LockstepPhase& phase);
  void log_phase(const event::LockstepPhase& phase, const std::vector<const BlockAccess*>& accesses,
                 ClusterRaceLogs::Space& space);
  void log_fence(const Warp& warp, Scope scope);
  void log_in_both(const Warp& warp, const RaceEvent& event);
  /// Returns the log, ready for an event of this block, or for an access by this warp.
  static RaceLog& enter(LogWriter& writer, const Block& block);
  RaceLog& enter(LogWriter& writer, const Warp& warp);
  void log_clock(LogWriter& writer, const Warp& warp);
  [[nodiscard]] bool has_shared_history() const { return !shared_log_.events.empty() || shared_replay_begun_; }
  /// Whether a plain access needs nothing but an entry in a log, which the handlers can then append themselves.
  [[nodiscard]] bool takes_direct_entries() const;
  void stop_direct_entries();
  void resume_direct_entries(bool is_shared);
  void limit_logs();
  void replay_shared();
  /// Examines and empties the shared log, once every later access is ordered after all of it.
  void close_shared();

  RaceCheck& check_;
  Cluster& cluster_;
  Block& first_block_;
  const bool has_several_blocks_;
  std::vector<AsyncOperations> copies_;        ///< Indexed by rank.
  std::unique_ptr<AsyncRaceDetector> agents_;  ///< Null unless the kernel needs vector clocks.
  std::vector<PendingBulkWrite> bulk_writes_;
  LogWriter global_;
  u32 running_blocks_ = 0;
  u32 events_logged_ = 0;
  ClusterRaceLogs logs_;

  // These cover shared memory since the last block-wide barrier, or the whole run of a cluster of several blocks.
  RaceLog shared_log_;
  LogWriter shared_{&shared_log_};
  bool shared_replay_begun_ = false;
  PrivateWordFilter private_words_;
  RaceDetector shared_races_;

  /// The shared accesses of the phases that PrivateWordFilter has passed.
  MemoTable<std::vector<AccessShape>> private_phases_{64};
  // These hold parts of the phase that is being logged.
  std::vector<const BlockAccess*> shared_accesses_;
  std::vector<const BlockAccess*> global_accesses_;
  std::vector<AccessTraits> traits_;
};

}  // namespace warpgauge::engine
