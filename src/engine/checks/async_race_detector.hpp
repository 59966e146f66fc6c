#pragma once

// Finds the races of bulk copies, wgmma and tcgen05, in the shared and tensor memory of one cluster.
//
// Each kind of asynchronous work is an agent with its own entry in the vector clocks of cluster_clocks.hpp:
//
//   The copies that signal one mbarrier    Its tick is the phase. Waiting for the phase completes them.
//   A thread's copies to global memory     Its tick is the group.
//   A warpgroup's wgmma                    Its tick is the group.
//   A warp's tcgen05.mma and tcgen05.cp    Its tick counts them. A commit passes that on through an mbarrier.
//   A warp's tcgen05.ld, or its .st        Its tick counts them.
//
// So the completion of an operation travels through barriers like any other knowledge, and an access races with an
// operation unless its thread's clock covers that operation. That holds however the engine happened to schedule them.
// Races between two ordinary accesses are left to RaceDetector, which uses the same clocks.

#include <map>
#include <unordered_map>

#include "engine/checks/agent_history.hpp"
#include "engine/checks/async_findings.hpp"
#include "engine/checks/cluster_clocks.hpp"

namespace warpgauge::engine {

class AsyncRaceDetector {
 public:
  explicit AsyncRaceDetector(Cluster& cluster);

  /// Call this when the cluster starts.
  void reset();
  [[nodiscard]] ClusterClocks& clocks() { return clocks_; }

  /// An ordinary access to shared memory, or the start or the end of a cp.async.
  void access(const Warp& warp, const Op& op, const MemoryAccess& access, const Request& request, Agent by,
              bool is_in_flight);
  void on(const event::BulkAccess& access);
  void on(const event::TensorAccess& access);
  void on(const event::MbarrierOperation& operation);

  void on(const event::BarrierRelease& release);
  void on(const event::BarrierComplete& completion);
  void on(const event::BarrierAcquire& acquire);
  void on(const event::AsyncWait& wait);
  void on(const event::TensorWait& wait);
  void on(const event::WarpgroupProduct& product);
  void on(const event::AccumulatorUse& use);
  void on(const event::BlockEnd& end);

 private:
  static constexpr u32 no_agent = ~u32{0};

  struct Barrier {
    AgentClock pending;
    AgentClock completed;
    u32 agent = no_agent;  ///< That of the copies that signal it.
    u32 phases = 0;
    u32 last_phase_with_copies = 0;  ///< Counted from 1.
    AgentAccess initialization;
    std::vector<const Op*> last_waits;  ///< Indexed by warp.
  };
  struct WarpAgents {
    Lanes<u32> bulk_groups;
    LaneMask lanes_with_bulk_groups = 0;
    u32 wgmma = no_agent;                                     ///< Only the first warp of a warpgroup has it.
    std::array<u32, 3> tensor{no_agent, no_agent, no_agent};  ///< From Agent::tensor_core on.
    std::array<u32, 3> tensor_operations{};
    u32 stores_before_last_load = 0;
    std::map<s64, AgentAccess> accumulators;  ///< The last wgmma for each set of them.
    const Op* last_wait = nullptr;
  };

  /// Returns `agent`, after numbering it if it has no number yet.
  u32 numbered(u32& agent, Address mbarrier = 0);
  u32& wgmma_agent(const Warp& warp);
  AgentAccess thread_access(const Warp& warp, const Op& op, LaneMask lanes, AccessKind kind) const;
  AgentAccess agent_access(Warp& warp, const Op& op, LaneMask lanes, AccessKind kind, Agent by, Address mbarrier);

  void begin(const AgentAccess& access, u32 issuing_warps = 1);
  /// The spans are all in one region.
  void record_shared(std::span<const MemorySpan> spans);
  [[nodiscard]] bool is_ordered(const AgentAccess& earlier, u32 warp) const;
  /// Reports a race with the current access, and returns whether that takes the earlier one's place.
  bool compare(const AgentAccess& earlier, Address address, bool is_newest);
  [[nodiscard]] std::array<const Op*, 3> waits_near(const AgentAccess& earlier) const;
  /// Notes an access to a block that may not have started, or that may exit too soon.
  void note_use_of_block(const AgentAccess& access, u32 rank, bool checks_start);
  void check_phase(const event::BulkAccess& access);

  Cluster& cluster_;
  const AsyncFindings findings_;
  const u32 warps_per_block_;
  const unsigned cell_bits_;
  const std::size_t shared_cells_;  ///< Per block. Its cells of tensor memory follow them.
  ClusterClocks clocks_;
  AgentHistory history_;
  std::unordered_map<Address, Barrier> barriers_;
  std::vector<WarpAgents> warps_;
  std::vector<Address> mbarrier_of_agent_;  ///< It has an entry for every agent.
  /// For each block and agent, the last access to the block that the block must wait for before it exits.
  std::vector<std::vector<AgentAccess>> users_;

  AgentAccess current_;
  u32 issuing_warps_ = 1;  ///< The current access is made by this many warps, from its own on.
  bool has_raced_ = false;
};

}  // namespace warpgauge::engine
