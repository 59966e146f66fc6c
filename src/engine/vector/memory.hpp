#pragma once

// Loads, stores and atomics whose lanes all fall in one region, as nearly all do. Anything else, faults included, is
// left to the general handlers.

#include <algorithm>

#include "engine/instructions/atomic.hpp"
#include "engine/instructions/load_store.hpp"
#include "engine/memory/access_pattern.hpp"
#include "engine/vector/lanewise.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Space;
using Shape = AccessPattern::Shape;

template <Space space>
using AddressIn = std::conditional_t<space == Space::shared, u32, u64>;

// Caches the pattern of these addresses. Returns false if the lanes are too far apart, or differ in alignment.
template <class T>
[[gnu::noinline, gnu::flatten]] bool cache_pattern(AccessPattern& pattern, const Lanes<T>& addresses, LaneMask lanes,
                                                   u32 size) {
  constexpr T reach = T{1} << 29;
  const unsigned first = first_lane(lanes);
  const T origin = addresses[first];
  alignas(64) Lanes<u32> moved;
  alignas(64) Lanes<u32> uneven;
  T spread = 0;
  s32 low = 0;
  s32 high = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const T distance = (addresses[lane] - origin) & (T{0} - T{(lanes & lane_bits[lane]) != 0});
    spread |= distance + reach;
    moved[lane] = static_cast<u32>(distance);
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    low = std::min(low, pattern.offsets[lane] = static_cast<s32>(moved[lane]));
    high = std::max(high, static_cast<s32>(moved[lane]));
    uneven[lane] = moved[lane] - (lane - first) * size;
  }
  pattern.lanes = 0;
  if (spread >= 2 * reach || (spread & (size - 1)) != 0) return false;
  pattern.lanes = lanes;
  pattern.low = low;
  pattern.high = high + static_cast<s32>(size);
  pattern.contiguous = (nonzero_lanes(uneven) & lanes) == 0 && ((lanes >> first) & ((lanes >> first) + 1)) == 0;
  pattern.costs.fill(AccessPattern::unknown_cost);
  for (unsigned half = 0; half < 2; ++half) {
    const u32* offsets = &moved[half * half_warp];
    u32 from_uniform = 0;
    u32 from_contiguous = 0;
    for (unsigned lane = 0; lane < half_warp; ++lane) {
      from_uniform |= offsets[lane] - offsets[0];
      from_contiguous |= offsets[lane] - offsets[0] - lane * size;
    }
    pattern.halves[half] = from_contiguous == 0 ? Shape::contiguous
                           : from_uniform == 0  ? Shape::uniform
                                                : Shape::scattered;
  }
  return true;
}

struct ResolvedRequest {
  AccessPattern* pattern = nullptr;  ///< It is null if the access needs the general handler.
  const Region* region = nullptr;
  Address origin = 0;

  [[nodiscard]] std::byte* host() const { return region->host + (origin - region->base); }
  [[nodiscard]] Request request() const {
    return {region, origin, &pattern->offsets, pattern->low, pattern->high, pattern->lanes, pattern->contiguous};
  }
  [[nodiscard]] bool is_observed(const Warp& warp) const {
    return region->initialized != nullptr || region->is_watched || warp.observes_every_access;
  }
};

