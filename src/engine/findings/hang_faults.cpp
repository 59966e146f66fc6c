#include "engine/findings/hang_faults.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/findings/buffer_names.hpp"
#include "engine/run/cluster.hpp"

namespace warpgauge::engine {
namespace {

/// What threads wait for, from the least likely cause of a deadlock to the most likely.
enum class Cause : u8 { barrier, arrivals, spin, resource, warpgroup, bytes };

/// Consecutive warps of one block that wait for the same thing at the same line.
struct Waiters {
  const Block* block = nullptr;
  ThreadAt at;
  u32 last_warp = 0;
  Cause cause = Cause::barrier;
  std::string awaited;  ///< Continues "waits here", and may be empty.
  Address mbarrier = 0;
};

std::string counted(s64 count, const char* noun) { return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s"); }

void describe_mbarrier_wait(Waiters& waiters) {
  const MbarrierState state = waiters.block->mbarriers.state_of(waiters.mbarrier);
  const Buffer buffer = buffer_near(waiters.block->grid, waiters.mbarrier);
  std::string expected = state.pending != 0 ? counted(state.pending, "arrival") : "";
  if (state.transactions > 0) expected += (expected.empty() ? "" : " and ") + counted(state.transactions, "byte");
  waiters.cause = state.pending == 0 ? Cause::bytes : Cause::arrivals;
  waiters.awaited = fmt::format(" for the mbarrier at byte {} of {}, whose phase of parity {} still expects {}",
                                waiters.mbarrier - buffer.base, buffer.description, state.phase % 2, expected);
}

const char* awaited_resource(const ptx::Instruction* instruction) {
  if (instruction == nullptr) return "";
  if (instruction->opcode == "setmaxnreg") return " for registers that no other warp gives up";
  return instruction->has("alloc") ? " for tensor memory that its own block holds" : "";
}

Waiters waiters_of(const Warp& warp, const LaneGroup& group) {
  using State = LaneGroup::State;
  const Block& block = warp.block;
  const bool in_header = group.op->info->in_toolkit && group.frame->user_call != nullptr;
  Waiters waiters{
      &block, {in_header ? group.frame->user_call : group.op, warp.thread(first_lane(group.lanes))}, warp.index};
  if (group.state == State::at_barrier) {
    waiters.awaited = fmt::format(" at barrier {}, which still expects {}", group.barrier,
                                  counted(block.barriers.missing_warps(group.barrier), "warp"));
  } else if (group.state == State::at_cluster_barrier) {
    waiters.awaited =
        " at the cluster's barrier, which still expects " + counted(block.cluster.barrier.missing_threads(), "thread");
  } else if (group.state == State::at_wgmma) {
    waiters.cause = Cause::warpgroup;
    waiters.awaited = fmt::format(" for {} of its warpgroup to reach this wgmma",
                                  counted(block.warpgroups.missing_warps(warp), "warp"));
  } else if (group.state == State::at_collective) {
    waiters.awaited = " for other lanes of its warp";
  } else if ((warp.pending_wait.lanes & group.lanes) != 0) {
    waiters.at.op = warp.pending_wait.op;
    waiters.mbarrier = warp.pending_wait.mbarrier;
    describe_mbarrier_wait(waiters);
  } else {
    waiters.awaited = awaited_resource(block.grid.program.source_of(*group.op).instruction);
    waiters.cause = waiters.awaited.empty() ? Cause::spin : Cause::resource;
  }
  return waiters;
}

std::vector<Waiters> waiters_in(const Cluster& cluster) {
  std::vector<Waiters> all;
  for (const auto& block : cluster.blocks) {
    for (const Warp& warp : block->warps) {
      for (const LaneGroup& group : warp.lane_groups) {
        Waiters waiters = waiters_of(warp, group);
        const auto known = std::ranges::find_if(all, [&](const Waiters& other) {
          return other.block == block.get() && other.at.op == waiters.at.op && other.awaited == waiters.awaited &&
                 other.last_warp + 1 >= warp.index;
        });
        if (known == all.end()) {
          all.push_back(std::move(waiters));
        } else {
          known->last_warp = warp.index;
        }
      }
    }
  }
  return all;
}

std::string role_of(const Waiters& waiters) {
  const Grid& grid = waiters.block->grid;
  const u32 first = waiters.at.thread / warp_size;
  const bool is_one = first == waiters.last_warp;
  return fmt::format("{}{} {} here{}",
                     is_one ? fmt::format("warp {}", first) : fmt::format("warps {} to {}", first, waiters.last_warp),
                     grid.blocks_per_cluster > 1 ? fmt::format(" of cluster rank {}", waiters.block->rank) : "",
                     is_one ? "waits" : "wait", waiters.awaited);
}

Fault block_fault(const Block& block, ThreadAt at, FindingKind kind, std::string_view message, std::string hint) {
  std::string whole = fmt::format("{} {}", describe_thread(block.grid, block.number, at.thread), message);
  return {LaunchStatus::timeout, finding_at(block.grid, block.number, at, kind, std::move(whole), std::move(hint))};
}

// The blocks of a cluster usually wait at the same lines, so a line is shown for one block only.
void add_other_waiters(const std::vector<Waiters>& all, const Waiters* main, Finding& finding) {
  const auto first_block_at = [&](const Op* op) {
    if (main != nullptr && main->at.op == op) return main->block;
    return std::ranges::find(all, op, [](const Waiters& waiters) { return waiters.at.op; })->block;
  };
  for (const Waiters& waiters : all) {
    if (&waiters != main && waiters.block == first_block_at(waiters.at.op))
      add_related_op(waiters.block->grid, waiters.at.op, role_of(waiters), finding);
  }
  for (const Waiters& waiters : all) {
    if (&waiters == main || (waiters.block == first_block_at(waiters.at.op) && waiters.cause == Cause::arrivals))
      waiters.block->mbarriers.add_history(waiters.mbarrier, finding);
  }
}

const char* hint_for(Cause cause, bool blocks_left_unstarted) {
  switch (cause) {
    case Cause::barrier:
      return "check that every thread a barrier or a mask counts on reaches it";
    case Cause::arrivals:
      return "check the parity of each wait, the count that each mbarrier is initialized with, and that every arrival "
             "and commit is made";
    case Cause::spin:
      return blocks_left_unstarted ? "it may wait for a block that cannot start until others end; launch no more "
                                     "blocks than the GPU holds at once"
                                   : "check that each lock is released, and each flag set, on every path";
    case Cause::resource:
      return "the warps of a block together cannot have more registers than it was launched with, or more than 512 "
             "columns of tensor memory";
    case Cause::warpgroup:
      return "all 128 threads of a warpgroup, which starts at a multiple of 128, must execute the same wgmma";
    case Cause::bytes:
      break;
  }
  return "give expect_tx the total size of the copies that signal the mbarrier in this phase, and check that all of "
         "them are started";
}

}  // namespace

Fault deadlock_fault(const Cluster& cluster, bool blocks_left_unstarted) {
  const std::vector<Waiters> all = waiters_in(cluster);
  const Waiters& main = *std::ranges::max_element(all, {}, &Waiters::cause);
  const char* unit = cluster.blocks.size() > 1 ? "cluster" : "block";
  const std::string message = main.cause == Cause::spin
                                  ? "waits in this loop for a change that no running thread will make"
                                  : fmt::format("waits here{}, and no thread of its {} can go on", main.awaited, unit);
  Fault fault =
      block_fault(*main.block, main.at, FindingKind::deadlock, message, hint_for(main.cause, blocks_left_unstarted));
  add_other_waiters(all, &main, fault.finding);
  return fault;
}

Fault timeout_fault(const Block& block, ThreadAt at) {
  Fault fault = block_fault(
      block, at, FindingKind::timeout, "was still running here when the time ran out",
      "look for a loop that never ends; if the kernel is only long, use a smaller size or a longer --timeout");
  std::vector<Waiters> all = waiters_in(block.cluster);
  std::erase_if(all, [](const Waiters& waiters) { return waiters.mbarrier == 0; });
  add_other_waiters(all, nullptr, fault.finding);
  return fault;
}

}  // namespace warpgauge::engine
