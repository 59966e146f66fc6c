// The synchronization check finds barriers that only part of a block reaches, and warp collectives whose masks do not
// match the lanes that call them. A GPU often runs such code without complaint, with undefined results.

#include <fmt/core.h>

#include "engine/checks/builtin_checks.hpp"
#include "engine/findings/findings.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

// Whether control can get from one op to another without repeating a loop.
bool leads_forward_to(const Function& function, const Op* from, const Op* to) {
  const std::less<const Op*> before;
  const bool both_here = !before(from, function.ops.data()) && before(to, function.ops.data() + function.ops.size());
  if (!both_here || !before(from, to)) return false;
  std::vector<bool> reached(to - from + 1);
  reached[0] = true;
  for (std::ptrdiff_t i = 0; i < to - from; ++i) {
    const Op& op = from[i];
    if (!reached[i] || op.info->ends_path) continue;
    for (const s32 distance :
         op.taken == 0 && op.not_taken == 0 ? std::array{1, 1} : std::array{op.taken, op.not_taken}) {
      if (distance > 0 && i + distance <= to - from) reached[i + distance] = true;
    }
  }
  return reached.back();
}

void report_different_barriers(const Block& block, ThreadAt first, ThreadAt second) {
  report_once(block, first, FindingKind::barrier_divergence, [&](Finding& finding, const std::string& who) {
    const std::string other = describe_thread(block.grid, second.thread);
    finding.message = fmt::format("{} waits at this barrier while {} waits at a different one", who, other);
    finding.hint = "all threads of a block must reach the same __syncthreads(); move it out of the branch";
    finding.related.push_back({other + " waits here", block.grid.program.place_of(*second.op)});
  });
}

void report_skipped_barrier(const Block& block, ThreadAt waiting, ThreadAt skipping) {
  report_once(block, waiting, FindingKind::barrier_divergence, [&](Finding& finding, const std::string& who) {
    const std::string other = describe_thread(block.grid, skipping.thread);
    finding.message = fmt::format("{} waits at this barrier, but {} goes past it", who, other);
    finding.hint =
        "all threads of a block must reach each __syncthreads(); move it out of the branch, or give the loop the same "
        "bounds for all";
    finding.related.push_back({other + " goes on here", block.grid.program.place_of(*skipping.op)});
  });
}

void report_lane_outside_mask(const Warp& warp, const Op& op, unsigned lane, LaneMask mask) {
  const ThreadAt at{&warp.user_op(op), warp.thread(lane)};
  report_once(warp.block, at, FindingKind::barrier_divergence, [&](Finding& finding, const std::string& who) {
    finding.message =
        fmt::format("{} calls a warp function with mask {:#010x}, which leaves out its own lane {}", who, mask, lane);
    finding.hint = "the mask must name exactly the lanes that make the call";
  });
}

class SyncObserver {
 public:
  static constexpr bool on_demand = true;

  void on(const event::BlockStart& /*start*/) { last_store_before_exit_ = {}; }

  void on(const event::BarrierArrival& arrival) {
    const Warp& warp = arrival.warp;
    const Op* op = arrival.threads == 0 ? &arrival.op : nullptr;
    const ThreadAt at{&warp.user_op(arrival.op), warp.thread(first_lane(warp.active))};
    FirstArrival& first = first_arrivals_[arrival.barrier];
    if (arrival.is_first) {
      first = {op, at};
    } else if (op != nullptr && first.op != nullptr && op != first.op && op->detail<BarrierUse>().aligned &&
               first.op->detail<BarrierUse>().aligned) {
      report_different_barriers(warp.block, first.at, at);
    }
  }

  void on(const event::ThreadExit& exit) {
    const Warp& warp = exit.warp;
    const LaneMask lanes = warp.last_store.lanes & warp.active;
    if (lanes != 0 && std::less<const Op*>()(last_store_before_exit_.op, warp.last_store.op))
      last_store_before_exit_ = {warp.last_store.op, warp.thread(first_lane(lanes))};
  }

  /// A thread may return early, since the others need not wait for a thread that has nothing left to do. It has skipped
  /// the barrier only if it ran code that comes after the barrier, and its last store is the evidence for that.
  void on(const event::BlockBarrier& barrier) {
    const ThreadAt store = std::exchange(last_store_before_exit_, {});
    const FirstArrival& first = first_arrivals_[barrier.barrier];
    if (store.op == nullptr || first.op == nullptr) return;
    for (const Function& function : barrier.block.grid.program.functions) {
      if (leads_forward_to(function, first.op, store.op) || leads_forward_to(function, first.at.op, store.op))
        return report_skipped_barrier(barrier.block, first.at, store);
    }
  }

  static void on(const event::CollectiveArrival& arrival) {
    const Lanes<u32>& masks = arrival.warp.words(arrival.op.slots[0]);
    for (const unsigned lane : EachLane(arrival.warp.active)) {
      if (!has_lane(masks[lane], lane)) report_lane_outside_mask(arrival.warp, arrival.op, lane, masks[lane]);
    }
  }

  static void on(const event::MissingLanes& wait) {
    const ThreadAt at{&wait.warp.user_op(wait.op), wait.warp.thread(wait.lane)};
    report_once(wait.warp.block, at, FindingKind::barrier_divergence, [&](Finding& finding, const std::string& who) {
      finding.message =
          fmt::format("{} calls a warp function with mask {:#010x}, but lanes {:#010x} never make that call", who,
                      wait.mask, wait.missing);
      finding.hint = "take the mask with __ballot_sync before the branch, or make the call outside the branch";
    });
  }

 private:
  struct FirstArrival {
    const Op* op = nullptr;  ///< Null if the instruction gives a thread count, and so may differ between warps.
    ThreadAt at;
  };

  std::array<FirstArrival, Barriers::count> first_arrivals_;
  /// Among the threads that have exited since the last barrier, the store that comes latest in the code.
  ThreadAt last_store_before_exit_;
};

class SyncCheck final : public Check {
 public:
  void observe(Block& block) override {
    const SyncObserver& observer = block.observers.add<SyncObserver>();
    if (!block.grid.program.has_block_barriers) block.observers.unsubscribe<event::ThreadExit>(&observer);
  }
};

}  // namespace

std::unique_ptr<Check> make_sync_check() { return std::make_unique<SyncCheck>(); }

}  // namespace warpgauge::engine
