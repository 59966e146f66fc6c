#pragma once

#include "engine/checks/agent_history.hpp"
#include "engine/checks/race_findings.hpp"

namespace warpgauge::engine {

class Cluster;

/// Reports what AsyncRaceDetector finds in one cluster. Each finding is at the line of the later access.
class AsyncFindings {
 public:
  explicit AsyncFindings(const Cluster& cluster) : cluster_(cluster) {}

  /// `waits` are waits for mbarriers that might have been meant to order the two. Any of them may be null.
  void report_race(const AgentAccess& earlier, const AgentAccess& later, Address address,
                   std::span<const Op* const> waits) const;
  void report_missing_proxy_fence(const AgentAccess& write, const AgentAccess& operation, Address address) const;
  void report_uncertain_phase(const AgentAccess& copy, Address mbarrier) const;
  void report_unordered_initialization(const AgentAccess& initialization, const AgentAccess& use,
                                       Address mbarrier) const;
  void report_unstarted_block(const AgentAccess& access, u32 rank) const;
  void report_early_exit(const AgentAccess& access, u32 rank) const;
  void report_accumulator_use(const AgentAccess& wgmma, const AgentAccess& use) const;

 private:
  /// Tells apart the findings that one line can have.
  enum class Problem : u8 { proxy_fence, phase, initialization, unstarted_block, early_exit, own_exit, accumulators };

  [[nodiscard]] RacingAccess side_of(const AgentAccess& access) const;
  [[nodiscard]] FindingSet& findings() const;
  /// Calls `describe` to complete the finding, unless the access's line already has one for this problem. The message
  /// then names the thread.
  void report_once(const AgentAccess& access, Problem problem, const std::function<void(Finding&)>& describe) const;

  const Cluster& cluster_;
};

}  // namespace warpgauge::engine
