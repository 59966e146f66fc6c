#pragma once

#include "engine/memory/access_traits.hpp"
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

/// The addresses of a load or a store, relative to its first lane, and all that follows from them. An instruction
/// nearly always repeats its pattern and stays in its region. So one comparison with the cached pattern and one range
/// check stand for the checks of all lanes, and give the sectors or conflicts to count and the fastest way to move the
/// data.
struct alignas(64) AccessPattern {
  /// How the active lanes of half a warp lie in memory.
  enum class Shape : u8 {
    scattered,
    contiguous,
    contiguous_with_gaps,  ///< Some lanes are inactive, and the others are where they would be if all were contiguous.
    uniform,
  };
  /// What the checks need from an access.
  enum Duty : u8 { check_flags = 1, append_to_log = 2, emit_event = 4 };
  static constexpr u8 unknown_cost = 0xff;

  Lanes<s32> offsets{};  ///< 0 for inactive lanes.
  /// If the pattern `is_windowed`, the index of each lane's word in the window of its half.
  Lanes<u32> window_indexes{};
  LaneMask lanes = 0;
  u32 site = 0;

  // These describe the region that the instruction accessed last. The access is within it if the first lane's address
  // is one of the `origins` addresses from `lowest_origin` on.
  const Region* region = nullptr;
  Address lowest_origin = 0;
  u64 origins = 0;
  std::uintptr_t host_distance = 0;  ///< From an address to its byte in host memory.
  u32 block_serial = 0;              ///< For shared memory, the Block that owns the region.
  u8 duties = 0;

  bool contiguous = false;
  /// Each lane accesses one word, and those of each half lie within a window of 16 words.
  bool is_windowed = false;
  AccessTraits traits{};
  /// The offset of each half's window. Without one, it is the offset of the half's first lane, as if that were active.
  std::array<s32, 2> half_starts{};
  std::array<u16, 2> window_words{};  ///< A bit for each word of a window that may be read.
  std::array<Shape, 2> halves{};      ///< The shapes of lanes 0 to 15, and of lanes 16 to 31.
  u16 bytes = 0;                      ///< The size of all lanes' accesses together.

  /// Sectors or bank conflicts, indexed by the first lane's offset within a sector.
  std::array<u8, 32> costs{};
  u64 log_generation = 0;
  u32 logged_offsets = 0;   ///< The index of `offsets` in the RaceLog of that generation.
  u32 previous_origin = 0;  ///< The low bits of the address that the first warp of a block accessed last.
  s32 stride = 0;           ///< How far that address moved.
  s32 low = 0;
  s32 high = 0;

  void forget_region() {
    region = nullptr;
    origins = 0;
  }
  /// Counts the cost at this position and remembers it.
  u8 compute_cost(u32 position, bool is_shared, const MemoryAccess& access);
};

/// Returns the region at a global address, but not one from device malloc: a kernel could free that while an
/// AccessPattern still points to it.
const Region* find_non_heap_region(const Warp& warp, Address address);

/// Each worker caches this many patterns, indexed by site number modulo this size.
inline constexpr u32 pattern_cache_size = 256;

}  // namespace warpgauge::engine
