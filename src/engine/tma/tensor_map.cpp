#include "engine/tma/tensor_map.hpp"

#include <algorithm>

namespace warpgauge::engine::tma {
namespace {

struct ElementTraits {
  u8 bits;
  std::optional<ptx::Type> reduced_as;
};

/// In the order of Element.
constexpr ElementTraits element_traits[] = {
    {8, {}},
    {16, {}},
    {32, ptx::Type::u32},
    {32, ptx::Type::s32},
    {64, ptx::Type::u64},
    {64, ptx::Type::s64},
    {16, ptx::Type::f16},
    {32, ptx::Type::f32},
    {32, ptx::Type::f32},
    {64, ptx::Type::f64},
    {16, ptx::Type::bf16},
    {32, ptx::Type::f32},
    {32, ptx::Type::f32},
    {4, {}},
    {4, {}},
    {6, {}},
};

/// In the order of Field.
constexpr std::string_view field_names[] = {
    "global_address", "rank",     "box_dim",           "global_dim",   "global_stride",
    "element_stride", "elemtype", "interleave_layout", "swizzle_mode", "swizzle_atomicity",
    "fill_mode",
};

/// Saturates, so that a value that is too large does not wrap around to a valid one.
template <class T>
void set(T& field, u64 value) {
  field = static_cast<T>(std::min(value, low_mask(8 * sizeof(T))));
}

template <class T, std::size_t count>
void set(std::array<T, count>& fields, unsigned dimension, u64 value) {
  if (dimension < count) set(fields[dimension], value);
}

}  // namespace

std::optional<Field> field_named(std::string_view modifier) {
  const auto* found = std::ranges::find(field_names, modifier);
  if (found == std::end(field_names)) return std::nullopt;
  return static_cast<Field>(found - std::begin(field_names));
}

bool is_per_dimension(Field field) { return field >= Field::box_dim && field <= Field::element_stride; }

void replace(TensorMap& map, Field field, unsigned dimension, u64 value) {
  switch (field) {
    case Field::global_address:
      return set(map.address, value);
    case Field::rank:
      return set(map.last_dimension, value);
    case Field::box_dim:
      return set(map.box, dimension, value);
    case Field::global_dim:
      return set(map.sizes, dimension, value);
    case Field::global_stride:
      return set(map.strides, dimension, value);
    case Field::element_stride:
      return set(map.element_strides, dimension, value);
    case Field::elemtype:
      return set(map.element, value);
    case Field::interleave_layout:
      return set(map.interleave, value);
    case Field::swizzle_mode:
      return set(map.swizzle, value);
    case Field::swizzle_atomicity:
      return set(map.atomicity, value);
    case Field::fill_mode:
      return set(map.fill, value);
  }
}

u32 element_bits(Element element) { return element_traits[static_cast<u8>(element)].bits; }

bool is_padded(Element element) { return element == Element::b4x16_p64 || element == Element::b6x16_p32; }

std::optional<ptx::Type> reduction_type(const TensorMap& map) {
  return element_traits[static_cast<u8>(map.element)].reduced_as;
}

bool flushes_subnormals(const TensorMap& map) {
  return map.element == Element::f32_ftz || map.element == Element::tf32_ftz;
}

u32 swizzle_span(const TensorMap& map) {
  constexpr u32 spans[] = {0, 32, 64, 128, 96};
  return spans[static_cast<u8>(map.swizzle)];
}

u32 swizzle_piece_bytes(const TensorMap& map) {
  return map.swizzle == Swizzle::bytes128 && map.atomicity == Atomicity::bytes32_flip8 ? 8 : 16;
}

// A swizzled box may start at any line of its pattern, so it needs no more alignment than any other.
u32 shared_alignment(const TensorMap& /*map*/) { return 128; }

}  // namespace warpgauge::engine::tma
