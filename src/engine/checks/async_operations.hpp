#pragma once

#include <vector>

#include "engine/checks/race_findings.hpp"
#include "engine/run/events.hpp"

namespace warpgauge::engine {

/// The cp.async copies of one block that are in flight.
///
/// A copy is an agent of its own. Nothing orders it with any thread, not even a barrier or the
/// program order of the thread that started it, until the wait that completes it. So any conflicting access in between
/// is a race. The RaceDetector sees the operation only at its start and at its end, as accesses by that thread.
///
/// Each lane has copies and groups of its own, which are too many for the vector clocks of AsyncRaceDetector. For
/// speed, each word of shared memory has a count of the operations that use it, and the list is searched only where
/// that count shows a conflict.
class AsyncOperations {
 public:
  explicit AsyncOperations(Block& block) : block_(block) {}

  [[nodiscard]] bool any_in_flight() const { return in_flight_ != 0; }
  void clear();

  void start(const event::AsyncAccess& copy);
  void tie_to_mbarrier(const event::AsyncArrival& arrival);
  void complete_groups(const event::AsyncWait& wait);
  void complete_mbarrier(Address mbarrier);

  /// Reports the races of one request, of `bytes` per lane. Returns the lanes that only repeat a value that an
  /// operation is writing, which is harmless.
  LaneMask check(const Warp& warp, const Op& op, AccessKind kind, const Request& request, u32 bytes,
                 const ValueDigests* digests);

 private:
  struct Operation {
    const Op* op;
    const Region* region;
    Address origin;
    Lanes<s32> offsets;
    u32 bytes;
    AccessKind kind;
    Lanes<u32> groups;
    std::optional<ValueDigests> digests;
    Address mbarrier;
    LaneMask lanes;  ///< Those whose part is still in flight.

    [[nodiscard]] Address address(unsigned lane) const { return origin + static_cast<s64>(offsets[lane]); }
  };
  struct Users {
    u16 readers = 0;
    u16 writers = 0;
  };

  Users* users_at(const Region& region, Address address);
  void count(const Operation& operation, LaneMask lanes, int change);
  /// Completes the lanes that `lanes_of` returns for each of the operations.
  template <class LanesOf>
  void complete(std::vector<Operation>& operations, const LanesOf& lanes_of);
  bool check_lane(const RacingAccess& access, Address address, const u16* digest);

  Block& block_;
  std::vector<std::vector<Operation>> by_warp_;
  std::vector<Users> shared_words_;
  u32 in_flight_ = 0;
  bool reads_global_memory_ = false;
};

}  // namespace warpgauge::engine
