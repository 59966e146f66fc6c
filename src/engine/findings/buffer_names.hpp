#pragma once

#include <string>

#include "engine/device_memory.hpp"
#include "engine/lanes.hpp"

namespace warpgauge::engine {

struct Grid;

/// An allocation or a shared variable, in the user's terms.
struct Buffer {
  std::string name;         ///< "tile". Empty if the address is near none.
  std::string description;  ///< "shared array tile"
  Address base = 0;
  u64 size = 0;
  u32 element_size = 0;  ///< 0 if unknown.

  /// "element 3 of shared array tile", counted in the access's size unless the buffer has its own. With
  /// neither, it names a byte.
  [[nodiscard]] std::string element(Address address, u32 access_size) const;
  /// "256 elements"
  [[nodiscard]] std::string extent(u32 access_size) const;
};

/// The name that a variable has in the source code.
std::string plain_name(const std::string& mangled);

Buffer buffer_of(const Grid& grid, const AllocationInfo& allocation);
/// Returns the live buffer that holds this generic address, or else the one that the address has most likely overrun.
Buffer buffer_near(const Grid& grid, Address address);
/// Returns a number that identifies the buffer at an address. It is cheaper than buffer_near().
u64 buffer_key(const Grid& grid, Address address);

}  // namespace warpgauge::engine
