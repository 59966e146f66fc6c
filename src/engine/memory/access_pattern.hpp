#pragma once

#include "engine/memory/address_space.hpp"
#include "engine/program/op.hpp"

namespace warpgauge::engine {

/// Counts the distinct 32-byte sectors that the lanes touch. Each lane's access is aligned, so it lies within one
/// sector.
u32 count_sectors(const Lanes<Address>& addresses, LaneMask lanes);

/// Counts the passes over the banks that a request takes if it has no conflicts. Wide accesses take several.
u32 count_phases(const Lanes<Address>& addresses, LaneMask lanes, u32 size, AccessKind kind);

/// Counts the bank conflicts of a request, which are the extra passes that an H100 makes over its 32 four-byte banks.
u32 count_bank_conflicts(const Lanes<Address>& addresses, LaneMask lanes, u32 size, AccessKind kind);

/// The addresses of a load or a store, relative to its first lane. An instruction nearly always repeats its pattern, so
/// one comparison with the cached pattern gives the range to check, the sectors or conflicts to count, and the fastest
/// way to move the data.
struct alignas(64) AccessPattern {
  enum class Shape : u8 { scattered, contiguous, uniform };
  static constexpr u8 unknown_cost = 0xff;

  Lanes<s32> offsets{};  ///< 0 for inactive lanes.
  LaneMask lanes = 0;
  u32 site = 0;
  s32 low = 0;
  s32 high = 0;
  const Region* region = nullptr;  ///< The allocation that the instruction accessed last.
  std::array<Shape, 2> halves{};   ///< The shapes of lanes 0 to 15, and of lanes 16 to 31.
  bool contiguous = false;
  /// Sectors or bank conflicts, indexed by the first lane's offset within a sector.
  std::array<u8, 32> costs{};

  /// Counts the cost at this position and remembers it.
  u8 compute_cost(u32 position, bool is_shared, const MemoryAccess& access);
};

/// Returns the region at a global address, but not one from device malloc: a kernel could free that while an
/// AccessPattern still points to it.
const Region* find_non_heap_region(const Warp& warp, Address address);

/// Each worker caches this many patterns, indexed by site number modulo this size.
inline constexpr u32 pattern_cache_size = 256;

}  // namespace warpgauge::engine