// Checks the bounds of a request and counts it.
template <Space space, AccessKind kind>
ResolvedRequest resolve_request(Warp& warp, const Op& op, u32 size) {
  using T = AddressIn<space>;
  const Lanes<T>& addresses = warp.at<Lanes<T>>(op.slots[0]);
  const LaneMask lanes = warp.active;
  const T first = addresses[first_lane(lanes)];
  const Address origin =
      static_cast<T>(first + static_cast<T>(op.offset)) + (space == Space::shared ? window_base(Window::shared) : 0);
  const bool is_shared =
      space == Space::shared || (space == Space::generic && origin >> 32 == window_base(Window::shared) >> 32);
  if (space == Space::generic && !is_shared && origin >= window_base(Window::shared)) return {};

  const u32 site = op.site + (space == Space::generic && is_shared ? 1 : 0);
  AccessPattern& pattern = warp.patterns[site % pattern_cache_size];
  if (pattern.site != site || pattern.lanes != lanes || any_lane_differs(addresses, first, pattern.offsets, lanes))
      [[unlikely]] {
    pattern.site = site;
    if (!cache_pattern(pattern, addresses, lanes, size)) return {};
  }
  const auto within = [&](const Region* region) {
    const u64 start = origin + pattern.low - region->base;
    return static_cast<s64>(start) >= 0 && start + static_cast<u32>(pattern.high - pattern.low) <= region->size;
  };
  const Region* region = pattern.region;
  if (is_shared) {
    const u32 slice = (static_cast<u32>(origin) - warp.shared_origin) >> warp.shared_slice_bits;
    if (slice >= warp.shared_slices.size() || !within(region = warp.shared_slices[slice])) return {};
  } else if (region == nullptr || !within(region)) [[unlikely]] {
    region = pattern.region = find_non_heap_region(warp, origin);
    if (region == nullptr || !within(region)) return {};
  }
  if ((origin & (size - 1)) != 0 || (kind != AccessKind::load && !is_shared && !region->writable)) return {};

  SiteCounts& counts = warp.counts[site];
  ++counts.executions;
  if constexpr (kind != AccessKind::atomic) {
    const u32 position = origin % pattern.costs.size();
    const u8 cost = pattern.costs[position];
    counts.cost +=
        cost != AccessPattern::unknown_cost ? cost : pattern.compute_cost(position, is_shared, op.info->access);
    if (!is_shared) counts.amount += u64{static_cast<unsigned>(std::popcount(lanes))} * size;
  }
  return {&pattern, region, origin};
}

// The pragma stops GCC from unrolling the short loop early, which would keep it from being vectorized.
template <class T, u32 count>
void read_element(LaneOf<T>* __restrict to, const std::byte* __restrict host, const AccessPattern& pattern) {
  for (unsigned half = 0; half < 2; ++half, to += half_warp) {
    const s32* offsets = &pattern.offsets[half * half_warp];
    const std::byte* start = host + offsets[0];
    if (pattern.halves[half] == Shape::uniform) {
      const LaneOf<T> value = to_lane(read_unaligned<T>(start));
#pragma GCC unroll 1
      for (unsigned lane = 0; lane < half_warp; ++lane) to[lane] = value;
    } else if (count == 1 && pattern.halves[half] == Shape::contiguous) {
      copy_half<LaneOf<T>, T>(reinterpret_cast<std::byte*>(to), start);
    } else {
      gather_half<T>(to, host, offsets);
    }
  }
}

// Each lane's four words are adjacent. Copying them whole and then transposing is much faster than four gathers.
inline void read_four_words(Warp& warp, const Op& op, const std::byte* host, const AccessPattern& pattern) {
  alignas(64) std::array<u32, 4 * warp_size> words;
  for (std::size_t lane = 0; lane < warp_size; ++lane) std::memcpy(&words[4 * lane], host + pattern.offsets[lane], 16);
  alignas(64) std::array<Lanes<u32>, 4> rows;
  for (std::size_t lane = 0; lane < warp_size; ++lane) {
    rows[0][lane] = words[4 * lane];
    rows[1][lane] = words[4 * lane + 1];
    rows[2][lane] = words[4 * lane + 2];
    rows[3][lane] = words[4 * lane + 3];
  }
  for (u32 i = 0; i < 4; ++i) blend_lanes(warp.words(op.slots[i + 1]), warp.active, rows[i]);
}

inline void write_four_words(Warp& warp, const Op& op, std::byte* host, const AccessPattern& pattern) {
  const Lanes<u32>&x = warp.words(op.slots[1]), &y = warp.words(op.slots[2]), &z = warp.words(op.slots[3]),
        &w = warp.words(op.slots[4]);
  alignas(64) std::array<u32, 4 * warp_size> words;
  for (std::size_t lane = 0; lane < warp_size; ++lane) {
    words[4 * lane] = x[lane];
    words[4 * lane + 1] = y[lane];
    words[4 * lane + 2] = z[lane];
    words[4 * lane + 3] = w[lane];
  }
  for (const std::size_t lane : EachLane(pattern.lanes))
    std::memcpy(host + pattern.offsets[lane], &words[4 * lane], 16);
}

