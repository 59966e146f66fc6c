#include "engine/cost/launch_facts.hpp"

#include <algorithm>
#include <cmath>

namespace warpgauge::engine {
namespace {

double resident_blocks_of(const Grid& grid, u32 registers, double shared_bytes) {
  const GpuModel& gpu = grid.options.gpu;
  const u32 limit = gpu.resident_blocks(grid.threads_per_block, registers, static_cast<u64>(shared_bytes));
  const double available = std::ceil(static_cast<double>(grid.config.grid.volume()) / gpu.multiprocessors);
  return std::clamp<double>(limit, 1, available);
}

void add_site_counts(const CounterSite& site, const SiteCounts& counted, std::vector<InstructionCounts>& counts) {
  using enum CounterSite::Kind;
  const auto executions = static_cast<double>(counted.executions), cost = static_cast<double>(counted.cost);
  InstructionCounts& own = counts[site.first];
  if (site.kind == run || site.kind == branch) {
    for (u32 i = site.first; i < site.end; ++i) counts[i].executions += executions;
  } else if (site.kind == shared_load || site.kind == shared_store) {
    own.shared_requests += executions;
    own.conflicts += cost;
  } else if (site.kind == async_matrix) {
    own.async_flops += static_cast<double>(counted.amount);
  } else if (site.kind == atomic && own.global == nullptr && own.shared != nullptr) {
    own.shared_requests += executions;
  } else if (site.kind == atomic) {
    own.global_requests += executions;
    own.sectors += executions * (own.global != nullptr ? own.global->sectors / own.global->requests : 1);
  } else if (site.kind != guard) {
    own.global_requests += executions;
    own.sectors += cost;
  }
}

}  // namespace

LaunchFacts::LaunchFacts(const Grid& launch, const ProgramCosts& program_costs, const AccessProfile& access_profile,
                         std::span<const SiteCounts> site_counts, RegisterUse register_use, bool is_cold)
    : grid(launch),
      gpu(grid.options.gpu),
      rates(rates_of(gpu)),
      costs(program_costs),
      profile(access_profile),
      registers(register_use),
      has_cold_cache(is_cold),
      blocks(static_cast<double>(grid.config.grid.volume())),
      shared_bytes(grid.kernel.static_shared_bytes + grid.config.dynamic_shared_bytes),
      resident_blocks(resident_blocks_of(grid, registers.registers, shared_bytes)),
      counts(grid.program.sources.size()) {
  for (const auto& [source, sample] : profile.global) counts[source].global = &sample;
  for (const auto& [source, sample] : profile.shared) counts[source].shared = &sample;
  for (std::size_t i = 0; i < site_counts.size(); ++i) {
    const CounterSite& site = grid.program.sites[i];
    if (site_counts[i].executions != 0 && site.first != site.end) add_site_counts(site, site_counts[i], counts);
  }
  for (const InstructionCost& cost : costs.instructions) {
    if (cost.is_dropped) counts[cost.source] = {.executions = counts[cost.source].executions};
  }
}

double LaunchFacts::share_of_busiest_sm() const { return std::ceil(blocks / gpu.multiprocessors) / blocks; }

// The spilled values are taken to be used as often as those that stay in registers.
double LaunchFacts::spill_rate() const {
  const double spilled = (registers.stack_bytes - std::min(registers.stack_bytes, grid.kernel.local_bytes)) / 4.0;
  return spilled / (spilled + registers.registers);
}

}  // namespace warpgauge::engine
