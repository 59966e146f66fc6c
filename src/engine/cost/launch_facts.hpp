#pragma once

#include "engine/cost/access_profile.hpp"
#include "engine/cost/instruction_costs.hpp"
#include "engine/run/grid.hpp"
#include "model/gpu_rates.hpp"

namespace warpgauge::engine {

/// The counts of one PTX instruction, over the whole launch.
struct InstructionCounts {
  double executions = 0;
  double global_requests = 0;
  double sectors = 0;  ///< For an atomic, this is an estimate.
  double shared_requests = 0;
  double conflicts = 0;
  double async_flops = 0;
  const AccessSample* global = nullptr;  ///< These are null if no block that was followed made such an access.
  const AccessSample* shared = nullptr;
};

/// All that the parts of the cost model know about one launch.
struct LaunchFacts {
  LaunchFacts(const Grid& launch, const ProgramCosts& program_costs, const AccessProfile& access_profile,
              std::span<const SiteCounts> site_counts, RegisterUse register_use, bool is_cold);

  const Grid& grid;
  const GpuModel& gpu;
  const GpuRates rates;
  const ProgramCosts& costs;
  const AccessProfile& profile;
  const RegisterUse registers;
  const bool has_cold_cache;  ///< L2 holds none of the launch's data when it starts.
  const double blocks;
  const double shared_bytes;     ///< Per block.
  const double resident_blocks;  ///< On one SM. It is less than the limit if the grid is too small to reach that.
  std::vector<InstructionCounts> counts;  ///< Indexed like Program::sources.

  /// The part of the launch that its busiest SM runs.
  [[nodiscard]] double share_of_busiest_sm() const;
  /// The loads and stores of spilled registers that go with each instruction, on average.
  [[nodiscard]] double spill_rate() const;
};

}  // namespace warpgauge::engine
