#pragma once

// A tensor map tells the Tensor Memory Accelerator (TMA) where a tensor is in global memory, which box of it one copy
// moves, and how that box is laid out in shared memory.
//
// CUtensorMap is opaque, so the engine has its own layout for the 128 bytes. Programs copy a map byte by byte, and a
// kernel may build one from zeros with tensormap.replace. So the layout has no signature, and a map is validated each
// time that a copy uses it.

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "engine/lanes.hpp"
#include "ptx/type.hpp"

namespace warpgauge::engine::tma {

inline constexpr unsigned max_rank = 5;

// The values of these five enums are those of tensormap.replace. The driver API numbers some of them differently.

// clang-format off
enum class Element : u8 {
  u8, u16, u32, s32, u64, s64, f16, f32, f32_ftz, f64, bf16, tf32, tf32_ftz,
  b4x16,      ///< 4-bit elements, which are packed in shared memory too.
  b4x16_p64,  ///< In shared memory, every 16 elements of 4 bits are padded to 16 bytes.
  b6x16_p32,  ///< In shared memory, every 16 elements of 6 bits are padded to 16 bytes.
};
// clang-format on
enum class Interleave : u8 { none, bytes16, bytes32 };
enum class Swizzle : u8 { none, bytes32, bytes64, bytes128, bytes96 };
enum class Atomicity : u8 { bytes16, bytes32, bytes32_flip8, bytes64 };
enum class Fill : u8 { zero, nan };

/// Which of the driver's functions encoded a map.
enum class Layout : u8 { tiled, im2col, im2col_wide, im2col_wide_128 };

/// Dimension 0 is the innermost. An interleaved map counts it in slices of 16 or 32 bytes, and any other in elements.
struct TensorMap {
  u64 address = 0;
  /// CUTLASS and Triton clear a bit of this word to work around a bug in some drivers, so it holds nothing.
  u64 unused = 0;
  std::array<u64, max_rank> sizes{};
  std::array<u64, max_rank - 1> strides{};  ///< In bytes, of dimensions 1 and up.
  /// An im2col map uses two entries: the channels per pixel, and the pixels per column.
  std::array<u16, max_rank> box{};
  /// The corners of an im2col map's bounding box, along W, H and D, as offsets from the tensor's own corners.
  std::array<s16, max_rank - 2> lower_corner{}, upper_corner{};
  std::array<u8, max_rank> element_strides{};
  u8 last_dimension = 0;  ///< The rank minus one.
  Element element = Element::u8;
  Interleave interleave = Interleave::none;
  Swizzle swizzle = Swizzle::none;
  Atomicity atomicity = Atomicity::bytes16;
  Fill fill = Fill::zero;
  Layout layout = Layout::tiled;
  std::array<u8, 6> padding{};

  [[nodiscard]] unsigned rank() const { return last_dimension + 1U; }
};
static_assert(sizeof(TensorMap) == 128 && std::has_unique_object_representations_v<TensorMap>);

/// The rule of cuTensorMapEncode* that a map breaks, as a clause such as "boxDim[1] is 300, but must be from 1 to 256".
/// It is empty if there is none.
std::string broken_encoding_rule(const TensorMap& map);
/// Why a copy cannot use a map, as a clause. It is empty if the map is valid. Unlike the driver, this refuses a null
/// address, with which programs encode a map that they complete on the device.
std::string problem_with(const TensorMap& map);

/// The fields that tensormap.replace can set.
enum class Field : u8 {
  global_address,
  rank,
  box_dim,
  global_dim,
  global_stride,
  element_stride,
  elemtype,
  interleave_layout,
  swizzle_mode,
  swizzle_atomicity,
  fill_mode,
};

/// Takes a modifier without its dot.
std::optional<Field> field_named(std::string_view modifier);
/// Whether the instruction has an operand that names a dimension.
bool is_per_dimension(Field field);
/// A value that is out of range makes the map invalid. A dimension that is out of range changes nothing.
void replace(TensorMap& map, Field field, unsigned dimension, u64 value);

/// The size of an element in global memory.
u32 element_bits(Element element);
/// Whether every 16 elements are padded to 16 bytes in shared memory.
bool is_padded(Element element);
/// The type in which cp.reduce.async.bulk.tensor computes, or nothing if it cannot reduce this map's elements.
std::optional<ptx::Type> reduction_type(const TensorMap& map);
bool flushes_subnormals(const TensorMap& map);

/// The width in bytes within which a map's swizzle moves data, or 0 if it has no swizzle.
u32 swizzle_span(const TensorMap& map);
/// The largest aligned piece of shared memory that swizzled() always keeps together: 8 or 16 bytes.
u32 swizzle_piece_bytes(const TensorMap& map);
/// The alignment that a copy needs of its address in shared memory.
u32 shared_alignment(const TensorMap& map);

/// Where the byte that would be at `shared_address` without a swizzle really is. As on the hardware, the pattern
/// depends on the address and not on the offset in the box. The function is its own inverse, and never leaves the
/// address's line of 128 bytes.
inline u32 swizzled(const TensorMap& map, u32 shared_address) {
  const u32 line = shared_address >> 7;
  switch (map.swizzle) {
    case Swizzle::none:
      return shared_address;
    case Swizzle::bytes32:
    case Swizzle::bytes96:
      return shared_address ^ (line & 1) << 4;
    case Swizzle::bytes64:
      return shared_address ^ (line & 3) << 4;
    case Swizzle::bytes128:
      break;
  }
  switch (map.atomicity) {
    case Atomicity::bytes32:
      return shared_address ^ (line & 3) << 5;
    case Atomicity::bytes32_flip8:
      return shared_address ^ (line & 3) << 5 ^ (line & 1) << 3;
    case Atomicity::bytes64:
      return shared_address ^ (line & 1) << 6;
    case Atomicity::bytes16:
      break;
  }
  return shared_address ^ (line & 7) << 4;
}

}  // namespace warpgauge::engine::tma
