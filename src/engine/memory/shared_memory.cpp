#include "engine/memory/shared_memory.hpp"

#include <cstring>

#include "engine/run/grid.hpp"

namespace warpgauge::engine {

SharedMemory::SharedMemory(const Grid& grid, u32 rank) : layout_(grid.shared_layout) {
  u64 total = 0;
  for (const SharedLayout::Placement& variable : layout_.variables()) {
    regions_.push_back(
        {.base = window_base(Window::shared) + layout_.in_rank(variable.address, rank), .size = variable.size});
    total += round_up(variable.size, sizeof(RegisterRow));
  }
  slices_.reserve(layout_.slices().size());
  for (const u16 variable : layout_.slices()) slices_.push_back(&regions_[variable]);
  contents_.resize(total / sizeof(RegisterRow));
  u64 offset = 0;
  for (Region& region : regions_) {
    region.host = reinterpret_cast<std::byte*>(contents_.data()) + offset;
    offset += round_up(region.size, sizeof(RegisterRow));
  }
}

const Region* SharedMemory::region_near(Address address) const {
  const u32 variable = layout_.variable_near(static_cast<u32>(address));
  return variable < regions_.size() ? &regions_[variable] : nullptr;
}

void SharedMemory::reset() {
  if (!contents_.empty()) std::memset(contents_.data(), 0, contents_.size() * sizeof(RegisterRow));
}

}  // namespace warpgauge::engine
