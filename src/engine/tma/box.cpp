#include "engine/tma/box.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpgauge::engine::tma {
namespace {

/// No GPU has this much shared memory in a block.
constexpr u64 max_image_bytes = 256 << 10;

/// Coordinates in the tensor. They are 64 bits wide, so that a box cannot wrap around.
using Position = std::array<s64, max_rank>;

bool is_four_rows(Mode mode) { return mode == Mode::gather4 || mode == Mode::scatter4; }
bool is_tiled(Mode mode) { return mode == Mode::tile || is_four_rows(mode); }
bool is_wide(Mode mode) { return mode == Mode::im2col_w || mode == Mode::im2col_w_128; }

u32 steps_along(const TensorMap& map, unsigned dimension) {
  return (map.box[dimension] + map.element_strides[dimension] - 1U) / map.element_strides[dimension];
}

/// Appends the rows of a box to its image. A row is the box's extent along dimension 0, which is the same for all rows.
class RowWriter {
 public:
  RowWriter(const TensorMap& map, s64 first_column, Box& box) : map_(map), box_(box), first_(first_column) {
    const bool is_interleaved = map.interleave != Interleave::none;
    bits_ = !is_interleaved ? element_bits(map.element) : map.interleave == Interleave::bytes16 ? 128 : 256;
    step_ = is_interleaved ? map.element_strides[0] : 1;
    columns_ = is_interleaved ? steps_along(map, 0) : map.box[0];
    is_padded_ = is_padded(map.element) && !is_interleaved;
    box.row_bytes = is_padded_ ? columns_ : bytes_of(columns_);
    box.row_pitch = is_interleaved ? box.row_bytes : std::max(box.row_bytes, swizzle_span(map));
  }

  void add(const Position& position) {
    Address row = map_.address;
    bool is_inside = true;
    for (unsigned i = 1; i < map_.rank(); ++i) {
      is_inside &= static_cast<u64>(position[i]) < map_.sizes[i];
      row += static_cast<u64>(position[i]) * map_.strides[i - 1];
    }
    if (is_inside) add_columns(row);
    box_.shared_bytes += box_.row_pitch;
    box_.transaction_bytes += bytes_of(columns_);
    box_.is_whole = copied_ == box_.shared_bytes;
  }

 private:
  [[nodiscard]] u64 bytes_of(u64 columns) const { return columns * bits_ / 8; }

  void add_columns(Address row) {
    // A piece is as many columns as are contiguous in both memories.
    const u32 piece = is_padded_ ? 16 : step_ > 1 ? 1 : columns_;
    for (u32 column = 0; column < columns_; column += piece) {
      const s64 start = first_ + s64{column} * step_;
      const s64 begin = std::max<s64>(start, 0), end = std::min(start + piece, static_cast<s64>(map_.sizes[0]));
      if (begin >= end) continue;
      const u64 offset = is_padded_ ? column : bytes_of(column + (begin - start));
      add_run({row + bytes_of(begin), static_cast<u32>(box_.shared_bytes + offset),
               static_cast<u32>(bytes_of(end - begin))});
    }
  }

  void add_run(const Run& run) {
    copied_ += run.bytes;
    Run* last = box_.runs.empty() ? nullptr : &box_.runs.back();
    if (last != nullptr && last->global + last->bytes == run.global && last->offset + last->bytes == run.offset) {
      last->bytes += run.bytes;
    } else {
      box_.runs.push_back(run);
    }
  }

  const TensorMap& map_;
  Box& box_;
  s64 first_;
  u32 bits_, step_, columns_;
  bool is_padded_;
  u32 copied_ = 0;
};

/// The filter positions of an im2col copy along one spatial dimension, with both ends included.
struct Interval {
  s64 lower, upper;
};

Interval bounding_box(const TensorMap& map, unsigned dimension) {
  return {map.lower_corner[dimension - 1],
          static_cast<s64>(map.sizes[dimension]) - 1 + map.upper_corner[dimension - 1]};
}

/// The dimensions from 1 up to this one are those along which an im2col copy walks before it moves to the next image.
unsigned last_walked_dimension(const TensorMap& map, Mode mode) { return is_wide(mode) ? 1 : map.rank() - 2; }

std::string check_mode(const TensorMap& map, Mode mode, std::size_t coordinates) {
  if (is_tiled(mode) != (map.layout == Layout::tiled) || is_wide(mode) != (map.layout >= Layout::im2col_wide)) {
    constexpr const char* encoders[] = {"Tiled", "Im2col", "Im2colWide", "Im2colWide"};
    return fmt::format("its load mode does not match a map from cuTensorMapEncode{}",
                       encoders[static_cast<u8>(map.layout)]);
  }
  const std::size_t rank = is_four_rows(mode) && coordinates == 5 ? 2 : coordinates;
  if (rank != map.rank() || (is_four_rows(mode) && coordinates != 5)) {
    return fmt::format("it is a {}D copy, but the map has rank {}", rank, map.rank());
  }
  if (is_four_rows(mode) && map.box[1] != 1) {
    return fmt::format("gather4 and scatter4 need a box of one row, but boxDim[1] is {}", map.box[1]);
  }
  if (is_wide(mode) && map.interleave != Interleave::none) return "im2col::w does not support interleaved layouts";
  if (mode == Mode::im2col_w && map.layout == Layout::im2col_wide_128) return "the map is for im2col::w::128";
  return {};
}

std::string check_direction(const TensorMap& map, bool is_store, std::span<const s32> coordinates) {
  if (!is_store) {
    const bool is_for_stores = is_padded(map.element) && map.atomicity == Atomicity::bytes64;
    return is_for_stores ? "only a store can use the swizzle 128B_ATOM_64B with 6-bit elements" : "";
  }
  if (map.element == Element::b4x16_p64) return "the type 16U4_ALIGN16B can only be loaded";
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    if (coordinates[i] < 0)
      return fmt::format("coordinate {} is {}, but a store's cannot be negative", i, coordinates[i]);
  }
  for (unsigned i = 0; i < map.lower_corner.size(); ++i) {
    if (map.lower_corner[i] < 0 || map.upper_corner[i] > 0) return "a store's pixel box must be inside the tensor";
  }
  return {};
}

