#pragma once

#include <span>
#include <vector>

#include "engine/memory/address_space.hpp"

namespace warpgauge::engine {

struct Grid;
class SharedLayout;

/// The shared variables of one block. They are apart in the device's address space, but adjacent in host memory.
class SharedMemory {
 public:
  SharedMemory(const Grid& grid, u32 rank);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  /// Zeroes the contents for the next block.
  void reset();

  /// In the order of Program::shared_variables.
  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
  [[nodiscard]] std::span<Region> regions() { return regions_; }
  [[nodiscard]] const std::vector<RegisterRow>& contents() const { return contents_; }
  /// The region that is nearest to each of SharedLayout::slices().
  [[nodiscard]] std::span<const Region* const> slices() const { return slices_; }
  /// Returns the region that holds a generic address of this block, or else the nearest one. It may be null.
  [[nodiscard]] const Region* region_near(Address address) const;
  /// The position in contents(), in bytes, of an address that a region holds.
  [[nodiscard]] u32 offset_of(const Region& region, Address address) const {
    const auto* start = reinterpret_cast<const std::byte*>(contents_.data());
    return static_cast<u32>(region.host - start + (address - region.base));
  }
  [[nodiscard]] u32 size() const { return static_cast<u32>(contents_.size() * sizeof(RegisterRow)); }

 private:
  const SharedLayout& layout_;
  std::vector<RegisterRow> contents_;
  std::vector<Region> regions_;
  std::vector<const Region*> slices_;
};

}  // namespace warpgauge::engine
