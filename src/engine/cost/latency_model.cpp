#include "engine/cost/latency_model.hpp"

#include <algorithm>
#include <deque>

namespace warpgauge::engine {
namespace {

using Role = InstructionCost::Role;

/// How often the busiest warp of a block runs an instruction.
struct Repeats {
  double average = 0;  ///< In an average block.
  double longest = 0;  ///< In the slowest block that was followed.
};

/// Only for loads and stores is it known how the warps share the executions. The instructions around one that run
/// equally often are taken to be shared in the same way, and all others evenly.
std::vector<Repeats> repeats_of(const LaunchFacts& launch) {
  std::vector<Repeats> repeats(launch.counts.size());
  const std::vector<InstructionCost>& code = launch.costs.instructions;
  for (std::size_t first = 0, end = 0; first < code.size(); first = end) {
    const double executions = launch.counts[code[first].source].executions, per_block = executions / launch.blocks;
    const AccessSample* sample = nullptr;
    for (; end < code.size() && launch.counts[code[end].source].executions == executions; ++end) {
      const InstructionCounts& counts = launch.counts[code[end].source];
      // An instruction that makes several requests, or skips some, does not show how often it ran.
      if (std::max(counts.global_requests, counts.shared_requests) != executions) continue;
      if (counts.global != nullptr || counts.shared != nullptr)
        sample = counts.global != nullptr ? counts.global : counts.shared;
    }
    const double share =
        sample != nullptr ? sample->busiest_warp / sample->executions : 1.0 / launch.grid.warps_per_block;
    const double average = std::max(per_block * share, std::min(per_block, 1.0));
    for (std::size_t i = first; i < end; ++i)
      repeats[code[i].source] = {average, sample != nullptr ? sample->longest_warp : average};
  }
  return repeats;
}

class WarpTimeline {
 public:
  WarpTimeline(const LaunchFacts& launch, const CacheTraffic& traffic)
      : launch_(launch),
        traffic_(traffic),
        repeats_(repeats_of(launch)),
        registers_(launch.costs.register_count),
        loads_in_flight_(std::clamp(launch.registers.registers / 3, 4U, 32U)),
        result_{std::vector<double>(launch.counts.size())} {}

  BlockLatency run() {
    for (const InstructionCost& cost : launch_.costs.instructions) {
      if (cost.starts_loop) region_start_ = clock_;
      if (launch_.counts[cost.source].executions > 0) add(cost);
    }
    return std::move(result_);
  }

 private:
  /// When a value is ready, and the slowest instruction on the way to it.
  struct Ready {
    double time = 0;
    u32 cause = 0;
  };

  static void wait_for(Ready& start, const Ready& other) {
    if (other.time > start.time) start = other;
  }

  void add(const InstructionCost& cost) {
    const InstructionCounts& counts = launch_.counts[cost.source];
    const bool is_global = counts.global_requests > counts.shared_requests;
    const bool is_load = cost.role == Role::load && cost.work.issue > 0;
    Ready start{region_start_, cost.source};
    for (const u32 reg : cost.inputs) wait_for(start, registers_[reg]);
    if (cost.role == Role::wait_for_copies) wait_for(start, last_copy_);
    if (is_load && !cost.is_read_only) wait_for(start, {last_store_[is_global ? 1 : 0], cost.source});
    if (is_load && loads_.size() == loads_in_flight_) {
      wait_for(start, loads_.front());
      loads_.pop_front();
    }
    // What takes no instruction of its own cannot stall. Its users do.
    if (cost.work.issue > 0 && start.time > clock_) charge(start.cause, cost.source, start.time - clock_);
    charge(cost.source, cost.source, issue_cycles(cost, counts));

    const double latency = is_global ? traffic_.instructions[cost.source].latency : cost.work.latency;
    const bool is_new_cause = cost.role == Role::load || start.time <= region_start_;
    const Ready done{start.time + latency, is_new_cause ? cost.source : start.cause};
    for (const u32 reg : cost.results) registers_[reg] = done;
    if (is_load) loads_.push_back(done);
    if (cost.role == Role::async_copy) last_copy_ = {done.time, cost.source};
    if (cost.role == Role::store) last_store_[is_global ? 1 : 0] = std::max(last_store_[is_global ? 1 : 0], start.time);
    if (cost.role == Role::barrier || cost.role == Role::branch) {
      charge(cost.source, cost.source, cost.work.latency);
      region_start_ = clock_;
    }
  }

  /// A warp has a quarter of each pipe.
  [[nodiscard]] double issue_cycles(const InstructionCost& cost, const InstructionCounts& counts) const {
    constexpr double lanes = 4 * warp_size, spill_stall = 8;
    const MachineWork& work = cost.work;
    const GpuRates& rates = launch_.rates;
    const double tensor = cost.role == Role::async_matrix ? 0 : 4 * work.tensor_flops / rates.warp_tensor_flops;
    const double passes = (traffic_.instructions[cost.source].l1_passes + counts.conflicts) / counts.executions;
    return std::max({double{work.issue}, lanes * work.fp32 / rates.fp32_lanes, tensor, work.issue > 0 ? passes : 0,
                     lanes * work.fp64 * launch_.gpu.fp32_to_fp64_ratio / rates.fp32_lanes}) +
           work.issue * launch_.spill_rate() * spill_stall;
  }

  /// A stall for a value from outside a loop happens only in the loop's first round.
  void charge(u32 cause, u32 waiter, double cycles) {
    clock_ += cycles;
    result_.cycles[cause] += cycles * std::min(repeats_[cause].average, repeats_[waiter].average);
    result_.longest += cycles * std::min(repeats_[cause].longest, repeats_[waiter].longest);
  }

  const LaunchFacts& launch_;
  const CacheTraffic& traffic_;
  const std::vector<Repeats> repeats_;
  std::vector<Ready> registers_;
  const std::size_t loads_in_flight_;
  std::deque<Ready> loads_;
  Ready last_copy_;
  std::array<double, 2> last_store_{};  ///< To shared memory, and to global memory.
  double clock_ = 0;
  double region_start_ = 0;  ///< No instruction can move above this time, which is that of a branch or a barrier.
  BlockLatency result_;
};

}  // namespace

BlockLatency estimate_block_latency(const LaunchFacts& launch, const CacheTraffic& traffic) {
  return WarpTimeline(launch, traffic).run();
}

}  // namespace warpgauge::engine
