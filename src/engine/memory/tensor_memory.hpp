#pragma once

#include <optional>
#include <vector>

#include "engine/program/op.hpp"

namespace warpgauge::engine {

/// An address in tensor memory has the lane in its upper half, and the column in its lower half.
struct TensorAddress {
  u32 lane = 0;
  u32 column = 0;

  /// The hardware ignores the top two bits, in which CUTLASS keeps the index of a byte.
  static constexpr TensorAddress from(u32 bits) { return {bits >> 16 & 0x3fff, bits & 0xffff}; }
};

/// Columns of one block's tensor memory, in some groups of 16 lanes. No instruction accesses a smaller group.
struct TensorArea {
  static constexpr u32 lanes_per_group = 16;
  static constexpr u32 all_groups = 0xff;

  u32 rank = 0;
  u32 lane_groups = 0;  ///< One bit for each group.
  u32 column = 0;
  u32 columns = 0;
};

inline constexpr u32 lane_group_of(u32 lane) { return 1U << (lane / TensorArea::lanes_per_group); }

/// The tensor memory of one block on Blackwell: 128 lanes of 512 words, which the block allocates by columns.
class TensorMemory {
 public:
  static constexpr u32 lanes = 128;
  static constexpr u32 columns = 512;
  static constexpr u32 smallest_allocation = 32;

  struct Allocation {
    u32 column = 0;
    u32 columns = 0;
    const Op* op = nullptr;
    u32 thread = 0;
  };

  void reset() {
    allocations_.clear();
    relinquished_by = last_freed_by = nullptr;
  }

  /// Returns the first column, or nothing if too few are free. The count is a power of two.
  std::optional<u32> allocate(u32 count, const Op& op, u32 thread);
  /// Returns false unless all these columns are allocated.
  bool free(u32 column, u32 count);
  [[nodiscard]] bool is_allocated(u32 column, u32 count) const;
  [[nodiscard]] const std::vector<Allocation>& allocations() const { return allocations_; }
  [[nodiscard]] const Allocation* first_allocation() const { return allocations_.empty() ? nullptr : &allocations_[0]; }

  /// A lane's words are adjacent, and lanes are `columns` words apart. The word must have been allocated.
  [[nodiscard]] u32* word(u32 lane, u32 column) { return &words_[lane * columns + column]; }

  const Op* relinquished_by = nullptr;  ///< The op that gave up the block's right to allocate.
  const Op* last_freed_by = nullptr;

 private:
  /// One bit for each unit of the smallest allocation.
  [[nodiscard]] u32 allocated_units() const;

  std::vector<u32> words_;
  std::vector<Allocation> allocations_;
};

}  // namespace warpgauge::engine
