#pragma once

#include <span>
#include <vector>

#include "engine/memory/address_space.hpp"
#include "engine/memory/request.hpp"
#include "engine/run/frame.hpp"

namespace warpgauge::engine {

class Block;
class Worker;
struct Grid;
struct AccessPattern;
struct ClusterRaceLogs;

/// Lanes of one warp that are at the same op of the same call, and so execute together. A converged warp is one group.
struct LaneGroup {
  enum class State : u8 { ready, asleep, at_barrier, at_collective, at_mbarrier, at_cluster_barrier, at_wgmma };

  LaneMask lanes = 0;
  State state = State::ready;
  u8 barrier = 0;
  const Op* op = nullptr;
  Frame* frame = nullptr;

  /// Ends the wait at `op`.
  void resume_after_op() {
    state = State::ready;
    ++op;
  }
};

/// The kinds of asynchronous operation that a thread commits in groups, and waits for by group. Each kind is counted
/// separately.
enum class AsyncGroup : u8 { copy, bulk, wgmma };

/// A wait for an mbarrier that has failed, or that has not yet returned.
struct PendingWait {
  const Op* op = nullptr;
  LaneMask lanes = 0;
  Address mbarrier = 0;
};

/// One request of a cp.async whose source has been read, but whose destination has not yet been written.
struct PendingCopy {
  const Op* op;
  u64 id;           ///< See event::AsyncCopyStart.
  Request request;  ///< Its lanes are those that are still pending, and its offsets are the next member.
  Lanes<s32> offsets;
  Lanes<u32> groups;
  ValueDigests digests;
  Lanes<std::array<std::byte, 16>> bytes;
};

/// The interpreter of one warp.
///
/// Each op's handler executes that op for all active lanes and returns the next op, so straight-line code is a loop of
/// indirect calls. A divergent branch splits the lanes into LaneGroups, and one group runs at a time: the one in the
/// deepest call, and among those the one at the earliest op. The decoder lays code out so that it jumps backward only
/// to repeat a loop. The groups therefore reconverge as early as they can, with no reconvergence stack.
///
/// Since Volta, a lane may spin on a lock that another lane of its warp holds. So a group that keeps reading the same
/// values from memory is put to sleep, and the other groups run. A warp also gives up the host thread after a fixed
/// number of backward jumps, which is its time slice.
class Warp {
 public:
  Warp(Block& owner, u32 index_in_block);

  // Operands.

  template <class T>
  [[nodiscard]] T& at(Slot slot) const {
    return *reinterpret_cast<T*>(banks_[static_cast<u8>(slot.bank())] + slot.bits());
  }
  [[nodiscard]] Lanes<u32>& words(Slot slot) const { return at<Lanes<u32>>(slot); }
  [[nodiscard]] Lanes<u64>& double_words(Slot slot) const { return at<Lanes<u64>>(slot); }
  [[nodiscard]] LaneMask& predicate(Slot slot) const { return at<LaneMask>(slot); }
  /// Only the active lanes' bits change.
  void set_predicate(Slot slot, LaneMask values) const {
    predicate(slot) = (predicate(slot) & ~active) | (values & active);
  }
  /// Reads one lane of an operand of any width.
  [[nodiscard]] u64 get(const Operand& operand, unsigned lane) const;
  void set(const Operand& operand, unsigned lane, u64 value) const;

  // A handler returns the result of one of these.

