#include "engine/run/phase_journal.hpp"

#include <algorithm>
#include <utility>

namespace warpgauge::engine {
namespace {

// Every store is compared with every other access, and its values should stay in the CPU's cache.
constexpr std::size_t max_phase_accesses = 4096;
constexpr std::size_t max_phase_stores = 64;
constexpr u32 max_value_rows = 4096;

bool ranges_overlap(const BlockAccess& a, const BlockAccess& b) {
  return a.origin + a.pattern->low < b.origin + b.pattern->high &&
         b.origin + b.pattern->low < a.origin + a.pattern->high;
}

// A warp's own store changes only what it loads later. Ranges stand for the lanes, so this errs towards a dependence.
bool may_depend_on(const BlockAccess& load, const BlockAccess& store) {
  const bool is_later = &load > &store;
  if (load.pattern == store.pattern && load.origin == store.origin)
    return is_later || !load.pattern->has_disjoint_warps;
  const auto distance = static_cast<s64>(store.origin - load.origin);
  for (const unsigned writer : EachLane(store.pattern->warps)) {
    const BlockPattern::Part& written = store.pattern->parts[writer];
    const s64 low = distance + written.start + written.pattern->low;
    const s64 high = distance + written.start + written.pattern->high;
    for (const unsigned reader : EachLane(load.pattern->warps & ~(is_later ? 0 : lane_bit(writer)))) {
      const BlockPattern::Part& read = load.pattern->parts[reader];
      if (s64{read.start} + read.pattern->low < high && low < s64{read.start} + read.pattern->high) return true;
    }
  }
  return false;
}

}  // namespace

PhaseJournal::PhaseJournal(const Program& program)
    : caches_(std::bit_ceil(static_cast<u32>(std::clamp<std::size_t>(2 * program.sites.size(), 64, 4096)))) {}

void PhaseJournal::begin() {
  counts_.clear();
  accesses_.clear();
  stores_.clear();
  value_rows_ = 0;
  if (!patterns.is_full()) return;
  patterns.clear();
  caches_.clear();
}

void PhaseJournal::forget_regions() { caches_.clear(); }

u16 PhaseJournal::compute_cost(CachedAccess& cached, u32 position, bool is_shared) {
  u32 total = 0, cost = 0;
  std::pair<const AccessPattern*, u32> previous;
  for (const unsigned warp : EachLane(cached.pattern->warps)) {
    const BlockPattern::Part& part = cached.pattern->parts[warp];
    const u32 warp_position = (position + static_cast<u32>(part.start)) % cached.costs.size();
    const std::pair<const AccessPattern*, u32> current{part.pattern, warp_position};
    if (std::exchange(previous, current) != current)
      cost = part.pattern->compute_cost(warp_position, is_shared, cached.op->info->access);
    total += cost;
  }
  return cached.costs[position] = static_cast<u16>(total);
}

bool PhaseJournal::make_room() {
  if (accesses_.size() >= max_phase_accesses) return false;
  accesses_.make_room();
  return true;
}

RegisterRow* PhaseJournal::defer_store(BlockAccess& access, const DeferredStore& store) {
  const u32 first_row = value_rows_;
  value_rows_ += std::bit_width(access.pattern->warps) * store.rows_per_warp;
  stores_.push_back(accesses_.size() - 1);
  if (stores_.size() > max_phase_stores || value_rows_ > max_value_rows) return nullptr;
  access.store = &store;
  access.first_value_row = first_row;
  if (values_.size() < value_rows_) values_.resize(value_rows_);
  return &values_[first_row];
}

bool PhaseJournal::loads_are_valid() const {
  for (const u32 index : stores_) {
    const BlockAccess& store = accesses_[index];
    for (const BlockAccess& load : accesses_) {
      if (load.region == store.region && load.store == nullptr && ranges_overlap(load, store) &&
          may_depend_on(load, store))
        return false;
    }
  }
  return true;
}

void PhaseJournal::commit(std::span<const u32> warp_order, SiteCounts* counts) const {
  for (const Count& count : counts_) {
    SiteCounts& site = counts[count.site];
    site.executions += count.executions;
    site.amount += count.amount;
    site.cost += count.cost;
  }
  for (const BlockAccess& access : accesses_) {
    SiteCounts& site = counts[access.op->site];
    site.executions += access.pattern->warp_count;
    site.amount += access.region->is_shared() ? 0 : access.pattern->bytes;
    site.cost += access.cost;
  }
  bool stores_overlap = false;
  for (std::size_t i = 1; i < stores_.size(); ++i) {
    for (std::size_t k = 0; k < i; ++k) stores_overlap |= ranges_overlap(accesses_[stores_[i]], accesses_[stores_[k]]);
  }
  // Only stores to the same bytes need to be made warp by warp.
  const std::size_t step = stores_overlap ? 1 : warp_order.size();
  for (std::size_t first = 0; first < warp_order.size(); first += step) {
    for (const u32 index : stores_) {
      const BlockAccess& access = accesses_[index];
      access.store->write(access, &values_[access.first_value_row], warp_order.subspan(first, step));
    }
  }
}

}  // namespace warpgauge::engine
