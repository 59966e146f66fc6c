#include "engine/cost/cache_model.hpp"

#include <algorithm>
#include <cmath>

namespace warpgauge::engine {
namespace {

constexpr double bytes_per_sector = 32, bytes_per_line = 128, l1_latency = 33;

double miss_rate(double working_set, double capacity) {
  return working_set <= capacity ? 0 : 1 - capacity / working_set;
}

bool accesses_a_buffer(const InstructionCounts& counts) {
  return counts.sectors > 0 && counts.global != nullptr && counts.global->sectors > 0;
}

bool is_write(const LaunchFacts& launch, const InstructionCost& cost) {
  // A bulk copy to global memory names that space first.
  const ptx::Instruction& instruction = *launch.grid.program.sources[cost.source].instruction;
  const auto global = std::ranges::find(instruction.modifiers, "global");
  const auto is_shared = [](const std::string& modifier) { return modifier.starts_with("shared"); };
  return cost.role == InstructionCost::Role::store || cost.is_atomic ||
         std::any_of(global, instruction.modifiers.end(), is_shared);
}

class L1Model {
 public:
  explicit L1Model(const LaunchFacts& launch)
      : launch_(launch),
        capacity_(std::max(1024 * launch.rates.l1_kib - launch.resident_blocks * launch.shared_bytes, 8192.0)) {
    double requests = 0, lines = 0;
    for (const InstructionCounts& counts : launch.counts) {
      if (!accesses_a_buffer(counts)) continue;
      requests += counts.global_requests;
      lines += counts.global_requests * counts.global->lines / counts.global->requests;
      block_bytes_ +=
          bytes_per_sector * counts.sectors * counts.global->new_sectors / counts.global->sectors / launch.blocks;
    }
    if (requests == 0) return;
    const double warps = launch.grid.warps_per_block;
    bytes_in_use_ = bytes_per_line * warps * lines / requests;
    bytes_per_step_ = block_bytes_ / (requests / launch.blocks / warps);
  }

  [[nodiscard]] double capacity() const { return capacity_; }

  /// The share of a load's sectors that were used before, and have been evicted since.
  [[nodiscard]] double evicted_share(const AccessSample& sample) const {
    double evicted = 0;
    for (std::size_t age = 1; age < AccessSample::age_classes; ++age) {
      const double steps = std::ldexp(0.75, static_cast<int>(age));
      const double working_set = std::min(bytes_in_use_ + steps * bytes_per_step_, block_bytes_);
      evicted += sample.reuses[age] * miss_rate(launch_.resident_blocks * working_set, capacity_);
    }
    return evicted / sample.sectors;
  }

