#pragma once

#include <optional>
#include <vector>

#include "kernel/build/compiler.hpp"
#include "kernel/check/observation.hpp"
#include "kernel/settings.hpp"
#include "protocol/plan.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

/// What one process of the runner brought back.
struct RunnerOutcome {
  std::vector<std::vector<Observation>> launches;  ///< For each case, those that finished.
  std::vector<Finding> findings;                   ///< Faults, from the engine or the driver.
  std::size_t last_case = 0;                       ///< The one that was running when it ended.
  std::vector<LaunchRecord> counted;               ///< From the engine.
  std::optional<protocol::Record> timing, resources;
};

RunnerOutcome call_runner(target::Session& session, const BuiltModule& module, protocol::Plan plan,
                          const Settings& settings, Seconds timeout);

}  // namespace warpgauge::kernel
