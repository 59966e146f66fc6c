#include "engine/run/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/at_once.hpp"
#include "base/symbols/demangle.hpp"
#include "engine/run/cluster.hpp"
#include "engine/run/counters.hpp"
#include "engine/run/scheduler.hpp"
#include "engine/run/worker.hpp"
#include "engine/sample/sampled_run.hpp"

namespace warpgauge::engine {
namespace {

bool fits(const Dim3& size, const Dim3& limit) {
  return size.volume() != 0 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

bool divides_into_clusters(const Dim3& grid, const Dim3& cluster) {
  constexpr u32 most = limits::blocks_per_cluster;
  return fits(cluster, {most, most, most}) && cluster.volume() <= most && grid.x % cluster.x == 0 &&
         grid.y % cluster.y == 0 && grid.z % cluster.z == 0;
}

bool is_valid(const Kernel& kernel, const LaunchConfig& config, const GpuModel& gpu) {
  return divides_into_clusters(config.grid, kernel.cluster_size(config.cluster)) &&
         fits(config.grid, {0x7fffffff, 65535, 65535}) && fits(config.block, {1024, 1024, 64}) &&
         config.block.volume() <= kernel.max_threads &&
         kernel.required_threads.value_or(config.block) == config.block &&
         u64{kernel.static_shared_bytes} + config.dynamic_shared_bytes <= gpu.shared_bytes_per_block &&
         config.parameters.size() >= kernel.parameter_bytes;
}

void move_into(LaunchResult& result, ChunkResult& total, u64 printf_limit_bytes) {
  for (const auto& [key, finding] : total.findings.entries()) result.findings.push_back(finding);
  result.error_output = std::move(total.error_output);
  result.output = std::move(total.output);
  if (result.output.size() > printf_limit_bytes) {
    result.output.resize(printf_limit_bytes);
    result.findings.push_back(
        {.kind = FindingKind::output_truncated,
         .message = fmt::format("the kernel printed more than {} bytes; the rest was dropped", printf_limit_bytes),
         .hint = "print from fewer threads",
         .kernel = result.record.kernel});
  }
}

}  // namespace

Launcher::Launcher(const Options& options, AllocationTable& memory)
    : options_(options), memory_(memory), workers_(options.threads != 0 ? options.threads : usable_cores()) {}

void Launcher::add_check(std::unique_ptr<Check> check) { checks_.push_back(std::move(check)); }

ChunkResult Launcher::run_blocks(Grid& grid, const std::optional<GridPart>& part, std::unique_lock<std::mutex>& lock) {
  patterns_.begin_launch();
  Scheduler scheduler(grid, workers_, hang_detector_, part);
  const auto helpers = part ? 0 : static_cast<unsigned>(std::min<u64>(workers_, scheduler.chunk_count()) - 1);
  pool_.run(helpers, [&] { Worker(grid, scheduler, patterns_).work(); });
  Worker(grid, scheduler, patterns_).finish_parked_blocks([&](Spin spin) {
    if (!grid.config.let_other_work_run) return false;
    is_suspended_ = true;
    lock.unlock();
    const bool has_changed = grid.config.let_other_work_run(spin);
    lock.lock();
    is_suspended_ = false;
    grid.run_number = memory_.next_run_number();
    return has_changed;
  });
  return std::move(scheduler.total());
}

LaunchResult Launcher::launch(const Kernel& kernel, const LaunchConfig& config, bool line_counters,
                              std::unique_lock<std::mutex>& lock) {
  LaunchResult result{.record = {.kernel = kernel.name, .grid = config.grid, .block = config.block}};
  if (!is_valid(kernel, config, options_.gpu)) {
    result.status = LaunchStatus::invalid_configuration;
    return result;
  }

  Address workspace = 0;
  if (config.cooperative) {
    grid_workspace_ = {sizeof grid_workspace_, 0};
    auto* bytes = reinterpret_cast<std::byte*>(grid_workspace_.data());
    workspace = memory_.adopt(bytes, sizeof grid_workspace_, MemoryKind::symbol, 0)->info.base;
  }
  std::vector<Check*> checks;
  for (const auto& check : checks_) checks.push_back(check.get());
  if (config.extra_check != nullptr) checks.push_back(config.extra_check);
  if (Check* meter = config.estimate ? estimator_.begin_launch(kernel, config) : nullptr) checks.push_back(meter);
  Grid grid(kernel, config, options_, memory_, checks, workspace);
  for (Check* check : checks) check->begin_launch(grid);

  hang_detector_.note_launch();
  ChunkResult total;
  if (options_.sample_budget == 0) {
    total = run_blocks(grid, std::nullopt, lock);
  } else {
    SampledRun sample = run_sample(grid, [&](const GridPart& part) { return run_blocks(grid, part, lock); });
    total = std::move(sample.total);
    result.sample = std::move(sample.record);
  }
  std::optional<Fault>& fault = total.fault;
  if (fault && fault->finding.kind == FindingKind::timeout && !hang_detector_.has_stalled(options_)) {
    fault->finding = out_of_time_finding("the time limit ran out in " + kernel_display_name(kernel.name) +
                                         ", with no sign that it hangs");
    fault->finding.kernel = kernel.name;
  }
  if (fault) {
    result.status = fault->status;
    result.findings.push_back(std::move(fault->finding));
  }
  for (Check* check : checks) check->end_launch(grid, total.findings, result);
  add_counters(grid.program, total.counts, line_counters, result.record);
  if (config.estimate && !fault) result.estimate = estimator_.end_launch(grid, total.counts);
  move_into(result, total, options_.printf_limit_bytes);
  if (config.cooperative) memory_.free(workspace);
  memory_.trim_freed();
  return result;
}

}  // namespace warpgauge::engine
