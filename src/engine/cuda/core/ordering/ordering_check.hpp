#pragma once

// How races between streams, and with the host, are found.
//
// Operations run one at a time, so such a race never shows in the results. As within a launch, the check reasons about
// the happens-before relation instead (stream_order.hpp). After an operation has run, the exact bytes that it used are
// compared with each allocation's AccessHistory.
//
// The host's own accesses are seen through page faults. Device memory has addresses that always fault. Pinned, managed
// and registered memory is protected from the end of an operation that used it until the host waits for that operation
// (page_guard.hpp). While a program has such memory, a call that submits work returns only when the work has run, so
// the verdict does not depend on which side is faster.

#include <unistd.h>

#include <deque>
#include <mutex>
#include <set>
#include <span>

#include "engine/cuda/core/ordering/host_faults.hpp"
#include "engine/cuda/core/ordering/page_guard.hpp"
#include "engine/cuda/core/streams/work_queue.hpp"

namespace warpgauge::cuda {

/// Any thread may call these methods.
class OrderingCheck final : private HostFaultHandler {
 public:
  /// Marks the calling thread as doing the device's work, whose accesses to protected pages are allowed.
  class DeviceWork {
   public:
    explicit DeviceWork(bool is_device = true);
    DeviceWork(const DeviceWork&) = delete;
    DeviceWork& operator=(const DeviceWork&) = delete;
    ~DeviceWork();

   private:
    bool was_device_;
  };

  /// Without `finds_races`, it only reports host code that dereferences device memory.
  OrderingCheck(engine::DeviceMemory& memory, WorkQueue& queue, bool finds_races);
  virtual ~OrderingCheck() = default;

  [[nodiscard]] bool finds_races() const { return finds_races_; }
  /// Whether the host must stand still while submitted work runs, so that its next access meets the protection.
  [[nodiscard]] bool watches_host() const { return finds_races_ && memory_.has_host_visible_memory(); }

  Timeline new_timeline() { return next_timeline_++; }
  /// The timeline of a graph's further branch. Later graphs of the same timeline use it again.
  Timeline branch_timeline(Timeline parent, std::uint32_t index);

  void begin_operation(Position& position);
  /// Reports the races of the running operation's accesses, and remembers them. A kernel that has read another
  /// operation's signal advances its `position` past that operation.
  void check(Position& position, Work work, std::span<const engine::BufferAccess> accesses);
  void end_operation();
  /// Whether work in another stream or branch has used the allocation.
  bool is_contended(const engine::AllocationInfo& allocation, const Position& position);

  void note_host_wait(const VectorClock& clock, std::uint64_t last_submission);
  /// Whether the host has waited for this operation of a timeline. Without `finds_races`, every one counts as awaited.
  bool host_has_waited_for(Timeline timeline, std::uint64_t number);
  void forget(const engine::AllocationInfo& allocation);
  void forget_everything();

 private:
  struct Range {
    engine::AllocationInfo allocation;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };
  /// Bytes that the host must leave alone until it has waited for an operation.
  struct Pending {
    Range range;
    Use use;
    std::uint64_t number;
  };

  Action fault(const HostFault& fault) override;
  void stepped() override;
  Action judge_host_access(const engine::AllocationInfo& allocation, const HostFault& fault);
  void open_for_a_while(const Range& range);
  void update_pages(const Range& range);
  void restore_opened_pages();
  void note_wait_locked(const VectorClock& clock, std::uint64_t last_submission);
  void report_race(const engine::AllocationInfo& allocation, std::uint64_t offset, const Accessor& earlier,
                   const Accessor& later, bool lacks_grid_wait);
  void acquire_signals(Position& position, const engine::BufferAccess& access);
  void remember(const Position& position, const engine::BufferAccess& access,
                const std::shared_ptr<const Accessor>& accessor);

  engine::DeviceMemory& memory_;
  WorkQueue& queue_;
  const bool finds_races_;
  const pid_t process_ = getpid();
  std::atomic<Timeline> next_timeline_ = 1;
  std::mutex mutex_;
  std::uint64_t operations_ = 0;
  std::map<std::pair<Timeline, std::uint32_t>, Timeline> branches_;
  StreamOrder order_;
  std::unordered_map<std::uint64_t, AccessHistory> histories_;  ///< Keyed by the allocation's serial number.
  std::set<std::pair<CallSite, CallSite>> racing_calls_;        ///< The pairs that have been reported as errors.
  PageGuard guard_;
  std::unordered_map<Timeline, std::deque<Pending>> pending_;
  std::vector<Range> opened_;
  std::uint64_t steps_ = 0;
  std::uint64_t protections_added_ = 0;
};

}  // namespace warpgauge::cuda
