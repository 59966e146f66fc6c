#include "engine/checks/async_findings.hpp"

#include <fmt/core.h>

#include "engine/findings/address_faults.hpp"
#include "engine/findings/buffer_names.hpp"
#include "engine/run/cluster.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

std::string describe_mbarrier(const Grid& grid, Address mbarrier) {
  const Buffer buffer = buffer_near(grid, mbarrier);
  return fmt::format("the mbarrier at byte {} of {}", mbarrier - buffer.base, buffer.description);
}

}  // namespace

RacingAccess AsyncFindings::side_of(const AgentAccess& access) const {
  const u32 warps = cluster_.grid.warps_per_block;
  const bool is_in_flight = access.tick == AgentAccess::in_flight;
  return {access.op,
          cluster_.blocks[access.warp / warps]->number,
          access.warp % warps * warp_size + first_lane(access.lanes),
          0,
          AccessTraits::of(access.kind),
          access.is_async() || is_in_flight ? access.by : Agent::thread};
}

FindingSet& AsyncFindings::findings() const { return cluster_.blocks.front()->worker->chunk_result().findings; }

void AsyncFindings::report_once(const AgentAccess& access, Problem problem,
                                const std::function<void(Finding&)>& describe) const {
  const Grid& grid = cluster_.grid;
  // A race's key has another place in that field, and no place has such a high index.
  const FindingSet::Key key{FindingKind::race, grid.program.source_of(*access.op).place,
                            (1U << 31) + static_cast<u32>(problem)};
  if (findings().repeats(key)) return;
  const RacingAccess side = side_of(access);
  Finding finding = finding_at(grid, side.block, {side.op, side.thread}, FindingKind::race, {}, {});
  describe(finding);
  finding.message = describe_thread(grid, side.block, side.thread) + " " + finding.message;
  findings().add(key, std::move(finding));
}

void AsyncFindings::report_race(const AgentAccess& earlier, const AgentAccess& later, Address address,
                                std::span<const Op* const> waits) const {
  report_async_race(cluster_.grid, side_of(earlier), side_of(later), address, waits, findings());
}

void AsyncFindings::report_missing_proxy_fence(const AgentAccess& write, const AgentAccess& operation,
                                               Address address) const {
  report_once(operation, Problem::proxy_fence, [&](Finding& finding) {
    const Grid& grid = cluster_.grid;
    const Buffer buffer = buffer_near(grid, address);
    const std::string writer = describe_thread(grid, side_of(write).thread);
    finding.message = fmt::format("starts a {} that {} {}, with no proxy fence since {} wrote it",
                                  name_of(operation.by), verb_of(operation.kind), buffer.element(address, 0), writer);
    finding.hint =
        "execute fence.proxy.async in each writing thread, between its writes and the barrier; a barrier "
        "alone does not order them with the asynchronous proxy";
    finding.buffer = buffer.name;
    add_related_op(grid, write.op, writer + " writes it here", finding);
  });
}

void AsyncFindings::report_uncertain_phase(const AgentAccess& copy, Address mbarrier) const {
  report_once(copy, Problem::phase, [&](Finding& finding) {
    finding.message = fmt::format(
        "starts a copy that signals {}, whose previous phase may still be open, so its bytes can count toward either",
        describe_mbarrier(cluster_.grid, mbarrier));
    finding.hint =
        "give expect_tx the total size of all the copies of a phase, and wait until a phase has been "
        "consumed before starting the copies of the next";
    cluster_.owner_of(mbarrier)->mbarriers.add_history(mbarrier, finding);
  });
}

void AsyncFindings::report_unordered_initialization(const AgentAccess& initialization, const AgentAccess& use,
                                                    Address mbarrier) const {
  report_once(use, Problem::initialization, [&](Finding& finding) {
    finding.message = fmt::format("uses {}, with nothing to order that after its initialization",
                                  describe_mbarrier(cluster_.grid, mbarrier));
    finding.hint = side_of(initialization).block == side_of(use).block
                       ? "call __syncthreads() after initializing the mbarriers"
                       : "synchronize the cluster after initializing the mbarriers";
    add_related_op(cluster_.grid, initialization.op, "the mbarrier is initialized here", finding);
  });
}

void AsyncFindings::report_unstarted_block(const AgentAccess& access, u32 rank) const {
  report_once(access, Problem::unstarted_block, [&](Finding& finding) {
    finding.message =
        fmt::format("{} the shared memory of cluster rank {}, which may not have started", verb_of(access.kind), rank);
    finding.hint = "synchronize the cluster before the first access to another block's shared memory";
  });
}

void AsyncFindings::report_early_exit(const AgentAccess& access, u32 rank) const {
  if (side_of(access).block != cluster_.blocks[rank]->number) {
    return report_once(access, Problem::early_exit, [&](Finding& finding) {
      finding.message = fmt::format("uses the shared memory of cluster rank {}, which may have exited", rank);
      finding.hint =
          "a block must outlive every access to its shared memory or its mbarriers; synchronize the "
          "cluster before exiting";
    });
  }
  report_once(access, Problem::own_exit, [&](Finding& finding) {
    finding.severity = Severity::warning;
    finding.message = fmt::format("starts a {} that may still be {} shared memory when its block exits",
                                  name_of(access.by), access.writes() ? "writing" : "reading");
    finding.hint = "wait for it before exiting, since another block may then be given that memory";
  });
}

void AsyncFindings::report_accumulator_use(const AgentAccess& wgmma, const AgentAccess& use) const {
  report_once(use, Problem::accumulators, [&](Finding& finding) {
    finding.severity = Severity::warning;
    finding.message = "uses the accumulators of a wgmma that it has not waited for";
    finding.hint =
        "commit the wgmma and call wgmma.wait_group first; otherwise ptxas inserts a wait, which can "
        "serialize every wgmma of the kernel";
    add_related_op(cluster_.grid, wgmma.op, "the wgmma starts here", finding);
  });
}

}  // namespace warpgauge::engine
