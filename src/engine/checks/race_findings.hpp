#pragma once

#include "engine/checks/race_log.hpp"
#include "engine/findings/findings.hpp"
#include "engine/run/events.hpp"

namespace warpgauge::engine {

struct RacingAccess {
  const Op* op = nullptr;
  u64 block = 0;
  u32 thread = 0;
  u32 size = 0;  ///< 0 for a range of any length.
  AccessTraits traits{};
  Agent agent = Agent::thread;
};

/// "bulk copy"
const char* name_of(Agent agent);

/// Reports a race at the later of its two source lines, because the missing barrier usually belongs just before that
/// line.
void report_race(const Grid& grid, RacingAccess earlier, RacingAccess later, Address address, FindingSet& findings);

/// Reports two accesses of which at least one is that of an asynchronous operation, at the later of them. `waits` are
/// waits for mbarriers that might have been meant to order the two, and any of them may be null.
void report_async_race(const Grid& grid, const RacingAccess& earlier, const RacingAccess& later, Address address,
                       std::span<const Op* const> waits, FindingSet& findings);

/// Warns that `unfenced` is ordered with `other` by a flag or a lock, but has no acquire fence before it.
void report_missing_acquire(const Grid& grid, const RacingAccess& unfenced, const RacingAccess& other, Address address,
                            FindingSet& findings);

}  // namespace warpgauge::engine
