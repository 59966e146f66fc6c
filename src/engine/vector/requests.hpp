#pragma once

// Checks and counts a request whose lanes all fall in one region, as nearly all do.
//
// An instruction nearly always repeats its last AccessPattern, so one vector comparison stands for the checks of all 32
// lanes, and a range check does the rest. The handlers are written for that case and call nothing, so that they save no
// registers. In every other case they leave through a tail call: to refresh_and_retry() if the cache is out of date,
// and from there to the general handler if the access faults or spans regions.

#include <algorithm>
#include <utility>

#include "engine/checks/race_log.hpp"
#include "engine/memory/access_pattern.hpp"
#include "engine/run/grid.hpp"
#include "engine/run/worker.hpp"
#include "engine/vector/lanewise.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Space;
using Shape = AccessPattern::Shape;

template <Space space>
using AddressIn = std::conditional_t<space == Space::shared, u32, u64>;

inline u16 lanes_of_half(const AccessPattern& pattern, unsigned half) {
  return static_cast<u16>(pattern.lanes >> half * half_warp);
}

#if defined(__AVX512F__)
// A masked load and a permutation read any words that lie close together, with no branch on their shape.
inline bool find_windows(AccessPattern& pattern) {
  for (unsigned half = 0; half < 2; ++half) {
    const u16 lanes = lanes_of_half(pattern, half);
    const __m512i distances = _mm512_maskz_sub_epi32(lanes, _mm512_load_si512(&pattern.offsets[half * half_warp]),
                                                     _mm512_set1_epi32(pattern.half_starts[half]));
    if (_mm512_cmpgt_epu32_mask(distances, _mm512_set1_epi32(4 * (half_warp - 1))) != 0) return false;
    u32* indexes = &pattern.window_indexes[half * half_warp];
    _mm512_store_si512(indexes, _mm512_maskz_srli_epi32(lanes, distances, 2));
    u32 words = lanes;
    if (pattern.halves[half] == Shape::uniform) words = lanes != 0 ? 1 : 0;
    if (pattern.halves[half] == Shape::scattered) {
      words = 0;
      for (const unsigned lane : EachLane(lanes)) words |= 1U << indexes[lane];
    }
    pattern.window_words[half] = static_cast<u16>(words);
  }
  return true;
}
#endif

inline void find_shapes(AccessPattern& pattern, u32 size) {
  alignas(64) Lanes<s32> starts;  // Where lane 0 would be, if all lanes were consecutive.
  for (unsigned lane = 0; lane < warp_size; ++lane)
    starts[lane] = pattern.offsets[lane] - static_cast<s32>(lane * size);
  const LaneMask lanes = pattern.lanes, from_first = lanes >> first_lane(lanes);
  pattern.contiguous =
      (lanes_equal_to(starts, starts[first_lane(lanes)]) & lanes) == lanes && (from_first & (from_first + 1)) == 0;
  for (unsigned half = 0; half < 2; ++half) {
    const LaneMask whole = LaneMask{0xffff} << half * half_warp, active = lanes & whole;
    const unsigned first = active != 0 ? first_lane(active) : half * half_warp;
    if (active != 0 && (lanes_equal_to(starts, starts[first]) & active) == active) {
      pattern.halves[half] = active == whole ? Shape::contiguous : Shape::contiguous_with_gaps;
      pattern.half_starts[half] = starts[first] + static_cast<s32>(half * half_warp * size);
    } else {
      const bool is_uniform = (lanes_equal_to(pattern.offsets, pattern.offsets[first]) & active) == active;
      pattern.halves[half] = is_uniform ? Shape::uniform : Shape::scattered;
      pattern.half_starts[half] = pattern.offsets[first];
    }
  }
#if defined(__AVX512F__)
  pattern.is_windowed = size == 4 && find_windows(pattern);
#endif
}

// Caches the pattern of these addresses. Returns false if the lanes are too far apart, or differ in alignment.
template <class T>
bool cache_pattern(AccessPattern& pattern, const Lanes<T>& addresses, LaneMask lanes, u32 size) {
  constexpr T reach = T{1} << 29;
  const T origin = addresses[first_lane(lanes)];
  alignas(64) Lanes<s32> offsets;
  T spread = 0;
  s32 low = 0;
  s32 high = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const T distance = (addresses[lane] - origin) & (T{0} - T{(lanes & lane_bits[lane]) != 0});
    spread |= distance + reach;
    offsets[lane] = static_cast<s32>(distance);
  }
  pattern.lanes = 0;
  if (spread >= 2 * reach || (spread & (size - 1)) != 0) return false;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    low = std::min(low, pattern.offsets[lane] = offsets[lane]);
    high = std::max(high, offsets[lane]);
  }
  pattern.lanes = lanes;
  pattern.low = low;
  pattern.high = high + static_cast<s32>(size);
  pattern.costs.fill(AccessPattern::unknown_cost);
  pattern.log_generation = 0;
  pattern.bytes = static_cast<u16>(std::popcount(lanes) * size);
  find_shapes(pattern, size);
  return true;
}

