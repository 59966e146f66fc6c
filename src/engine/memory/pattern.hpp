#pragma once

#include "engine/memory/address_space.hpp"
#include "engine/program/op.hpp"

namespace warpgauge::engine {

/// The distinct aligned 32-byte pieces that the lanes touch. Each lane's access is aligned, so it lies in one.
u32 count_sectors(const Lanes<Address>& addresses, LaneMask lanes);

/// The extra passes over the 32 four-byte banks, as an H100 makes them.
u32 count_bank_conflicts(const Lanes<Address>& addresses, LaneMask lanes, u32 size, AccessKind kind);

/// How the lanes of a load or store lie relative to the first. An instruction nearly always repeats its pattern, so
/// one comparison with the last gives the extent to check, the cost to count and the quickest way to move the data.
struct alignas(64) Pattern {
  enum class Shape : u8 { scattered, contiguous, uniform };
  static constexpr u8 unknown_cost = 0xff;

  Lanes<s32> offsets{};  ///< 0 for inactive lanes.
  LaneMask lanes = 0;
  u32 site = 0;
  s32 low = 0;
  s32 high = 0;
  const Region* region = nullptr;  ///< The allocation that it was last in.
  std::array<Shape, 2> halves{};   ///< Of lanes 0 to 15, and 16 to 31.
  bool contiguous = false;
  std::array<u8, 32> costs{};  ///< By the first lane's position in a sector.

  /// Counts the cost at this position and remembers it.
  u8 learn_cost(u32 position, bool is_shared, const MemoryAccess& access);
};

/// The allocation at this global address, unless a kernel could free it: a Pattern keeps it for the whole launch.
const Region* find_lasting_region(const Warp& warp, Address address);

/// A worker has this many, which sites share by their number.
inline constexpr u32 pattern_cache_size = 256;

}  // namespace warpgauge::engine
