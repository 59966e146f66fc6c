#pragma once

// Where a kernel's shared variables lie in the address space.
//
// Bounds are exact because variables have unused space between them. Most kernels get a slice of 1 MiB for each
// variable, so that even a wild index hits nothing.
//
// Code for Hopper and Blackwell relies on the bits of an address. A matrix descriptor keeps only 18 of them, a swizzle
// depends on the lowest 10, and the bits from 24 up are the rank of a block in its cluster. Such a kernel gets the
// hardware's layout, and what its variables leave free of 256 KiB is spread between them as red zones. A red zone is a
// multiple of 1 KiB, so every variable is as well or as badly aligned as on a GPU.

#include <vector>

#include "engine/program/program.hpp"

namespace warpgauge::engine {

class SharedLayout {
 public:
  struct Placement {
    u32 address = 0;  ///< In the block of rank 0.
    u32 size = 0;
    u32 packed_offset = 0;  ///< From the first variable, if there were no space between them.
  };

  static constexpr u32 max_variables = 4000;
  static constexpr unsigned rank_shift = 24;
  /// The addresses that a matrix descriptor can express.
  static constexpr u32 descriptor_reach = 1U << 18;

  SharedLayout(const Program& program, u32 dynamic_bytes);

  /// In the order of Program::shared_variables.
  [[nodiscard]] const std::vector<Placement>& variables() const { return variables_; }
  /// The rank of the block that a shared address belongs to.
  [[nodiscard]] u32 rank_of(u32 address) const { return has_ranks_ ? address >> rank_shift : 0; }
  /// The address of the same byte in the block of another rank.
  [[nodiscard]] u32 in_rank(u32 address, u32 rank) const { return address + ((rank - rank_of(address)) << rank_shift); }
  /// Returns the variable that holds an address of any rank, or else the one that it has most likely overrun. The
  /// result is past the last variable if the address is far from all of them.
  [[nodiscard]] u32 variable_near(u32 address) const;

  /// The address space is cut into slices of this many bits. slices() has the nearest variable for each.
  [[nodiscard]] unsigned slice_bits() const { return has_ranks_ ? 10 : 20; }
  [[nodiscard]] const std::vector<u16>& slices() const { return slices_; }

 private:
  void spread_over_slices();
  void add_red_zones(const Program& program, u32 packed_bytes);
  [[nodiscard]] u32 nearest_variable(u32 address) const;

  bool has_ranks_;
  std::vector<Placement> variables_;
  std::vector<u16> slices_;
};

}  // namespace warpgauge::engine