// Inactive lanes have an offset of 0, so reading for all 32 stays within what was checked.
template <Space space, class T, u32 count>
[[gnu::flatten]] const Op* load(Warp& warp, const Op* op) {
  const ResolvedRequest at = resolve_request<space, AccessKind::load>(warp, *op, count * sizeof(T));
  if (at.pattern == nullptr) return general_load(warp, op);
  if (at.is_observed(warp)) before_load(warp, *op, op->info->access, at.request());
  if constexpr (count == 4) {
    read_four_words(warp, *op, at.host(), *at.pattern);
    return warp.next_op(op);
  }
  for (u32 i = 0; i < count; ++i) {
    auto& result = warp.at<Lanes<LaneOf<T>>>(op->slots[i + 1]);
    alignas(64) Lanes<LaneOf<T>> values;
    const bool is_whole = warp.active == all_lanes;
    read_element<T, count>(is_whole ? result.data() : values.data(), at.host() + i * sizeof(T), *at.pattern);
    if (!is_whole) blend_lanes(result, warp.active, values);
  }
  return warp.next_op(op);
}

template <class T, u32 count>
[[gnu::noinline, gnu::flatten]] void before_vector_store(Warp& warp, const Op& op, const Request& request) {
  alignas(64) Lanes<u32> digests{};
  for (u32 i = 0; i < count && request.region->can_race; ++i) {
    const Input<T> values(warp, op.slots[i + 1]);
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      digests[lane] = digest_word(digests[lane], static_cast<u32>(values[lane]));
      if constexpr (sizeof(T) == 8) digests[lane] = digest_word(digests[lane], static_cast<u32>(values[lane] >> 32));
    }
  }
  alignas(64) ValueDigests short_digests;
  for (unsigned lane = 0; lane < warp_size; ++lane) short_digests[lane] = static_cast<u16>(digests[lane]);
  before_store(warp, op, op.info->access, request, short_digests);
}

template <Space space, class T, u32 count>
[[gnu::flatten]] const Op* store(Warp& warp, const Op* op) {
  const ResolvedRequest at = resolve_request<space, AccessKind::store>(warp, *op, count * sizeof(T));
  if (at.pattern == nullptr) return general_store(warp, op);
  if (at.is_observed(warp)) before_vector_store<T, count>(warp, *op, at.request());
  warp.note_store(warp.frame->depth == 0 ? *op : warp.user_op(*op));
  std::byte* host = at.host();
  if constexpr (count == 4) {
    write_four_words(warp, *op, host, *at.pattern);
    return op + 1;
  }
  std::array<const LaneOf<T>*, count> elements;
  for (u32 i = 0; i < count; ++i) elements[i] = warp.at<Lanes<LaneOf<T>>>(op->slots[i + 1]).data();
  const auto write = [&](std::byte* to, unsigned lane) {
    for (u32 i = 0; i < count; ++i) {
      const auto value = static_cast<T>(elements[i][lane]);
      std::memcpy(to + i * sizeof value, &value, sizeof value);
    }
  };
  const AccessPattern& pattern = *at.pattern;
  for (unsigned first = 0; first < warp_size; first += half_warp) {
    const LaneMask lanes = pattern.lanes >> first & 0xffff;
    if (count == 1 && lanes == 0xffff && pattern.halves[first / half_warp] == Shape::contiguous) {
      copy_half<T, LaneOf<T>>(host + pattern.offsets[first], reinterpret_cast<const std::byte*>(elements[0] + first));
    } else {
      for (const unsigned lane : EachLane(lanes << first)) write(host + pattern.offsets[lane], lane);
    }
  }
  return op + 1;
}

template <Space space>
[[gnu::flatten]] const Op* atomic(Warp& warp, const Op* op) {
  const ResolvedRequest at = resolve_request<space, AccessKind::atomic>(warp, *op, op->info->access.size);
  if (at.pattern == nullptr) return general_atomic(warp, op);
  perform_atomic(warp, *op, at.request());
  return warp.next_op(op);
}

}  // namespace
}  // namespace warpgauge::engine
