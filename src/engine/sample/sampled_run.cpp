#include "engine/sample/sampled_run.hpp"

#include <cmath>

#include "engine/run/cluster.hpp"
#include "engine/run/counters.hpp"
#include "engine/sample/block_choice.hpp"

namespace warpgauge::engine {
namespace {

/// How many budgets the essential blocks may take together, and how many any one block may take.
constexpr u64 budgets_for_essentials = 8, budgets_for_one_block = 20;

/// Filling a page takes as long as some hundred instructions.
u64 work_of_filling(const Grid& grid) {
  constexpr u64 instructions_per_page = 300;
  u64 pages = 0;
  for (const Allocation* allocation : grid.memory.live()) pages += allocation->filled_pages;
  return pages * instructions_per_page;
}

void add_scaled(std::vector<SiteCounts>& total, const std::vector<SiteCounts>& counts, double scale) {
  const auto scaled = [&](u64 count) { return static_cast<u64>(std::round(scale * static_cast<double>(count))); };
  for (std::size_t i = 0; i < counts.size(); ++i) {
    total[i].executions += scaled(counts[i].executions);
    total[i].amount += scaled(counts[i].amount);
    total[i].cost += scaled(counts[i].cost);
  }
}

/// A wait that never ends may be for a block that is not in the sample.
std::string why_abandoned(const Fault& fault, bool is_whole_grid) {
  const FindingKind kind = fault.finding.kind;
  if (kind == FindingKind::deadlock && !is_whole_grid) return "its blocks wait for each other";
  if (kind == FindingKind::timeout) return "a block ran until the time limit";
  return kind == FindingKind::out_of_time ? fault.finding.message : "";
}

}  // namespace

SampledRun run_sample(const Grid& grid, const std::function<ChunkResult(const GridPart&)>& run) {
  const u64 budget = grid.options.sample_budget, earlier_filling = work_of_filling(grid);
  // The blocks of a cooperative launch must all run together.
  const u64 part_size = grid.config.cooperative ? grid.cluster_count() : 1;
  const std::vector<ChosenCluster> chosen =
      grid.config.cooperative ? std::vector<ChosenCluster>{{0, true}} : choose_clusters(grid);
  SampledRun sample;
  ChunkResult& total = sample.total;
  total.counts.resize(grid.program.sites.size());
  std::vector<SiteCounts> representative = total.counts;
  u64 spent = 0, clusters = 0, representatives = 0;
  for (const ChosenCluster& cluster : chosen) {
    const u64 allowed = cluster.is_essential ? budgets_for_essentials * budget : budget;
    if (clusters > 1 && spent + work_of_filling(grid) - earlier_filling >= allowed) continue;
    ChunkResult part = run({cluster.number, part_size, budgets_for_one_block * budget});
    clusters += part_size;
    spent += engine_work(grid.program, part.counts);
    total.findings.absorb(part.findings);
    total.error_output += part.error_output;
    add_scaled(total.counts, part.counts, 1);
    if (cluster.is_representative) {
      add_scaled(representative, part.counts, 1);
      ++representatives;
    }
    if ((total.fault = std::move(part.fault))) break;
  }
  const auto others = static_cast<double>(grid.cluster_count() - clusters);
  if (representatives == 0) representative = total.counts;
  add_scaled(total.counts, representative,
             others / static_cast<double>(representatives != 0 ? representatives : clusters));
  sample.record = {{clusters * grid.blocks_per_cluster, grid.config.grid.volume()},
                   static_cast<double>(engine_work(grid.program, total.counts)),
                   total.fault ? why_abandoned(*total.fault, part_size == grid.cluster_count()) : ""};
  return sample;
}

}  // namespace warpgauge::engine
