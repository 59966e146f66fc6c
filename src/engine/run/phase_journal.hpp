#pragma once

#include <span>
#include <vector>

#include "engine/log_buffer.hpp"
#include "engine/memo_table.hpp"
#include "engine/memory/block_pattern.hpp"
#include "engine/program/program.hpp"

namespace warpgauge::engine {

/// The effects of a phase that runs in lockstep, which are held back until the phase is known to be valid. It also has
/// the caches of the handlers that write to it. lockstep.hpp has the overview.
class PhaseJournal {
 public:
  /// What a load or a store did the last time that it ran with the same warps and lanes.
  struct CachedAccess {
    static constexpr u16 unknown_cost = 0xffff;

    const Op* op = nullptr;
    const BlockPattern* pattern = nullptr;
    const Region* region = nullptr;  ///< For global memory, the allocation.
    u32 previous_origin = 0;         ///< Its low bits.
    /// The sectors or bank conflicts of all warps, indexed by the origin's offset within a sector.
    std::array<u16, 32> costs{};
  };

  explicit PhaseJournal(const Program& program);

  /// Starts an empty phase.
  void begin();
  /// The allocations that the caches point to may have been freed.
  void forget_regions();

  // For the handlers.

  /// An op has an entry for each set of warps and of first lanes, as in the steps of a reduction. The entry that this
  /// returns may be empty, or another op's.
  [[nodiscard]] CachedAccess& cache_for(const Op& op, WarpMask warps, LaneMask first_lanes) {
    return caches_[(((u64{warps} << 32 | first_lanes) + 0x632be59bd9b4e019 * op.site) ^ warps) * 0x9e3779b97f4a7c15];
  }
  /// Works out and remembers the cost of the cached pattern with its origin at this offset within a sector.
  static u16 compute_cost(CachedAccess& cached, u32 position, bool is_shared);
  void count(u32 site, u32 executions, u32 amount, u32 cost) {
    counts_.make_room();
    Count& count = counts_.append_in_place();
    count.site = site;
    count.executions = executions;
    count.amount = amount;
    count.cost = cost;
  }
  /// Appends a load for the caller to fill in. Returns null if the phase has become too large.
  BlockAccess* add_access() { return accesses_.is_full() && !make_room() ? nullptr : &accesses_.append_in_place(); }
  /// Makes a store of the latest access. The caller must copy each warp's values to its place in the returned rows.
  /// Returns null if the phase has become too large.
  RegisterRow* defer_store(BlockAccess& access, const DeferredStore& store);

  /// Whether each load has read what it would have read if the warps had run one after another.
  [[nodiscard]] bool loads_are_valid() const;
  /// Makes the stores as if the warps had run in this order, and adds to the counters.
  void commit(std::span<const u32> warp_order, SiteCounts* counts) const;

  /// In program order.
  [[nodiscard]] std::span<const BlockAccess> accesses() const { return {accesses_.begin(), accesses_.end()}; }
  [[nodiscard]] const RegisterRow* values() const { return values_.data(); }
  [[nodiscard]] bool is_too_long() const { return counts_.size() > max_counts; }

  PatternPool patterns;

 private:
  static constexpr std::size_t max_counts = 1 << 15;

  struct Count {
    u32 site, executions, amount, cost;
  };

  bool make_room();

  MemoTable<CachedAccess> caches_;
  LogBuffer<Count> counts_;
  LogBuffer<BlockAccess> accesses_;
  std::vector<u32> stores_;  ///< Indexes into `accesses_`.
  std::vector<RegisterRow> values_;
  u32 value_rows_ = 0;
};

}  // namespace warpgauge::engine
