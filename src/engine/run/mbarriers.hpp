#pragma once

#include <string>
#include <unordered_map>

#include "engine/run/events.hpp"
#include "model/finding.hpp"

namespace warpgauge::engine {

/// The 64-bit mbarrier object in shared memory. An arrival returns a copy of it as its token.
struct MbarrierState {
  u64 pending : 20;
  u64 expected : 20;      ///< 0 if it is not initialized.
  s64 transactions : 21;  ///< The bytes that are expected, less those that have been delivered.
  u64 phase : 3;
};

/// One use of an mbarrier by some lanes of a warp. Constructing it checks the address, and announces the use.
class Mbarrier {
 public:
  Mbarrier(Warp& warp, const Op& op, LaneMask lanes, Address address, mbarrier::Action action);

  [[nodiscard]] MbarrierState state() const;
  /// A count of 0 invalidates it.
  void initialize(u32 count);
  /// Publishes the lanes' earlier accesses to the threads that wait for the current phase. Call it before arrive().
  void release(ReleaseKind kind);
  /// Returns the token.
  u64 arrive(u32 count, bool drops = false);
  void expect_bytes(u32 bytes);
  void complete_bytes(u32 bytes);

 private:
  void update(MbarrierState state);
  [[noreturn]] void fail(FindingKind kind, std::string_view message, std::string hint) const;

  Warp& warp_;
  const Op& op_;
  LaneMask lanes_;
  MemorySpan object_;
  Block& owner_;
};

/// What a block knows of its mbarriers beyond their bits: who waits for them, and which lines have used them.
///
/// mbarrier.try_wait may suspend a thread for a time that the system chooses. Here it suspends the thread until the
/// phase completes, so a waiting warp costs nothing. It times out only when other threads spin or none can run.
class Mbarriers {
 public:
  /// The ops that last did these things to one mbarrier.
  struct History {
    const Op* initialized = nullptr;
    const Op* expected_bytes = nullptr;
    const Op* delivered_bytes = nullptr;
  };

  explicit Mbarriers(Block& block) : block_(block) {}

  void reset() {
    histories_.clear();
    waiting_warps_ = 0;
  }
  History& history_of(Address mbarrier) { return histories_[mbarrier]; }
  /// Adds the lines that set up an mbarrier's current phase to a finding.
  void add_history(Address mbarrier, Finding& finding) const;
  [[nodiscard]] MbarrierState state_of(Address mbarrier) const;

  [[nodiscard]] bool is_suspended(const Warp& warp) const { return has_lane(waiting_warps_, warp.index); }
  /// Suspends the active lanes at a try_wait, which Warp::pending_wait describes. Its result is the op's operand 2.
  const Op* suspend(Warp& warp, const Op& op);
  /// Ends the waits for an mbarrier whose phase has just completed.
  void wake(Address mbarrier);
  /// Makes every suspended wait fail, and returns whether there was one.
  bool time_out_waits();

 private:
  void end_wait(Warp& warp, bool succeeded);

  Block& block_;
  std::unordered_map<Address, History> histories_;
  u32 waiting_warps_ = 0;
};

}  // namespace warpgauge::engine
