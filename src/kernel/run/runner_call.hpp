#pragma once

#include <map>
#include <vector>

#include "kernel/build/compiler.hpp"
#include "kernel/check/observation.hpp"
#include "kernel/settings.hpp"
#include "protocol/plan.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

/// What one process of the runner brought back.
struct RunnerOutcome {
  std::vector<std::vector<Observation>> launches;              ///< For each case, those that finished.
  std::vector<Finding> findings;                               ///< Faults, from the engine or the driver.
  std::size_t last_case = 0;                                   ///< The one that was running when it ended.
  std::vector<LaunchRecord> counted;                           ///< From the engine.
  std::map<std::size_t, protocol::Record> timings, resources;  ///< By case.
};

/// Puts a plan on the machine, with a module for each of its kernels, and returns the command that follows it.
Command stage_runner(target::Session& session, const std::vector<const BuiltModule*>& modules, protocol::Plan plan,
                     const Settings& settings, Seconds timeout);

RunnerOutcome call_runner(target::Session& session, const std::vector<const BuiltModule*>& modules,
                          const protocol::Plan& plan, const Settings& settings, Seconds timeout);

}  // namespace warpgauge::kernel
