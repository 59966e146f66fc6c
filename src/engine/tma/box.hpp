#pragma once

// Works out which bytes one tensor copy moves.
//
// A copy's "image" is its box as it would lie in shared memory with no swizzle. A load fills the image with
// fill_out_of_bounds(), copies the runs into it, calls convert_loaded(), and writes each piece to its swizzled()
// address. A store gathers the image from the swizzled addresses, calls convert_stored(), and copies the runs out.

#include <span>
#include <string>
#include <vector>

#include "engine/device_memory.hpp"
#include "engine/tma/tensor_map.hpp"

namespace warpgauge::engine::tma {

/// The load mode of cp.async.bulk.tensor.
enum class Mode { tile, gather4, scatter4, im2col, im2col_no_offsets, im2col_w, im2col_w_128 };

/// A contiguous stretch of the tensor, and its offset in the image.
struct Run {
  Address global;
  u32 offset;
  u32 bytes;
};

struct Box {
  u32 shared_bytes = 0;  ///< The size of the image.
  /// What the copy reports to its mbarrier. It includes elements outside the tensor, but no padding.
  u32 transaction_bytes = 0;
  /// The image consists of rows, `row_pitch` bytes apart. A row that is narrower than the swizzle's span still takes
  /// the whole span, and the copy touches only its first `row_bytes`.
  u32 row_bytes = 0, row_pitch = 0;
  std::vector<Run> runs;  ///< In the order of their offsets.
  bool is_whole = false;  ///< The runs cover the image.
  /// Set when locate_box() returns a clause for a form that is legal, but that the engine does not implement.
  bool is_unsupported = false;
};

/// Fills in `box` for a map in which problem_with() finds nothing. Returns a clause that says why the copy is illegal,
/// or an empty string. Gather and scatter take a column and four rows as their coordinates.
std::string locate_box(const TensorMap& map, Mode mode, bool is_store, std::span<const s32> coordinates,
                       std::span<const u16> im2col_info, Box& box);

/// Sets every element of an image to what a load gives for elements outside the tensor.
void fill_out_of_bounds(const TensorMap& map, std::span<std::byte> image);
/// Rounds the elements of a TFLOAT32 map, and leaves those of any other as they are.
void convert_loaded(const TensorMap& map, std::span<std::byte> image);
/// Packs 6-bit elements, which a store reads from one byte each, and leaves any others as they are.
void convert_stored(const TensorMap& map, std::span<std::byte> image);

}  // namespace warpgauge::engine::tma