// An inactive lane has the first lane's offset, and so adds no sector.
inline u8 count_sectors_at(const AccessPattern& pattern, u32 position) {
  alignas(64) Lanes<s32> sectors;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    sectors[lane] = (pattern.offsets[lane] + static_cast<s32>(position)) >> 5;
  return static_cast<u8>(std::popcount(first_occurrences(sectors)));
}

/// Returns the block's own shared variable that is nearest to an address, or null.
inline const Region* shared_region_near(const Warp& warp, u32 address) {
  const u32 slice = (address - warp.shared_origin) >> warp.shared_slice_bits;
  return slice < warp.shared_slices.size() ? warp.shared_slices[slice] : nullptr;
}

/// A request, as far as it is known before its pattern has been looked at.
template <Space space>
struct RequestStart {
  using T = AddressIn<space>;

  RequestStart(const Warp& warp, const Op& op)
      : addresses(warp.at<Lanes<T>>(op.slots[0])),
        lanes(warp.active),
        first(addresses[first_lane(lanes)]),
        origin(static_cast<T>(first + static_cast<T>(op.offset)) +
               (space == Space::shared ? window_base(Window::shared) : 0)),
        site(op.site + (space == Space::generic && is_shared() ? 1 : 0)),
        pattern(warp.patterns[site % pattern_cache_size]) {}

  [[nodiscard]] bool is_shared() const {
    return space == Space::shared || (space == Space::generic && origin >> 32 == window_base(Window::shared) >> 32);
  }
  [[nodiscard]] bool repeats_pattern() const {
    return pattern.site == site && pattern.lanes == lanes &&
           !any_lane_differs(addresses, first, pattern.offsets, lanes);
  }
  /// Whether the access is aligned and within the pattern's region.
  [[nodiscard]] bool is_in_region(const Warp& warp, u32 size) const {
    return origin - pattern.lowest_origin < pattern.origins && origin % size == 0 &&
           (!is_shared() || pattern.block_serial == warp.block_serial);
  }
  [[nodiscard]] u8& cost() const { return pattern.costs[origin % pattern.costs.size()]; }
  /// Whether the cache has all that a handler needs, which also shows that the access does not fault.
  [[nodiscard]] bool is_cached(const Warp& warp, u32 size) const {
    return repeats_pattern() && is_in_region(warp, size) && cost() != AccessPattern::unknown_cost;
  }

  const Lanes<T>& addresses;
  const LaneMask lanes;
  const T first;
  const Address origin;
  const u32 site;
  AccessPattern& pattern;
};

inline std::byte* host_of(const AccessPattern& pattern, Address origin) {
  return reinterpret_cast<std::byte*>(origin + pattern.host_distance);  // NOLINT(performance-no-int-to-ptr)
}

inline Request request_of(const AccessPattern& pattern, Address origin) {
  return {pattern.region, origin, &pattern.offsets, pattern.low, pattern.high, pattern.lanes, pattern.contiguous};
}

/// Ties a pattern to a region. Returns false if the op may not access it, or if the pattern does not fit into it.
inline bool cache_region(AccessPattern& pattern, const Warp& warp, const Op& op, const Region* region) {
  const OpInfo& info = *op.info;
  const auto span = static_cast<u32>(pattern.high - pattern.low);
  pattern.forget_region();
  if (region == nullptr || span > region->size || (info.access.kind != AccessKind::load && !region->writable))
    return false;
  pattern.region = region;
  pattern.lowest_origin = region->base - pattern.low;
  pattern.origins = region->size - span + 1;
  pattern.host_distance = reinterpret_cast<std::uintptr_t>(region->host) - region->base;
  pattern.block_serial = warp.block_serial;
  // Inside a toolkit function, the op that findings name depends on the caller.
  const bool needs_event = region->is_watched || region->is_recorded || (info.in_toolkit && warp.frame->depth != 0) ||
                           (region->can_race && info.needed_lanes != nullptr);
  pattern.duties = (region->initialized != nullptr ? AccessPattern::check_flags : 0) |
                   (region->can_race ? AccessPattern::append_to_log : 0) |
                   (needs_event ? AccessPattern::emit_event : 0);
  return true;
}

