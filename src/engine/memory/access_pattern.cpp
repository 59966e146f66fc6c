#include "engine/memory/access_pattern.hpp"

#include <algorithm>
#include <utility>

#include "engine/run/grid.hpp"
#include "engine/run/warp.hpp"

namespace warpgauge::engine {
namespace {

constexpr u32 sector_bytes = 32;
constexpr u32 bank_bytes = 4;
constexpr u32 shared_banks = 32;

// Sorts values into 32 classes by their low bits, and counts the distinct ones of each.
class DistinctValues {
 public:
  /// Returns the number of distinct values that the class now has, or 0 if the value was already in it.
  u32 add(unsigned lane, u64 value, u32 value_class) {
    LaneMask& holders = holders_[value_class];
    for (const unsigned other : EachLane(holders)) {
      if (values_[other] == value) return 0;
    }
    values_[lane] = value;
    holders |= lane_bit(lane);
    return ++counts_[value_class];
  }

 private:
  Lanes<u64> values_;
  std::array<LaneMask, 32> holders_{};
  std::array<u8, 32> counts_{};
};

bool pairs_share_addresses(const Lanes<Address>& addresses, LaneMask lanes) {
  for (unsigned lane = 0; lane < warp_size; lane += 2) {
    if ((lanes >> lane & 3) == 3 && addresses[lane] != addresses[lane + 1]) return false;
  }
  return true;
}

u32 lanes_per_phase(const Lanes<Address>& addresses, LaneMask lanes, u32 size, AccessKind kind) {
  const bool is_paired = size > bank_bytes && kind == AccessKind::load && pairs_share_addresses(addresses, lanes);
  return shared_banks * bank_bytes / std::max(size, bank_bytes) * (is_paired ? 2 : 1);
}

}  // namespace

u32 count_sectors(const Lanes<Address>& addresses, LaneMask lanes) {
  // Addresses usually rise with the lanes, and then each change of sector is a new one.
  u32 count = 0;
  u64 previous = 0;
  bool rises = true;
  for (const unsigned lane : EachLane(lanes)) {
    const u64 sector = addresses[lane] / sector_bytes + 1;
    rises &= sector >= previous;
    count += std::exchange(previous, sector) != sector ? 1 : 0;
  }
  if (rises) return count;
  DistinctValues sectors;
  count = 0;
  for (const unsigned lane : EachLane(lanes)) {
    const u64 sector = addresses[lane] / sector_bytes;
    count += sectors.add(lane, sector, static_cast<u32>(sector * 0x9e3779b97f4a7c15 >> 59)) != 0 ? 1 : 0;
  }
  return count;
}

u32 count_phases(const Lanes<Address>& addresses, LaneMask lanes, u32 size, AccessKind kind) {
  const u32 phase_lanes = lanes_per_phase(addresses, lanes, size, kind);
  u32 phases = 0;
  for (u32 first = 0; first < warp_size; first += phase_lanes)
    phases += (lanes >> first & low_mask(phase_lanes)) != 0 ? 1 : 0;
  return phases;
}

u32 count_bank_conflicts(const Lanes<Address>& addresses, LaneMask lanes, u32 size, AccessKind kind) {
  const u32 phase_lanes = lanes_per_phase(addresses, lanes, size, kind);
  u32 conflicts = 0;
  for (u32 first = 0; first < warp_size; first += phase_lanes) {
    // Wide accesses are aligned, so two of them conflict either in all their words or in none. Only the first word
    // needs to be counted.
    const LaneMask phase = lanes & static_cast<LaneMask>(low_mask(phase_lanes) << first);
    u32 banks = 0, shared = 0;
    for (const unsigned lane : EachLane(phase)) {
      const u32 bank = u32{1} << addresses[lane] / bank_bytes % shared_banks;
      shared |= banks & bank;
      banks |= bank;
    }
    if (shared == 0) continue;
    DistinctValues words;
    u32 passes = 1;
    for (const unsigned lane : EachLane(phase)) {
      const u64 word = addresses[lane] / bank_bytes;
      passes = std::max(passes, words.add(lane, word, word % shared_banks));
    }
    conflicts += passes - 1;
  }
  return conflicts;
}

u8 AccessPattern::compute_cost(u32 position, bool is_shared, const MemoryAccess& access) {
  Lanes<Address> addresses;
  for (unsigned lane = 0; lane < warp_size; ++lane) addresses[lane] = (u64{1} << 32) + position + s64{offsets[lane]};
  const u32 cost = is_shared ? count_bank_conflicts(addresses, lanes, access.machine_size(), access.kind)
                             : count_sectors(addresses, lanes);
  return costs[position] = static_cast<u8>(cost);
}

const Region* find_non_heap_region(const Warp& warp, Address address) {
  const Allocation* allocation = warp.grid().reach(address);
  return allocation == nullptr || allocation->info.kind == MemoryKind::heap ? nullptr : &allocation->region;
}

}  // namespace warpgauge::engine
