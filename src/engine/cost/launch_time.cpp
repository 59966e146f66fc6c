#include "engine/cost/launch_time.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "engine/cost/latency_model.hpp"

namespace warpgauge::engine {
namespace {

// These are the same on every modelled GPU, per SM and cycle.
constexpr double warp_schedulers = 4, integer_lanes = 64, special_function_lanes = 16, l2_port_bytes = 64;
/// The cycles from the end of one block to the start of the next in its place.
constexpr double block_turnaround = 200;
/// The cycles between two atomic operations on one sector of L2.
constexpr double atomic_interval = 2;

/// A maximum that is rounded off where the two times are close. Equal times give 2^(1/sharpness) of either.
double soft_maximum(double a, double b, double sharpness) {
  const double larger = std::max(a, b);
  return larger == 0 ? 0 : larger * std::pow(1 + std::pow(std::min(a, b) / larger, sharpness), 1 / sharpness);
}

class LaunchTime {
 public:
  explicit LaunchTime(const LaunchFacts& launch)
      : launch_(launch),
        rates_(launch.rates),
        traffic_(estimate_traffic(launch)),
        cycle_ns_(1000.0 / launch.gpu.clock_mhz),
        sm_ns_(cycle_ns_ * launch.share_of_busiest_sm()) {}

  [[nodiscard]] KernelEstimate estimate(double launch_ns) const {
    const Program& program = launch_.grid.program;
    const BlockLatency latency = estimate_block_latency(launch_, traffic_);
    const double rounds = rounds_of_blocks(latency);
    std::vector<ResourceTimes> places(program.places.size());
    for (const InstructionCost& cost : launch_.costs.instructions) {
      ResourceTimes& place = places[program.sources[cost.source].place];
      if (launch_.counts[cost.source].executions == 0) continue;
      add_arithmetic(cost, place);
      add_memory(cost, place);
      place[Resource::latency] += cycle_ns_ * rounds * latency.cycles[cost.source];
    }

    KernelEstimate estimate{.kernel = launch_.grid.kernel.name};
    for (std::size_t i = 0; i < places.size(); ++i) {
      estimate.resources.add(places[i]);
      if (program.places[i].line != 0 && places[i].longest_ns() > 0)
        estimate.lines.push_back({program.places[i], places[i]});
    }
    std::ranges::sort(estimate.lines, {},
                      [](const LineEstimate& line) { return std::tie(line.place.file, line.place.line); });
    estimate.resources[Resource::latency] += cycle_ns_ * block_turnaround * (waves() - 1);
    // The whole GPU starts one block per cycle.
    estimate.resources[Resource::block_scheduler] = cycle_ns_ * launch_.blocks;
    estimate.time_ns = launch_ns + combine(estimate.resources);
    estimate.resources[Resource::launch] = launch_ns;
    return estimate;
  }

 private:
  /// A last wave that is not full ends sooner than a full one, since its blocks started at different times.
  [[nodiscard]] double waves() const {
    const double exact = launch_.blocks / (launch_.resident_blocks * launch_.gpu.multiprocessors);
    return std::max((exact + std::ceil(exact)) / 2, 1.0);
  }

  /// The launch's latency as a multiple of an average block's. Where blocks take work from a queue, the engine's first
  /// block takes it all, so the slowest block says nothing.
  [[nodiscard]] double rounds_of_blocks(const BlockLatency& latency) const {
    double average = 0;
    for (const double cycles : latency.cycles) average += cycles;
    const bool knows_slowest = !launch_.grid.program.has_ordered_ops && !launch_.grid.program.cancels_clusters;
    return knows_slowest && average > 0 ? std::max(waves(), latency.longest / average) : waves();
  }

  void add_arithmetic(const InstructionCost& cost, ResourceTimes& times) const {
    const InstructionCounts& counts = launch_.counts[cost.source];
    const MachineWork& work = cost.work;
    const double ns = sm_ns_ * counts.executions, fp64_lanes = rates_.fp32_lanes / launch_.gpu.fp32_to_fp64_ratio;
    times[Resource::issue] += ns * work.issue * (1 + launch_.spill_rate()) / warp_schedulers;
    times[Resource::fp32] += ns * work.fp32 * warp_size / rates_.fp32_lanes;
    times[Resource::integer] += ns * work.integer * warp_size / integer_lanes;
    times[Resource::fp64] += ns * work.fp64 * warp_size / fp64_lanes;
    times[Resource::special_function] += ns * work.special_function * warp_size / special_function_lanes;
    const bool is_async = cost.role == InstructionCost::Role::async_matrix;
    times[Resource::tensor_core] +=
        ns * work.tensor_flops / (is_async ? rates_.tensor_flops : rates_.warp_tensor_flops) +
        ns * work.fp64_tensor_flops / std::max(rates_.fp64_tensor_flops, 2 * fp64_lanes) +
        sm_ns_ * counts.async_flops * cost.flop_scale / rates_.tensor_flops;
  }