std::string check_first_column(const TensorMap& map, Mode mode, s32 column) {
  const u32 bits = element_bits(map.element);
  if (map.interleave != Interleave::none || (!is_tiled(mode) && bits >= 8)) return {};
  const s32 multiple = is_padded(map.element) ? 128 : static_cast<s32>(128 / bits);
  if (column % multiple == 0) return {};
  return fmt::format("coordinate 0 is {}, but must be a multiple of {} so that the box is aligned in global memory",
                     column, multiple);
}

std::string check_im2col(const TensorMap& map, Mode mode, const Position& start, std::span<const u16> info) {
  const unsigned spatial = last_walked_dimension(map, mode);
  if (info.size() != (mode == Mode::im2col ? spatial : is_wide(mode) ? 2 : 0)) {
    return "it has the wrong number of im2col operands";
  }
  for (std::size_t i = 0; i < info.size(); ++i) {
    const u32 limit = mode == Mode::im2col ? 1U << 16 / spatial : mode == Mode::im2col_w && i == 0 ? 512 : 32;
    if (info[i] >= limit) return fmt::format("im2col operand {} is {}, but must be less than {}", i, info[i], limit);
  }
  for (unsigned i = 1; i <= spatial; ++i) {
    const auto [lower, upper] = bounding_box(map, i);
    if (start[i] > upper || (start[i] < lower && !is_wide(mode))) {
      return fmt::format("coordinate {} is {}, which is outside the pixel box of {} to {}", i, start[i], lower, upper);
    }
  }
  return {};
}

/// The manual gives the layout of these forms only in figures, or not at all.
std::string unsupported_form(const TensorMap& map, Mode mode, std::span<const u16> info) {
  if (!is_tiled(mode) && map.interleave != Interleave::none) return "an im2col copy of an interleaved tensor";
  if (mode == Mode::im2col_w_128 && info[0] != 0) return "an im2col::w::128 copy with a halo";
  return {};
}

u64 count_rows(const TensorMap& map, Mode mode, std::span<const u16> info) {
  if (is_four_rows(mode)) return 4;
  if (mode == Mode::im2col_w_128) return 128;
  if (mode != Mode::tile) return map.box[1] + (mode == Mode::im2col_w ? info[0] : 0);
  u64 rows = 1;
  for (unsigned i = 1; i < map.rank(); ++i) rows *= steps_along(map, i);
  return rows;
}

void walk_tile(const TensorMap& map, const Position& start, u64 rows, RowWriter& writer) {
  Position position = start;
  for (u64 row = 0; row < rows; ++row) {
    writer.add(position);
    for (unsigned i = 1; i < map.rank(); ++i) {
      position[i] += map.element_strides[i];
      if (position[i] < start[i] + map.box[i]) break;
      position[i] = start[i];
    }
  }
}

// The filter's base walks through the bounding box, along W first, and then on to the next image of the batch. Each
// row is the pixel at a fixed offset from that base.
void walk_pixels(const TensorMap& map, Mode mode, Position base, std::span<const u16> info, u64 rows,
                 RowWriter& writer) {
  const unsigned spatial = last_walked_dimension(map, mode);
  const std::span<const u16> offsets = is_wide(mode) ? info.subspan(1) : info;
  for (u64 row = 0; row < rows; ++row) {
    Position pixel = base;
    for (std::size_t i = 0; i < offsets.size(); ++i) pixel[i + 1] += offsets[i];
    writer.add(pixel);
    unsigned i = 1;
    for (; i <= spatial; ++i) {
      const auto [lower, upper] = bounding_box(map, i);
      base[i] += map.element_strides[i];
      if (base[i] <= upper) break;
      base[i] = lower;
    }
    if (i > spatial) ++base[map.last_dimension];
  }
}

}  // namespace

std::string locate_box(const TensorMap& map, Mode mode, bool is_store, std::span<const s32> coordinates,
                       std::span<const u16> im2col_info, Box& box) {
  box.runs.clear();
  box = {.runs = std::move(box.runs)};

  std::string problem = check_mode(map, mode, coordinates.size());
  if (!problem.empty()) return problem;
  Position start{};
  std::ranges::copy(coordinates, start.begin());
  problem = check_direction(map, is_store, coordinates);
  if (problem.empty()) problem = check_first_column(map, mode, coordinates[0]);
  if (problem.empty() && !is_tiled(mode)) problem = check_im2col(map, mode, start, im2col_info);
  if (!problem.empty()) return problem;
  problem = unsupported_form(map, mode, im2col_info);
  box.is_unsupported = !problem.empty();
  if (box.is_unsupported) return problem;

  RowWriter writer(map, start[0], box);
  const u64 rows = count_rows(map, mode, im2col_info);
  if (rows * box.row_pitch > max_image_bytes) {
    return fmt::format("its box takes {} bytes, which is more than a block's shared memory", rows * box.row_pitch);
  }
  if (mode == Mode::tile) {
    walk_tile(map, start, rows, writer);
  } else if (is_four_rows(mode)) {
    for (const s32 row : coordinates.subspan(1)) writer.add({0, row});
  } else {
    walk_pixels(map, mode, start, im2col_info, rows, writer);
  }
  return {};
}

}  // namespace warpgauge::engine::tma
