#pragma once

// How the matrix instructions spread a matrix over a warp's registers.

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/lanes.hpp"

namespace warpgauge::engine::matrix {

/// The last two are the types of block scales.
enum class Element : u8 {
  b1,
  u4,
  s4,
  u8,
  s8,
  e2m1,
  e2m3,
  e3m2,
  e4m3,
  e5m2,
  f16,
  bf16,
  tf32,
  f32,
  s32,
  f64,
  ue8m0,
  ue4m3
};

std::optional<Element> element_named(std::string_view name);
unsigned bits_of(Element element);
constexpr bool is_integer(Element element) { return element <= Element::s8 || element == Element::s32; }

/// A is m x k, B is k x n, and the accumulator is m x n.
struct Shape {
  unsigned m = 0, n = 0, k = 0;
};

/// Reads "m16n8k16". Nothing for other text, or for sizes that no instruction has.
std::optional<Shape> shape_named(std::string_view name);

enum class Role : u8 { a, b, accumulator };

/// The most elements that any fragment has: A of m16n8k256.
inline constexpr unsigned max_elements = 16 * 256;

/// A fragment's registers one after another, each with its 32 lanes.
struct alignas(64) PackedRegisters {
  std::array<std::byte, 8 * warp_size * sizeof(u64)> bytes;
};

struct Fragment {
  Element element = Element::f32;
  unsigned rows = 0;
  unsigned columns = 0;
  unsigned registers = 0;
  /// For each element in the order of PackedRegisters: row * columns + column.
  std::vector<u16> positions;
  bool in_fours = false;  ///< Each four elements in that order are neighbours in the matrix too.

  [[nodiscard]] unsigned register_bytes() const { return element == Element::f64 ? sizeof(u64) : sizeof(u32); }
};

/// The layout that PTX gives for mma. An H100's wmma, whose layout PTX leaves open, continues it to larger tiles.
/// Nothing if the matrix does not fill whole registers.
std::optional<Fragment> fragment_of(Role role, Shape shape, Element element);

/// mma.m8n8k4 on halves is four products at once, each by eight lanes. Their matrices stand one below another.
Fragment quad_pair_fragment(Role role, Element element, bool row_major);

}  // namespace warpgauge::engine::matrix
