// What a tensor copy does to the values of elements.

#include <cstring>

#include "engine/numeric/soft_float.hpp"
#include "engine/tma/box.hpp"

namespace warpgauge::engine::tma {

void fill_out_of_bounds(const TensorMap& map, std::span<std::byte> image) {
  // The manual does not give the NaN. Published measurements of Blackwell GPUs show these 16 bits, repeated.
  const u16 pattern = map.fill == Fill::nan ? 0x7ff7 : 0;
  for (std::size_t at = 0; at + sizeof pattern <= image.size(); at += sizeof pattern) {
    std::memcpy(&image[at], &pattern, sizeof pattern);
  }
}

void convert_loaded(const TensorMap& map, std::span<std::byte> image) {
  if (map.element != Element::tf32 && map.element != Element::tf32_ftz) return;
  constexpr unsigned dropped_bits = formats::f32.fraction_bits - formats::tf32.fraction_bits;
  for (std::size_t at = 0; at + sizeof(u32) <= image.size(); at += sizeof(u32)) {
    u32 value = 0;
    std::memcpy(&value, &image[at], sizeof value);
    if (formats::f32.is_nan(value)) continue;
    if (flushes_subnormals(map)) value = formats::f32.flushed(value);
    value = soft::convert(formats::tf32, formats::f32, value, Rounding::nearest_even) << dropped_bits;
    std::memcpy(&image[at], &value, sizeof value);
  }
}

void convert_stored(const TensorMap& map, std::span<std::byte> image) {
  if (map.element != Element::b6x16_p32) return;
  for (std::size_t group = 0; group + 16 <= image.size(); group += 16) {
    // Every four elements become three bytes.
    for (std::size_t quad = 0; quad < 4; ++quad) {
      u32 packed = 0;
      for (unsigned i = 0; i < 4; ++i) packed |= (std::to_integer<u32>(image[group + 4 * quad + i]) & 63) << 6 * i;
      std::memcpy(&image[group + 3 * quad], &packed, 3);
    }
  }
}

}  // namespace warpgauge::engine::tma
