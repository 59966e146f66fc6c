#include "engine/cost/access_profile.hpp"

#include <algorithm>

namespace warpgauge::engine {
namespace {

std::map<BufferStream, double> overlap_between(const BlockAccesses& first, const BlockAccesses& other) {
  std::map<BufferStream, std::pair<double, double>> counts;
  for (const auto& [key, use] : other.sectors) {
    auto& [common, all] = counts[{other.global.at(use.source).sample.buffer, key % 2 != 0}];
    common += first.sectors.contains(key) ? 1 : 0;
    ++all;
  }
  std::map<BufferStream, double> overlap;
  for (const auto& [stream, count] : counts) overlap[stream] = count.first / count.second;
  return overlap;
}

double growth_at(const Probe& probe) { return std::min(2.0, static_cast<double>(probe.extent) / probe.distance); }

/// A sector that a probe updates too is taken to be common to all the blocks that the probe stands for.
double hottest_sector_share_of(const std::vector<BlockAccesses>& blocks) {
  double repeats = 0, hottest = 0;
  for (const auto& [source, instruction] : blocks[0].global) {
    if (instruction.sample.buffer != 0) repeats += instruction.sample.repeats;
  }
  for (const auto& [key, use] : blocks[0].sectors) {
    double share = use.atomics;
    bool is_common = false;
    for (std::size_t i = 1; i < blocks.size() && share > hottest; ++i) {
      if (blocks[i].has_run) is_common = blocks[i].sectors.contains(key);
      if (!is_common) share /= growth_at(blocks[i].probe);
    }
    hottest = std::max(hottest, share);
  }
  return repeats == 0 ? 0 : hottest / repeats;
}

}  // namespace

AccessProfile::AccessProfile(const std::vector<BlockAccesses>& blocks)
    : hottest_sector_share(hottest_sector_share_of(blocks)) {
  for (const BlockAccesses& block : blocks) {
    for (const auto& [source, instruction] : block.global) global[source].add(instruction.sample);
    for (const auto& [source, instruction] : block.shared) shared[source].add(instruction.sample);
    if (&block == blocks.data()) continue;
    // A probe that did not run is taken to be like the one before it on its axis.
    Doubling doubling = block.probe.distance == 1 ? Doubling() : doublings.back();
    doubling.growth = growth_at(block.probe);
    if (block.has_run) doubling.overlap = overlap_between(blocks[0], block);
    doublings.push_back(std::move(doubling));
  }
}

}  // namespace warpgauge::engine
