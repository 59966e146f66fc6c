#include "engine/memory/tensor_memory.hpp"

#include <algorithm>

namespace warpgauge::engine {
namespace {

u32 units_of(u32 column, u32 count) {
  constexpr u32 unit = TensorMemory::smallest_allocation;
  return static_cast<u32>(low_mask((column + count + unit - 1) / unit) & ~low_mask(column / unit));
}

}  // namespace

u32 TensorMemory::allocated_units() const {
  u32 units = 0;
  for (const Allocation& allocation : allocations_) units |= units_of(allocation.column, allocation.columns);
  return units;
}

std::optional<u32> TensorMemory::allocate(u32 count, const Op& op, u32 thread) {
  words_.resize(std::size_t{lanes} * columns);
  for (u32 column = 0; column + count <= columns; column += smallest_allocation) {
    if ((allocated_units() & units_of(column, count)) != 0) continue;
    allocations_.push_back({column, count, &op, thread});
    // No result may depend on which block used this memory before.
    for (u32 lane = 0; lane < lanes; ++lane) std::fill_n(word(lane, column), count, 0);
    return column;
  }
  return std::nullopt;
}

bool TensorMemory::free(u32 column, u32 count) {
  if (column % smallest_allocation != 0 || !is_allocated(column, count)) return false;
  std::vector<Allocation> kept;
  for (const Allocation& one : allocations_) {
    const u32 end = one.column + one.columns, after = std::max(one.column, column + count);
    if (one.column < column) kept.push_back({one.column, std::min(end, column) - one.column, one.op, one.thread});
    if (after < end) kept.push_back({after, end - after, one.op, one.thread});
  }
  allocations_ = std::move(kept);
  return true;
}

bool TensorMemory::is_allocated(u32 column, u32 count) const {
  return column < columns && count <= columns - column && (units_of(column, count) & ~allocated_units()) == 0;
}

}  // namespace warpgauge::engine
