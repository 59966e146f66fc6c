#pragma once

#include <map>
#include <vector>

#include "kernel/check/observation.hpp"
#include "kernel/settings.hpp"
#include "model/engine_report.hpp"
#include "protocol/plan.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

/// The results of one runner process.
struct RunnerOutcome {
  std::vector<std::vector<Observation>> launches;  ///< The launches that finished, for each case.
  std::vector<Finding> findings;                   ///< Faults, from the engine or the driver.
  std::size_t last_case = 0;                       ///< The case that was running when the process ended.
  std::vector<LaunchRecord> counted;               ///< From the engine.
  std::vector<std::vector<Extent>> extents;        ///< The accessed ranges of each launch, if they were measured.
  std::optional<Estimate> estimate;                ///< Of the first launch, if it was asked for.
  std::optional<SampleRecord> sample;
  std::map<std::size_t, protocol::Record> timings, resources;  ///< By case.
  std::vector<std::string> not_checked;                        ///< What the engine's checks had to leave out.
};

struct RunnerOptions {
  Seconds timeout{};
  Output output = Output::show;
  /// On the engine: gives each buffer `extent_margin_bytes` of room on both sides, and reports what was accessed.
  bool measures_extents = false;
  std::map<std::string, std::string> engine_variables;  ///< These override what the settings would give the engine.
  bool estimates = false;                               ///< On the engine: applies the cost model to the first launch.
  std::uint64_t sample_budget = 0;  ///< On the engine: if not 0, samples each launch with this many instructions.
};

inline constexpr std::uint64_t extent_margin_bytes = 256 << 20;

/// Uploads a plan and a module image for each of its kernels, and returns the command that runs the plan.
Command stage_runner(target::Session& session, const std::vector<std::string_view>& images, protocol::Plan plan,
                     const Settings& settings, const RunnerOptions& options);

RunnerOutcome call_runner(target::Session& session, const std::vector<std::string_view>& images,
                          const protocol::Plan& plan, const Settings& settings, const RunnerOptions& options);

}  // namespace warpgauge::kernel