  /// Returns the next op. If an observer has just started to trace the warp, it leaves the untraced loop instead.
  const Op* next_op(const Op* op) {
    if (!starts_tracing_) [[likely]] {
      return op + 1;
    }
    resume_at_ = op + 1;
    return nullptr;
  }
  const Op* go_to(const Op* from, const Op* target) {
    if (reinterpret_cast<std::uintptr_t>(target) >= reconvergence_point_) return suspend(target);
    if (target <= from && --jumps_left_ == 0) [[unlikely]] {
      return handle_end_of_slice(*from, target);
    }
    return target;
  }
  /// Sends `lanes`, which are some but not all of the active ones, to `target`, and the rest to `other`.
  const Op* diverge(const Op* from, LaneMask lanes, const Op* target, const Op* other);
  /// Suspends the active lanes. They will continue at `op`.
  const Op* suspend(const Op* op, LaneGroup::State state = LaneGroup::State::ready, u8 barrier = 0) {
    push_lane_group(active, op, state, barrier);
    return nullptr;
  }
  /// Puts the active lanes to sleep, to execute `op` again when other warps may have freed what it needs.
  const Op* retry_later(const Op& op) { return suspend(&op, LaneGroup::State::asleep); }
  const Op* exit();

  /// Counts one execution of the straight-line run of instructions that ends at `op`.
  SiteCounts& count_run(const Op& op) const {
    SiteCounts& site = counts[op.site];
    ++site.executions;
    site.amount += lane_count(active);
    return site;
  }

  /// Records a read that may be part of a spin-wait. `fingerprint` is a hash of the addresses and the values that were
  /// read.
  void note_poll(u64 fingerprint, bool is_global);
  /// Charges a call to the time slice, so that endless recursion is stopped as an endless loop is.
  void note_call(const Op& op);
  void note_store(const Op& op) { last_store = {&op, active}; }
  /// Makes the warp emit every event, from its next op until its block ends. An observer may call this while it handles
  /// BlockStart, FunctionEntry, Load, Atomic or CollectiveResult. After other events it takes effect only later.
  void begin_tracing();
  [[nodiscard]] bool is_traced() const { return is_traced_; }
  /// Whether each load, store and atomic emits its event, even for a region that is not watched.
  [[nodiscard]] bool reports_every_access() const { return reports_every_access_; }
  void report_every_access() { reports_every_access_ = true; }

  /// Returns the op whose source line a finding about `op` should name. Inside a toolkit function, that is the user's
  /// call of it.
  [[nodiscard]] const Op& user_op(const Op& op) const {
    return op.info->in_toolkit && frame->user_call != nullptr ? *frame->user_call : op;
  }
  [[nodiscard]] u32 thread(unsigned lane) const { return index * warp_size + lane; }
  [[nodiscard]] const Grid& grid() const;

  // Scheduling.

  void start(LaneMask lanes);
  void attach_to(Worker& current_worker);
  /// Runs until no lane group is ready, or the time slice is over. Returns false if no lane could run.
  bool run();
  [[nodiscard]] bool has_sleeping_lanes() const;
  /// Starts the kernel with all live lanes active, and returns its first op.
  const Op* enter_kernel();
  /// The backward jump that uses up the last of these ends the time slice.
  [[nodiscard]] u32 backward_jumps_left() const { return jumps_left_; }
  void charge_backward_jumps(u32 jumps) { jumps_left_ -= jumps; }
  void end_slice() { slice_over_ = true; }
  /// Makes operands refer to this call's registers.
  void enter(Frame* callee) {
    frame = callee;
    set_bank(OperandBank::frame, callee->rows);
  }

 private:
  void set_bank(OperandBank bank, const RegisterRow* rows) {
    banks_[static_cast<u8>(bank)] = reinterpret_cast<std::uintptr_t>(rows) - static_cast<u8>(bank);
  }

  std::array<std::uintptr_t, operand_bank_count> banks_{};

 public:
  LaneMask active = 0;  ///< The lanes that the current op runs for.
  LaneMask live = 0;    ///< The lanes that have not exited.
  SiteCounts* counts = nullptr;
  AccessPattern* patterns = nullptr;
  u32 block_serial = 0;  ///< A copy of Block::serial.
  // These find the block's own shared variables quickly. See SharedLayout::slices().
  std::span<const Region* const> shared_slices;
  u32 shared_origin = 0;
  u32 shared_slice_bits = 0;
  ClusterRaceLogs* race_logs = nullptr;  ///< The race check sets this. It is null if no region has `can_race` set.
  Frame* frame = nullptr;
  Frame* kernel_frame = nullptr;  ///< Set if the warp has a frame of its own for the kernel.
  Worker* worker = nullptr;
  Block& block;
  const u32 index;
  const u32 index_in_cluster;

