#pragma once

// Loads and stores for a whole block that runs in lockstep. See run/lockstep.hpp.
//
// The addresses are compared with the op's cached BlockPattern, and one range check then covers every warp. A handler
// returns false if the access needs anything more, which abandons the phase.

#include "engine/run/phase_journal.hpp"
#include "engine/vector/memory.hpp"

namespace warpgauge::engine {
namespace {

using CachedAccess = PhaseJournal::CachedAccess;

template <class T>
[[gnu::noinline, gnu::flatten]] bool repeats_each_part(const RunningWarps& running, const Op& op, T first,
                                                       const BlockPattern& pattern) {
  const OperandOfWarps addresses = running.operand(op.slots[0]);
  for (const unsigned index : EachLane(pattern.warps)) {
    const auto& [of_warp, start, lanes] = pattern.parts[index];
    if (running.lanes.of(index) != lanes) return false;
    if (!op.info->has_fixed_address &&
        any_lane_differs(addresses.of<Lanes<T>>(index), static_cast<T>(first + start), of_warp->offsets, lanes))
      return false;
  }
  return true;
}

template <class T>
bool repeats_block_pattern(const RunningWarps& running, const Op& op, T first, const BlockPattern& pattern) {
  if (pattern.warps != running.lanes.warps()) return false;
  if (!pattern.is_regular || running.lanes.partial_warps() != 0) return repeats_each_part(running, op, first, pattern);
  if (op.info->has_fixed_address) return true;
  const OperandOfWarps addresses = running.operand(op.slots[0]);
  const unsigned leader = first_lane(pattern.warps);
  return !any_row_differs(&addresses.of(leader), addresses.stride, pattern.warp_count, first, pattern.step,
                          pattern.parts[leader].pattern->offsets);
}

/// Returns null if the lanes are too far apart, or differ in alignment.
template <class T>
[[gnu::noinline, gnu::flatten]] const BlockPattern* find_block_pattern(const RunningWarps& running, const Op& op,
                                                                       T first, PatternPool& pool) {
  constexpr T reach = T{1} << 30;
  const u32 size = op.info->access.size;
  BlockPattern pattern{.warps = running.lanes.warps()};
  AccessPattern* latest = nullptr;
  for (const unsigned index : EachLane(pattern.warps)) {
    const Lanes<T>& addresses = running.warps[index].at<Lanes<T>>(op.slots[0]);
    const LaneMask lanes = running.lanes.of(index);
    const T origin = addresses[first_lane(lanes)], start = origin - first;
    if (start + reach >= 2 * reach || start % size != 0) return nullptr;
    if (latest == nullptr || latest->lanes != lanes || any_lane_differs(addresses, origin, latest->offsets, lanes)) {
      AccessPattern of_warp;
      if (!cache_pattern(of_warp, addresses, lanes, size) || (latest = pool.intern(of_warp)) == nullptr) return nullptr;
    }
    pattern.parts[index] = {latest, static_cast<s32>(start), lanes};
  }
  return pool.intern(pattern);
}

/// Checks an access and adds it to the journal, or else returns null. `stride` becomes the distance that its origin has
/// moved since the op last ran.
template <Space space, AccessKind kind>
BlockAccess* resolve_for_block(const RunningWarps& running, const Op& op, u32 size, s32& stride) {
  using T = AddressIn<space>;
  constexpr bool is_shared = space == Space::shared;
  const WarpMask warps = running.lanes.warps();
  const Warp& leader = running.warps[first_lane(warps)];
  const LaneMask first_lanes = running.lanes.of(first_lane(warps));
  PhaseJournal& journal = *running.journal;
  CachedAccess& cached = journal.cache_for(op, warps, first_lanes);
  const T first = leader.at<Lanes<T>>(op.slots[0])[first_lane(first_lanes)];
  if (cached.op != &op || !repeats_block_pattern(running, op, first, *cached.pattern)) [[unlikely]] {
    const BlockPattern* pattern = find_block_pattern(running, op, first, journal.patterns);
    if (pattern == nullptr) return nullptr;
    cached.op = &op;
    cached.pattern = pattern;
    cached.costs.fill(CachedAccess::unknown_cost);
  }

  const BlockPattern& pattern = *cached.pattern;
  const Address origin =
      static_cast<T>(first + static_cast<T>(op.offset)) + (is_shared ? window_base(Window::shared) : 0);
  const auto is_within = [&](const Region* region) {
    return region != nullptr && region->holds(origin + pattern.low, pattern.high - pattern.low);
  };
  const Region* region = is_shared ? shared_region_near(leader, static_cast<u32>(origin)) : cached.region;
  if (!is_within(region) && (is_shared || !is_within(region = cached.region = find_non_heap_region(leader, origin))))
    return nullptr;
  if (origin % size != 0 || (kind == AccessKind::store && !region->writable) || region->is_watched ||
      (region->can_race && op.info->needed_lanes != nullptr) ||
      (!is_shared && leader.worker->has_deferred_atomics_in(*region)))
    return nullptr;

  const u32 position = origin % cached.costs.size();
  u32 cost = cached.costs[position];
  if (cost == CachedAccess::unknown_cost) cost = PhaseJournal::compute_cost(cached, position, is_shared);
  if (!is_shared)
    stride =
        static_cast<s32>(static_cast<u32>(origin) - std::exchange(cached.previous_origin, static_cast<u32>(origin)));
  BlockAccess* access = journal.add_access();
  if (access != nullptr) *access = {.op = &op, .pattern = &pattern, .region = region, .origin = origin, .cost = cost};
  return access;
}

template <u32 size>
[[gnu::noinline, gnu::flatten]] bool are_all_initialized(const u8* flags, const BlockPattern& pattern) {
  // One scan of the whole range is usually enough.
  constexpr s64 short_range_per_warp = 512;
  const s64 range = pattern.high - pattern.low;
  if (range <= short_range_per_warp * pattern.warp_count && std::memchr(flags + pattern.low, 0, range) == nullptr)
    return true;
  bool are_all = true;
  for (const unsigned index : EachLane(pattern.warps))
    are_all &= are_initialized<size>(flags + pattern.parts[index].start, *pattern.parts[index].pattern);
  return are_all;
}

template <class T, u32 count>
[[gnu::noinline, gnu::flatten]] bool read_each_part(const RunningWarps& running, const BlockAccess& access,
                                                    s32 stride) {
  const std::byte* host = access.host();
  for (const unsigned index : EachLane(access.pattern->warps)) {
    const auto& [pattern, start, lanes] = access.pattern->parts[index];
    if (stride != 0) prefetch_halves(host + start, stride, pattern->half_starts);
    read_lanes<T, count>(running.warps[index], *access.op, host + start, *pattern);
  }
  return true;
}

template <Space space, class T, u32 count>
[[gnu::flatten]] bool load_for_block(const RunningWarps& running, const Op& op) {
  constexpr u32 size = count * sizeof(T);
  s32 stride = 0;
  const BlockAccess* access = resolve_for_block<space, AccessKind::load>(running, op, size, stride);
  if (access == nullptr) return false;
  const BlockPattern& pattern = *access->pattern;
  if (const u8* flags = access->flags(); flags != nullptr && !are_all_initialized<size>(flags, pattern)) return false;
#if defined(__AVX512F__)
  const unsigned leader = first_lane(pattern.warps);
  if (const AccessPattern& each = *pattern.parts[leader].pattern; size == 4 && pattern.is_regular && each.is_windowed) {
    const WindowReader reader(each);
    const OperandOfWarps results = running.operand(op.slots[1]);
    const std::array<s32, 2> half_starts = each.half_starts;
    const std::byte* host = access->host();
    std::byte* result = &results.of(leader);
    const s64 step = pattern.step;
    const bool is_contiguous = each.halves[0] == Shape::contiguous && each.halves[1] == Shape::contiguous;
    for (u32 left = pattern.warp_count; left != 0; --left, host += step, result += results.stride) {
      if (space != Space::shared) prefetch_halves(host, stride, half_starts);
      if (is_contiguous) {
        copy_half<u32, u32>(result, host);
        copy_half<u32, u32>(result + half_warp * size, host + half_starts[1]);
      } else {
        reader.read(host, all_lanes, *reinterpret_cast<Lanes<u32>*>(result));
      }
    }
    return true;
  }
#endif
  return read_each_part<T, count>(running, *access, stride);
}

/// The registers that a warp stores are copied one after another.
template <class T, u32 count>
StoredValues<T, count> values_in(const RegisterRow* rows) {
  StoredValues<T, count> values;
  for (u32 i = 0; i < count; ++i) values[i] = reinterpret_cast<const Lanes<LaneOf<T>>*>(rows) + i;
  return values;
}

template <class T, u32 count>
inline constexpr u32 stored_rows = count * sizeof(Lanes<LaneOf<T>>) / sizeof(RegisterRow);

template <class T, u32 count>
[[gnu::flatten]] void write_for_block(const BlockAccess& access, const RegisterRow* rows, std::span<const u32> warps) {
  std::byte* host = access.host();
  u8* flags = access.flags();
  const auto& parts = access.pattern->parts;
  const unsigned leader = first_lane(access.pattern->warps);
  const AccessPattern& each = *parts[leader].pattern;
  // Where warps write apart from each other, their order does not matter.
  if (count == 1 && warps.size() > 1 && access.pattern->is_regular && access.pattern->has_disjoint_warps &&
      each.halves[0] == Shape::contiguous && each.halves[1] == Shape::contiguous) {
    const s64 step = access.pattern->step, warp_count = access.pattern->warp_count, second = each.half_starts[1];
    const auto* values = reinterpret_cast<const LaneOf<T>*>(rows + leader * stored_rows<T, count>);
    for (s64 i = 0; i < warp_count; ++i, values += warp_size) {
      copy_half<T, LaneOf<T>>(host + i * step, reinterpret_cast<const std::byte*>(values));
      copy_half<T, LaneOf<T>>(host + i * step + second, reinterpret_cast<const std::byte*>(values + half_warp));
    }
    for (s64 i = 0; i < warp_count && flags != nullptr; ++i) set_initialized<sizeof(T)>(flags + i * step, each);
    return;
  }
  for (const u32 index : warps) {
    const auto [pattern, start, lanes] = parts[index];
    if (lanes == 0) continue;
    write_lanes<T, count>(host + start, *pattern, values_in<T, count>(rows + index * stored_rows<T, count>));
    if (flags != nullptr) set_initialized<count * sizeof(T)>(flags + start, *pattern);
  }
}

template <class T, u32 count>
[[gnu::flatten]] void digest_rows(const RegisterRow* rows, ValueDigests& digests) {
  compute_digests<T, count>(values_in<T, count>(rows), digests);
}

template <Space space, class T, u32 count>
[[gnu::flatten]] bool store_for_block(const RunningWarps& running, const Op& op) {
  static constexpr DeferredStore deferred{stored_rows<T, count>, write_for_block<T, count>, digest_rows<T, count>};
  s32 stride = 0;
  BlockAccess* access = resolve_for_block<space, AccessKind::store>(running, op, count * sizeof(T), stride);
  if (access == nullptr) return false;
  auto* copies = reinterpret_cast<Lanes<LaneOf<T>>*>(running.journal->defer_store(*access, deferred));
  if (copies == nullptr) return false;
  const BlockPattern& pattern = *access->pattern;
  // It is cheaper to copy the registers of the warps in between too.
  const unsigned leader = first_lane(pattern.warps), end = std::bit_width(pattern.warps);
  for (u32 i = 0; i < count; ++i) {
    const OperandOfWarps values = running.operand(op.slots[i + 1]);
    for (unsigned index = leader; index < end; ++index)
      blend_lanes(copies[index * count + i], all_lanes, values.of<Lanes<LaneOf<T>>>(index));
  }
  if (space != Space::shared && pattern.is_regular) {
    const std::array<s32, 2> half_starts = pattern.parts[leader].pattern->half_starts;
    const std::byte* host = access->host();
    for (s64 i = 0; i < pattern.warp_count; ++i) prefetch_halves(host + i * pattern.step, stride, half_starts);
  }
  return true;
}

// An access through a generic address does not run in lockstep.

template <Space space, class T, u32 count>
constexpr Handlers load_handlers() {
  if constexpr (space == Space::generic) {
    return load_for_warp<space, T, count>;
  } else {
    return {load_for_warp<space, T, count>, load_for_block<space, T, count>};
  }
}

template <Space space, class T, u32 count>
constexpr Handlers store_handlers() {
  if constexpr (space == Space::generic) {
    return store_for_warp<space, T, count>;
  } else {
    return {store_for_warp<space, T, count>, store_for_block<space, T, count>};
  }
}

template <Space space, class T, u32 count>
inline constexpr Handlers load = load_handlers<space, T, count>();
template <Space space, class T, u32 count>
inline constexpr Handlers store = store_handlers<space, T, count>();

}  // namespace
}  // namespace warpgauge::engine