/// Brings the pattern and its region up to date. Returns false if the access needs the general handler.
template <Space space>
bool refresh_cache(const RequestStart<space>& request, const Warp& warp, const Op& op, u32 size) {
  AccessPattern& pattern = request.pattern;
  const Address origin = request.origin;
  if (space == Space::generic && !request.is_shared() && origin >= window_base(Window::shared)) return false;
  if (request.repeats_pattern()) {
    if (request.is_in_region(warp, size)) return true;
  } else {
    if (std::exchange(pattern.site, request.site) != request.site) pattern.forget_region();
    if (!cache_pattern(pattern, request.addresses, request.lanes, size)) return false;
    pattern.traits = AccessTraits::of(op.info->access, warp.grid().blocks_per_cluster);
  }
  const Region* region = pattern.region;
  if (request.is_shared()) {
    region = shared_region_near(warp, static_cast<u32>(origin));
  } else if (region == nullptr || !region->holds(origin, size)) {
    region = find_non_heap_region(warp, origin);
  }
  return cache_region(pattern, warp, op, region) && request.is_in_region(warp, size);
}

template <Space space>
[[gnu::noinline, gnu::flatten]] const Op* refresh_and_retry(Warp& warp, const Op* op, Handler retry, Handler general) {
  const RequestStart<space> request(warp, *op);
  const MemoryAccess& access = op->info->access;
  if (!refresh_cache(request, warp, *op, access.size)) return general(warp, op);
  if (request.cost() == AccessPattern::unknown_cost) {
    AccessPattern& pattern = request.pattern;
    const u32 position = request.origin % pattern.costs.size();
    request.cost() =
        request.is_shared() ? pattern.compute_cost(position, true, access) : count_sectors_at(pattern, position);
  }
  return retry(warp, op);
}

inline void count_load_or_store(Warp& warp, const AccessPattern& pattern, Address origin, bool is_shared) {
  SiteCounts& counts = warp.counts[pattern.site];
  const u8 cost = pattern.costs[origin % pattern.costs.size()];
  const u16 bytes = pattern.bytes;
  ++counts.executions;
  counts.cost += cost;
  if (!is_shared) counts.amount += bytes;
}

/// The CPU cannot foresee the addresses of a tile, whose rows are far apart. But an access usually moves by the same
/// `stride` from one block or one iteration to the next.
inline void prefetch_halves(const std::byte* host, s32 stride, std::array<s32, 2> half_starts) {
  constexpr s64 requests_ahead = 2;
  const std::uintptr_t later = reinterpret_cast<std::uintptr_t>(host) + requests_ahead * stride;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may be outside every object.
  for (const s64 start : half_starts) __builtin_prefetch(reinterpret_cast<const void*>(later + start), 0, 2);
}

/// The block's first warp measures the stride for all.
inline void prefetch_later_request(const Warp& warp, AccessPattern& pattern, Address origin) {
  if (warp.index == 0) {
    pattern.stride = static_cast<s32>(static_cast<u32>(origin) - pattern.previous_origin);
    pattern.previous_origin = static_cast<u32>(origin);
  }
  prefetch_halves(host_of(pattern, origin), pattern.stride, pattern.half_starts);
}

/// Whether the access must emit an event, whatever its region and its pattern are.
inline bool needs_event(const Warp& warp, const AccessPattern& pattern, bool is_shared) {
  return warp.reports_every_access() || (!is_shared && warp.worker->has_deferred_atomics_in(*pattern.region));
}

/// Returns the initialization flags at the origin, or null if they need no attention.
inline u8* flags_at(const AccessPattern& pattern, Address origin) {
  if ((pattern.duties & AccessPattern::check_flags) == 0) return nullptr;
  const Region& region = *pattern.region;
  return region.is_all_initialized ? nullptr : region.initialized + (origin - region.base);
}

/// Appends a load or a store to the race check's log, and returns that log. If it returns null, the race check needs an
/// event instead. For a store, the caller must append the digests.
template <AccessKind kind>
RaceLog* log_directly(Warp& warp, const Op& op, AccessPattern& pattern, Address origin, bool is_shared, u32 size) {
  ClusterRaceLogs& logs = *warp.race_logs;
  ClusterRaceLogs::Space& space = is_shared ? logs.shared : logs.global;
  RaceLog& log = *space.log;
  if (log.events.size() >= log.direct_limit || (kind == AccessKind::store && log.digests.is_full())) [[unlikely]]
    return nullptr;
  u32 offsets = RaceEvent::none;
  if (!pattern.contiguous) {
    if (pattern.log_generation != log.generation) [[unlikely]] {
      if (log.offsets.is_full()) return nullptr;
      pattern.log_generation = log.generation;
      pattern.logged_offsets = log.offsets.size();
      blend_lanes(log.offsets.append_in_place(), all_lanes, pattern.offsets);
    }
    offsets = pattern.logged_offsets;
  }
  const u32 digests = kind == AccessKind::store ? log.digests.size() : RaceEvent::none;
  RaceEvent& event = logs.append(space, kind, warp, op, pattern.traits, size, origin, pattern.lanes);
  event.offsets = offsets;
  event.digests = digests;
  return &log;
}

}  // namespace
}  // namespace warpgauge::engine