  std::vector<LaneGroup> lane_groups;  ///< Every group except the one that is running.
  struct {
    const Op* op = nullptr;
    LaneMask lanes = 0;
  } last_store;  ///< The warp's latest store since its last barrier.
  /// The cp.async copies that the warp has started and that some lane has not yet waited for.
  std::vector<PendingCopy> pending_copies;
  PendingWait pending_wait;

  /// For each lane, the number of the group that its next asynchronous operation joins.
  [[nodiscard]] Lanes<u32>& open_groups(AsyncGroup kind) { return open_groups_[static_cast<u8>(kind)]; }
  void commit_group(AsyncGroup kind) {
    for (const unsigned lane : EachLane(active)) ++open_groups(kind)[lane];
  }
  /// Whether a wait that leaves the newest `groups_left` committed groups pending completes this group. With -1, the
  /// wait also completes the group that is still open.
  [[nodiscard]] bool has_waited_for(AsyncGroup kind, unsigned lane, u32 group, s64 groups_left) {
    return s64{open_groups(kind)[lane] - group} > groups_left;
  }
  /// Returns the active lanes for which such a wait completes their own entry of `groups`.
  [[nodiscard]] LaneMask lanes_done_with(AsyncGroup kind, const Lanes<u32>& groups, s64 groups_left) {
    const Lanes<u32>& open = open_groups(kind);
    u32 unevenness = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) unevenness |= (open[lane] - groups[lane]) ^ (open[0] - groups[0]);
    if (unevenness == 0) return has_waited_for(kind, 0, groups[0], groups_left) ? active : 0;
    LaneMask done = 0;
    for (const unsigned lane : EachLane(active))
      done |= has_waited_for(kind, lane, groups[lane], groups_left) ? lane_bit(lane) : 0;
    return done;
  }

 private:
  // The group is filled in place, because copying a struct that was just written field by field defeats store
  // forwarding.
  void push_lane_group(LaneMask lanes, const Op* op, LaneGroup::State state, u8 barrier) {
    may_have_sleepers_ |= state == LaneGroup::State::asleep;
    LaneGroup& group = lane_groups.emplace_back();
    group.lanes = lanes;
    group.state = state;
    group.barrier = barrier;
    group.op = op;
    group.frame = frame;
  }
  const Op* pick_lane_group();
  const Op* pick_among_several();
  void wake_sleepers();
  void execute(const Op* op);
  void execute_traced(const Op* op);
  const Op* handle_end_of_slice(const Op& from, const Op* target);

  std::uintptr_t reconvergence_point_ = 0;  ///< The earliest op that another ready lane group of this call is at.
  u32 jumps_left_ = 0;                      ///< Backward jumps left in the time slice.
  bool is_traced_ = false;
  bool reports_every_access_ = false;
  bool starts_tracing_ = false;
  bool slice_over_ = false;
  bool may_have_sleepers_ = false;
  const Op* resume_at_ = nullptr;

  std::array<Lanes<u32>, 3> open_groups_{};
  std::array<u64, 8> recent_polls_{};
  u32 novel_polls_ = 0;
  u32 repeated_polls_ = 0;
  u32 slices_ = 0;
  bool polled_ = false;
  bool polled_global_ = false;
};

/// Makes a Handler of a function that does not suspend its lanes.
template <void (*body)(Warp&, const Op&)>
const Op* step(Warp& warp, const Op* op) {
  body(warp, *op);
  return warp.next_op(op);
}

}  // namespace warpgauge::engine
