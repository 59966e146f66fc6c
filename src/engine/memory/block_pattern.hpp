#pragma once

// The addresses of one load or store by all the warps of a block that runs in lockstep. See run/lockstep.hpp.

#include <memory>
#include <span>
#include <unordered_map>

#include "engine/memory/access_pattern.hpp"
#include "engine/memory/request.hpp"

namespace warpgauge::engine {

/// Like an AccessPattern, it is relative to its origin, which is the address of the first lane of the first warp.
struct BlockPattern {
  struct Part {
    AccessPattern* pattern = nullptr;  ///< Only the members that follow from its offsets are valid.
    s32 start = 0;                     ///< The offset of the warp's first lane.
    LaneMask lanes = 0;

    friend bool operator==(const Part&, const Part&) = default;
  };

  WarpMask warps = 0;
  std::array<Part, warp_size> parts{};  ///< Indexed by warp.

  // PatternPool works out the rest.
  u64 serial = 0;  ///< No other pattern of its pool has ever had this number.
  s64 low = 0;     ///< The bytes touched lie in [origin + low, origin + high).
  s64 high = 0;
  u32 warp_count = 0;
  u32 bytes = 0;                   ///< The size of all lanes' accesses together.
  bool has_disjoint_warps = true;  ///< The ranges of the warps rise, and do not overlap.
  bool has_every_lane = true;      ///< All 32 lanes of each of its warps are active.
  /// Its warps are whole and consecutive, have the same AccessPattern, and start `step` bytes after each other.
  bool is_regular = false;
  s32 step = 0;
};

/// Holds one copy of each pattern, which the instructions of a kernel share.
class PatternPool {
 public:
  /// These return the pool's copy, or null if the pool is full.
  AccessPattern* intern(const AccessPattern& pattern);
  const BlockPattern* intern(const BlockPattern& pattern);

  [[nodiscard]] std::size_t size() const { return of_warps_.size() + of_blocks_.size(); }
  [[nodiscard]] bool is_full() const { return size() >= max_patterns; }
  void clear();

 private:
  static constexpr std::size_t max_patterns = 512;

  std::unordered_multimap<u64, AccessPattern> of_warps_;  ///< These are keyed by a hash of their contents.
  std::unordered_multimap<u64, BlockPattern> of_blocks_;
  u64 serials_ = 0;
};

struct BlockAccess;

/// The parts of a store that are left until its phase is committed.
struct DeferredStore {
  u32 rows_per_warp;  ///< The size of the registers that one warp stores.
  /// Writes the data of one warp or of all, in this order, and marks it as initialized.
  void (*write)(const BlockAccess&, const RegisterRow* values, std::span<const u32> warps);
  void (*compute_digests)(const RegisterRow* values_of_warp, ValueDigests& digests);
};

/// One execution of a load or a store, with its bounds and its alignment checked.
struct BlockAccess {
  const Op* op = nullptr;
  const BlockPattern* pattern = nullptr;
  const Region* region = nullptr;
  Address origin = 0;
  const DeferredStore* store = nullptr;  ///< Null for a load.
  u32 cost = 0;                          ///< The sectors or bank conflicts of all warps.
  u32 first_value_row = 0;               ///< Where the phase keeps the values that warp 0 stores.

  [[nodiscard]] std::byte* host() const { return region->host + (origin - region->base); }
  /// The part of one warp, which must be among the pattern's.
  [[nodiscard]] Request request_of(unsigned warp) const {
    const auto& [each, start, lanes] = pattern->parts[warp];
    return {region, origin + start, &each->offsets, each->low, each->high, lanes, each->contiguous};
  }
  /// Returns the initialization flags at the origin, or null if they need no attention.
  [[nodiscard]] u8* flags() const {
    return region->initialized == nullptr || region->is_all_initialized ? nullptr
                                                                        : region->initialized + (origin - region->base);
  }
};

}  // namespace warpgauge::engine