 private:
  const LaunchFacts& launch_;
  double capacity_;
  // These are per block. A step is one request of each warp.
  double block_bytes_ = 0, bytes_in_use_ = 0, bytes_per_step_ = 0;
};

struct L1Misses {
  double bytes = 0;
  double share_of_requests = 0;
};

/// What the blocks of a group use of one buffer.
struct Footprint {
  double bytes = 0;
  double buffer_bytes = 0;
};
using Footprints = std::map<BufferStream, Footprint>;

/// Returns the data that the groups exchange with DRAM in all, given that of one block.
Footprints dram_traffic(const LaunchFacts& launch, Footprints group) {
  const double l2_bytes = launch.gpu.l2_bytes / launch.rates.l2_partitions;
  const double wave = launch.resident_blocks * launch.gpu.multiprocessors;
  const auto total_of = [](const Footprints& footprints) {
    double bytes = 0;
    for (const auto& [stream, footprint] : footprints) bytes += footprint.bytes;
    return bytes;
  };
  double blocks = 1;
  bool fits = true;
  for (const AccessProfile::Doubling& doubling : launch.profile.doublings) {
    Footprints larger = group;
    for (auto& [stream, footprint] : larger) {
      const double overlap = doubling.overlap.contains(stream) ? doubling.overlap.at(stream) : 0;
      footprint.bytes = std::min(footprint.bytes * (1 + (doubling.growth - 1) * (1 - overlap)), footprint.buffer_bytes);
    }
    fits = total_of(larger) <= l2_bytes;
    // Blocks that run at the same time share data however much of it there is.
    if (!fits && blocks * doubling.growth > 1.5 * wave) break;
    group = std::move(larger);
    blocks *= doubling.growth;
  }
  if (fits && !launch.has_cold_cache) return {};
  const double groups = launch.blocks / launch.grid.blocks_per_cluster / blocks;
  double written = 0;
  for (auto& [stream, footprint] : group) {
    footprint.bytes *= groups;
    if (stream.writes) written += footprint.bytes;
  }
  // The last writes are still in L2 when the launch ends.
  const double written_back = launch.has_cold_cache ? miss_rate(written, l2_bytes / 2) : 1;
  for (auto& [stream, footprint] : group) footprint.bytes *= stream.writes ? written_back : 1;
  return group;
}

}  // namespace

CacheTraffic estimate_traffic(const LaunchFacts& launch) {
  const L1Model l1(launch);
  const double local_bytes = launch.resident_blocks * launch.grid.threads_per_block * launch.registers.stack_bytes;
  CacheTraffic traffic{std::vector<InstructionTraffic>(launch.counts.size()), miss_rate(local_bytes, l1.capacity())};

  Footprints of_block;
  std::map<BufferStream, double> l2_bytes;
  std::vector<L1Misses> misses(launch.counts.size());
  const auto stream_of = [&](const InstructionCost& cost) {
    return BufferStream{launch.counts[cost.source].global->buffer, is_write(launch, cost)};
  };
  for (const InstructionCost& cost : launch.costs.instructions) {
    const InstructionCounts& counts = launch.counts[cost.source];
    InstructionTraffic& own = traffic.instructions[cost.source];
    if (counts.sectors == 0) continue;
    // What no followed block did is taken to go to DRAM.
    const double bytes = bytes_per_sector * counts.sectors;
    own = {std::max(counts.global_requests, bytes / bytes_per_line), bytes, bytes, launch.rates.dram_latency};
    if (!accesses_a_buffer(counts)) continue;
    const AccessSample& sample = *counts.global;
    const BufferStream stream = stream_of(cost);
    const bool uses_l1 = !stream.writes && !cost.bypasses_l1;
    const double evicted = uses_l1 ? l1.evicted_share(sample) : 1;
    const double missed = std::min(sample.new_sectors / sample.sectors + evicted, 1.0);
    own.l1_passes = counts.global_requests * sample.passes / sample.requests;
    L1Misses& own_misses = misses[cost.source];
    own_misses = {bytes * missed, std::min(sample.cold_requests / sample.requests + evicted, 1.0)};
    // L2 serves a line at a time, so a lone sector takes as long as two.
    own.l2_bytes = own_misses.bytes * std::max(2 * sample.lines / sample.sectors, 1.0);
    l2_bytes[stream] += own_misses.bytes;
    Footprint& footprint = of_block[stream];
    footprint.buffer_bytes = static_cast<double>(sample.buffer_bytes);
    const double clusters = launch.blocks / launch.grid.blocks_per_cluster;
    footprint.bytes =
        std::min(footprint.bytes + bytes * sample.new_sectors / sample.sectors / clusters, footprint.buffer_bytes);
  }

  Footprints from_dram = dram_traffic(launch, std::move(of_block));
  for (const InstructionCost& cost : launch.costs.instructions) {
    if (!accesses_a_buffer(launch.counts[cost.source])) continue;
    InstructionTraffic& own = traffic.instructions[cost.source];
    const BufferStream stream = stream_of(cost);
    const double l2_miss_rate = std::min(from_dram[stream].bytes / std::max(l2_bytes[stream], 1.0), 1.0);
    own.dram_bytes = misses[cost.source].bytes * l2_miss_rate;
    const double miss_latency = std::lerp(launch.rates.l2_latency, launch.rates.dram_latency, l2_miss_rate);
    own.latency = std::lerp(l1_latency, miss_latency, misses[cost.source].share_of_requests);
  }
  return traffic;
}

}  // namespace warpgauge::engine