  [[nodiscard]] double shared_cycles(const InstructionCost& cost, const InstructionCounts& counts) const {
    if (counts.shared_requests == 0 || cost.work.issue == 0) return 0;
    // cp.async passes over the banks once, which is counted for its source.
    if (cost.role == InstructionCost::Role::async_copy) return counts.conflicts;
    double passes = counts.shared != nullptr ? counts.shared->passes / counts.shared->requests : 1;
    if (cost.is_atomic && counts.shared != nullptr) {
      // A float atomic is a loop of a load and a compare-and-swap, in which one lane per address succeeds.
      const double repeats = counts.shared->repeats / counts.shared->requests;
      passes = cost.is_float ? 3 * passes * repeats : 2 * (passes + repeats - 1);
    }
    return std::max(counts.shared_requests * passes + counts.conflicts, counts.shared_requests * request_cycles()) /
           launch_.grid.program.sources[cost.source].merged_iterations;
  }

  /// The least time that the load/store unit takes for a request.
  [[nodiscard]] double request_cycles() const { return warp_size / rates_.load_store_lanes; }

  void add_memory(const InstructionCost& cost, ResourceTimes& times) const {
    const InstructionCounts& counts = launch_.counts[cost.source];
    const InstructionTraffic& traffic = traffic_.instructions[cost.source];
    const bool is_local = cost.space == ptx::Space::local;
    const double own_passes = counts.executions * cost.work.shared_passes;
    const double local_passes =
        counts.executions * cost.work.issue * launch_.spill_rate() + (is_local ? own_passes : 0);
    const double l2_bytes = traffic.l2_bytes + 128 * local_passes * traffic_.local_miss_rate;
    const bool is_bulk = cost.role == InstructionCost::Role::async_copy && counts.shared_requests == 0;
    // Data from L2 takes a pass to be written into L1.
    const double l1_cycles = std::max(traffic.l1_passes, is_bulk ? 0 : counts.global_requests * request_cycles()) +
                             local_passes * request_cycles() +
                             (cost.role == InstructionCost::Role::load ? l2_bytes / 128 : 0);
    times[Resource::shared_memory] += sm_ns_ * (shared_cycles(cost, counts) + (is_local ? 0 : own_passes));
    times[Resource::l1] += sm_ns_ * l1_cycles;
    times[Resource::l2] +=
        l2_bytes * std::max(cycle_ns_ / (rates_.l2_bytes * launch_.gpu.multiprocessors), sm_ns_ / l2_port_bytes);
    times[Resource::dram] += traffic.dram_bytes / dram_bytes_per_ns(launch_.gpu);
    if (counts.global == nullptr) return;
    const double repeats = counts.global->repeats / counts.global->requests;
    if (cost.is_atomic)
      times[Resource::atomics] +=
          cycle_ns_ * atomic_interval * counts.global_requests * repeats * launch_.profile.hottest_sector_share;
    // A constant is read once for each address among the lanes.
    if (cost.space == ptx::Space::constant) times[Resource::l1] += sm_ns_ * counts.executions * 2 * (repeats - 1);
  }

  [[nodiscard]] double combine(ResourceTimes times) const {
    // The more blocks or warps run independently of each other, the better one's work hides another's waiting. These
    // three numbers were fitted to measured times, which docs/reference/figures.md names.
    constexpr double overlap_of_units = 6, overlap_when_alone = 1.25, overlap_per_doubling = 0.3;
    const auto is_barrier = [](const InstructionCost& cost) { return cost.role == InstructionCost::Role::barrier; };
    const bool warps_are_tied = std::ranges::any_of(launch_.costs.instructions, is_barrier);
    const double independent = launch_.resident_blocks * (warps_are_tied ? 1 : launch_.grid.warps_per_block);
    const double overlap_of_latency = overlap_when_alone + overlap_per_doubling * std::log2(independent);
    const double latency = std::exchange(times[Resource::latency], 0);
    times[Resource::l1] += std::exchange(times[Resource::shared_memory], 0);
    // An instruction that occupies a pipe is not delayed again by being issued.
    double arithmetic = 0;
    for (const Resource pipe :
         {Resource::issue, Resource::fp32, Resource::integer, Resource::fp64, Resource::special_function})
      arithmetic = std::max(arithmetic, std::exchange(times[pipe], 0));
    double busy = arithmetic;
    for (const double ns : times.ns) busy = soft_maximum(busy, ns, overlap_of_units);
    return soft_maximum(busy, latency, overlap_of_latency);
  }

  const LaunchFacts& launch_;
  const GpuRates& rates_;
  const CacheTraffic traffic_;
  const double cycle_ns_;
  const double sm_ns_;  ///< The time that one cycle of work anywhere in the grid adds to the busiest SM.
};

}  // namespace

KernelEstimate estimate_launch(const LaunchFacts& launch, double launch_ns) {
  return LaunchTime(launch).estimate(launch_ns);
}

}  // namespace warpgauge::engine
