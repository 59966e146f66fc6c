#include "engine/memory/block_pattern.hpp"

#include <algorithm>
#include <limits>

namespace warpgauge::engine {

AccessPattern* PatternPool::intern(const AccessPattern& pattern) {
  u64 hash = mix(pattern.lanes, pattern.bytes);
  for (const s32 offset : pattern.offsets) hash = hash * 31 + static_cast<u32>(offset);
  for (auto [known, end] = of_warps_.equal_range(hash); known != end; ++known) {
    AccessPattern& other = known->second;
    if (other.lanes == pattern.lanes && other.bytes == pattern.bytes && other.offsets == pattern.offsets) return &other;
  }
  return is_full() ? nullptr : &of_warps_.emplace(hash, pattern)->second;
}

const BlockPattern* PatternPool::intern(const BlockPattern& pattern) {
  u64 hash = 0;
  for (const unsigned warp : EachLane(pattern.warps)) {
    const BlockPattern::Part& part = pattern.parts[warp];
    hash = mix(hash + warp, reinterpret_cast<std::uintptr_t>(part.pattern) + static_cast<u32>(part.start));
  }
  for (auto [known, end] = of_blocks_.equal_range(hash); known != end; ++known) {
    if (known->second.parts == pattern.parts) return &known->second;
  }
  if (is_full()) return nullptr;
  BlockPattern& copy = of_blocks_.emplace(hash, pattern)->second;
  const unsigned first = first_lane(copy.warps);
  copy.serial = ++serials_;
  copy.is_regular = true;
  copy.high = std::numeric_limits<s64>::min();
  for (const unsigned warp : EachLane(copy.warps)) {
    const auto& [of_warp, start, lanes] = copy.parts[warp];
    const s64 low = s64{start} + of_warp->low;
    copy.has_disjoint_warps &= low >= copy.high;
    copy.low = std::min(copy.low, low);
    copy.high = std::max(copy.high, s64{start} + of_warp->high);
    copy.has_every_lane &= lanes == all_lanes;
    if (copy.warp_count == 1) copy.step = start;
    copy.is_regular &= lanes == all_lanes && of_warp == copy.parts[first].pattern && warp == first + copy.warp_count &&
                       start == s64{copy.step} * copy.warp_count;
    ++copy.warp_count;
    copy.bytes += of_warp->bytes;
  }
  return &copy;
}

void PatternPool::clear() {
  of_warps_.clear();
  of_blocks_.clear();
}

}  // namespace warpgauge::engine
