#pragma once

// Runs all the warps of a block together, one op at a time.
//
// The engine's results are defined by a simple order: each warp in turn runs up to the next __syncthreads() or to its
// end. That stretch of the block's run is a phase. Interpreting it warp by warp pays for the dispatch, the bounds
// check and the counters of each op once per warp, and each op waits for the result of the one before. In lockstep,
// those costs are paid once per block, and the CPU overlaps the warps.
//
// Lockstep reorders the warps' accesses, so it is only a speculation that the order does not matter:
//
// 1. The registers that the phase may overwrite are saved.
// 2. The ops run. Loads read memory, but stores and counts only go into a PhaseJournal. At a branch, the lanes that are
//    furthest behind in the code go first, as within one warp. So each warp executes exactly what it would on its own.
// 3. If no load overlaps a store that it might have seen in the simple order, the journal is committed, and the race
//    check gets the phase's accesses in one event.
//
// Anything else abandons the phase: an op that has no BlockHandler, a fault, an uninitialized value, a region that a
// check watches, a divergent barrier, or the end of a time slice. The registers are then restored, and the warps run
// the phase one after another, so only that path reports anything. A phase that keeps failing is tried less and less
// often.

#include <span>
#include <unordered_map>
#include <vector>

#include "engine/run/block_lanes.hpp"
#include "engine/run/phase_journal.hpp"

namespace warpgauge::engine {

class Block;
struct Grid;

class Lockstep {
 public:
  /// Whether a launch can run in lockstep, and is large enough to repay the time that filling the caches takes.
  static bool suits(const Grid& grid);

  explicit Lockstep(Block& block);

  /// Runs phases for as long as they succeed, and returns whether any did. `warp_order` is the simple order.
  bool run(std::span<const u32> warp_order);

 private:
  /// What is known of the phases that start at one op.
  struct Phase {
    const Op* start = nullptr;
    /// These copy the registers that are live at its start, and that it may overwrite.
    std::vector<BlockOp> saves, restores;
    u32 failures = 0;  ///< It rises with each failure, and falls with each success.
    u32 attempts_to_skip = 0;
    Phase* next = nullptr;  ///< The one that followed it last.
  };
  /// Lanes that wait at an op for those that are further behind.
  struct WaitingLanes {
    const Op* op;
    BlockLanes lanes;
  };
  enum class Outcome : u8 { abandoned, at_barrier, exited };

  Phase& phase_at(const Op* start);
  [[nodiscard]] const Op* position_of(const Warp& warp) const;
  /// Takes the warps out of their lane groups, if all are converged at `start`.
  bool gather_warps(const Op* start);
  void release_warps(const Op* start);
  void end_warps();

  Outcome attempt(Phase& phase, std::span<const u32> warp_order);
  /// Runs ops for all lanes of the live warps.
  void run_everywhere(const std::vector<BlockOp>& ops);
  Outcome execute(const Op* op);
  bool run_guarded_op(const Op& op);
  /// Moves the running lanes in which a predicate, XORed with `inversion`, is true into `taken`.
  void split_off(Slot predicate, LaneMask inversion, BlockLanes& taken);
  // These return the next op, or null to abandon the phase.
  const Op* take_branch(const Op* op);
  const Op* go_to(const Op* from, const Op* target);
  const Op* resume_earliest_lanes();
  BlockLanes& waiting_at(const Op* op);
  void count_run(const Op& op, u32 divergent_warps = 0);
  void pass_barrier(std::span<const u32> warp_order);

  PhaseJournal journal_;
  Block& block_;
  Warp* const warps_;
  /// The warps' frames for the kernel, one after another. Each is followed by room for saving its registers.
  std::vector<RegisterRow> frame_rows_;
  u32 saving_distance_;  ///< From a register to its saved copy, in bytes.
  std::unordered_map<const Op*, Phase> phases_;
  Phase* first_phase_ = nullptr;  ///< The one at the kernel's entry.
  u64 run_number_;                ///< The Grid::run_number for which the journal's caches are valid.

  // The state of the running phase.
  WarpMask unentered_ = 0;  ///< These have not yet called Warp::enter_kernel().
  BlockLanes live_;
  RunningWarps running_;
  std::array<WaitingLanes, 16> waiting_;  ///< Sorted by falling op.
  u32 waiting_count_ = 0;
  bool has_jumped_back_ = false;
  std::array<u32, warp_size> backward_jumps_{};
  const Op* barrier_ = nullptr;
};

}  // namespace warpgauge::engine
