#include "engine/texture/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/numeric/soft_float.hpp"

namespace warpgauge::engine::texture {
namespace {

constexpr s64 outside = -1;
/// The hardware keeps coordinates in fixed point, with this many steps to a texel.
constexpr s64 fraction_bits = 8;
constexpr s64 steps = s64{1} << fraction_bits;

[[gnu::noinline]] s64 address_past_edge(s64 index, s64 size, AddressMode mode) {
  if (mode == AddressMode::border) return outside;
  if (mode == AddressMode::clamp) return index < 0 ? 0 : size - 1;
  const s64 period = mode == AddressMode::wrap ? size : 2 * size;
  const s64 phase = (index % period + period) % period;
  return phase < size ? phase : period - 1 - phase;
}

/// The texel that an index stands for, or `outside`.
s64 address(s64 index, s64 size, AddressMode mode) {
  return index >= 0 && index < size ? index : address_past_edge(index, size, mode);
}

/// Rounds down. A NaN counts as 0.
s64 floor_of(double value) {
  constexpr double far = 0x1p52;
  const double bounded = std::isnan(value) ? 0 : std::clamp(value, -far, far);
  const auto whole = static_cast<s64>(bounded);
  return static_cast<double>(whole) > bounded ? whole - 1 : whole;
}

/// A lookup within one slice or volume: cubes and layers are resolved.
struct Location {
  std::array<float, 3> position;
  unsigned dimensions;
  u64 slice;
  bool normalized;
};

/// Projects a direction onto the face that it points at.
Location on_cube(const std::array<float, 3>& direction) {
  const auto [x, y, z] = direction;
  const auto face = [](u64 index, float major, float s, float t) {
    return Location{
        {(s / std::abs(major) + 1) / 2, (t / std::abs(major) + 1) / 2}, 2, index + (major < 0 ? 1 : 0), true};
  };
  if (std::abs(x) > std::abs(y) && std::abs(x) > std::abs(z)) return face(0, x, x < 0 ? z : -z, -y);
  if (std::abs(y) > std::abs(z)) return face(2, y, x, y < 0 ? -z : z);
  return face(4, z, z < 0 ? -x : x, -y);
}

Location locate(const Texture& texture, Geometry geometry, const Lookup& lookup) {
  const u64 slices = texture.levels.front().size[2];
  if (!geometry.cube) {
    return {lookup.position, geometry.dimensions, std::min<u64>(lookup.layer, slices - 1),
            texture.normalized_coordinates};
  }
  Location location = on_cube(lookup.position);
  location.slice = std::min(location.slice + 6 * std::min<u64>(lookup.layer, slices / 6 - 1), slices - 1);
  return location;
}

/// The two texels that a coordinate lies between.
struct Span {
  std::array<s64, 2> index{};
  float fraction = 0;  ///< The second one's weight.
};

Span span_of(const Texture& texture, const Image& image, const Location& location, unsigned axis, s32 offset,
             bool linear, bool cube) {
  const auto size = static_cast<s64>(image.size[axis]);
  const AddressMode mode = cube ? AddressMode::clamp : texture.address_modes[axis];
  const double x = location.normalized ? location.position[axis] * static_cast<double>(size) : location.position[axis];
  if (!linear) return {{address(floor_of(x) + offset, size, mode)}};
  const s64 fixed = floor_of((x - 0.5) * steps + 0.5);
  const s64 first = (fixed >> fraction_bits) + offset;
  return {{address(first, size, mode), address(first + 1, size, mode)},
          static_cast<float>(fixed & (steps - 1)) / steps};
}

const std::byte* texel_at(const Texture& texture, const Image& image, s64 x, s64 y, s64 z) {
  if (x == outside || y == outside || z == outside) return nullptr;
  return image.data + image.offset_of_row(y, z) + x * texture.format.bytes();
}

/// Texels of no weight are left out, so they are never read.
[[gnu::flatten]] void add_level(const Texture& texture, Geometry geometry, const Lookup& lookup, std::size_t level,
                                float weight, Footprint& footprint) {
  const Image& image = texture.levels[level];
  const Location location = locate(texture, geometry, lookup);
  const auto along = [&](unsigned axis, u64 otherwise) {
    if (axis >= location.dimensions) return Span{{static_cast<s64>(otherwise)}};
    return span_of(texture, image, location, axis, lookup.offset[axis], texture.linear_filter, geometry.cube);
  };
  const Span x = along(0, 0), y = along(1, 0), z = along(2, std::min(location.slice, image.size[2] - 1));
  const auto each_side = [](const Span& span, float share, const auto& visit) {
    visit(span.index[0], share * (1 - span.fraction));
    if (span.fraction != 0) visit(span.index[1], share * span.fraction);
  };
  each_side(z, weight, [&](s64 slice, float of_slice) {
    each_side(y, of_slice, [&](s64 row, float of_row) {
      each_side(x, of_row, [&](s64 column, float of_texel) {
        footprint.taps[footprint.count++] = {texel_at(texture, image, column, row, slice), of_texel};
      });
    });
  });
}

u32 channel_of(const Texture& texture, const std::byte* texel, unsigned channel) {
  const TexelFormat& format = texture.format;
  u32 bits = 0;
  if (format.channel_bytes == sizeof bits) {
    std::memcpy(&bits, texel + channel * sizeof bits, sizeof bits);
    return bits;
  }
  std::memcpy(&bits, texel + channel * format.channel_bytes, format.channel_bytes);
  if (format.kind == TexelFormat::Kind::floating)
    return std::bit_cast<u32>(static_cast<float>(soft::to_double(formats::f16, bits)));
  const bool is_signed = format.kind == TexelFormat::Kind::signed_integer;
  const s64 value = is_signed ? sign_extend(bits, 8 * format.channel_bytes) : bits;
  if (!texture.normalized_values) return static_cast<u32>(value);
  const auto largest = static_cast<float>(low_mask(8 * format.channel_bytes - (is_signed ? 1 : 0)));
  return std::bit_cast<u32>(std::max(static_cast<float>(value) / largest, -1.0F));
}

}  // namespace

void sample(const Texture& texture, Geometry geometry, const Lookup& lookup, Footprint& footprint) {
  footprint.count = 0;
  if (texture.levels.size() == 1) return add_level(texture, geometry, lookup, 0, 1, footprint);
  const double wanted =
      std::min(std::max(lookup.level + texture.level_bias, texture.lowest_level), texture.highest_level);
  const s64 fixed =
      std::clamp<s64>(floor_of(wanted * steps + 0.5), 0, static_cast<s64>(texture.levels.size() - 1) * steps);
  if (!texture.linear_between_levels) {
    return add_level(texture, geometry, lookup, (fixed + steps / 2) / steps, 1, footprint);
  }
  const float fraction = static_cast<float>(fixed % steps) / steps;
  add_level(texture, geometry, lookup, fixed / steps, 1 - fraction, footprint);
  if (fraction != 0) add_level(texture, geometry, lookup, fixed / steps + 1, fraction, footprint);
}

void fetch(const Texture& texture, Geometry geometry, const Lookup& lookup, Footprint& footprint) {
  const Image& image =
      texture.levels[std::clamp<s64>(floor_of(lookup.level), 0, static_cast<s64>(texture.levels.size()) - 1)];
  std::array<s64, 3> index{0, 0, static_cast<s64>(std::min<u64>(lookup.layer, image.size[2] - 1))};
  for (unsigned axis = 0; axis < geometry.dimensions; ++axis) {
    index[axis] = address(lookup.offset[axis], static_cast<s64>(image.size[axis]), texture.address_modes[axis]);
  }
  footprint.taps[0] = {texel_at(texture, image, index[0], index[1], index[2]), 1};
  footprint.count = 1;
}

void gather(const Texture& texture, Geometry geometry, const Lookup& lookup, Footprint& footprint) {
  const Image& image = texture.levels.front();
  const Location location = locate(texture, geometry, lookup);
  const Span x = span_of(texture, image, location, 0, lookup.offset[0], true, geometry.cube);
  const Span y = span_of(texture, image, location, 1, lookup.offset[1], true, geometry.cube);
  footprint.count = 0;
  for (const auto& [i, j] : {std::pair(0, 1), std::pair(1, 1), std::pair(1, 0), std::pair(0, 0)}) {
    footprint.taps[footprint.count++] = {
        texel_at(texture, image, x.index[i], y.index[j], static_cast<s64>(location.slice)), 1};
  }
}

float level_of(const Texture& texture, const std::array<float, 3>& along_x, const std::array<float, 3>& along_y) {
  const auto texels = [&](const std::array<float, 3>& gradient) {
    float squares = 0;
    for (unsigned axis = 0; axis < 3; ++axis) {
      const float step =
          gradient[axis] * static_cast<float>(texture.normalized_coordinates ? texture.levels.front().size[axis] : 1);
      squares += step * step;
    }
    return std::sqrt(squares);
  };
  return std::log2(std::max(texels(along_x), texels(along_y)));
}

Color color_of(const Texture& texture, const std::byte* texel) {
  const bool reads_floats = texture.normalized_values || texture.format.kind == TexelFormat::Kind::floating;
  // Channels that the format lacks read as 0, and alpha as 1.
  Color color{0, 0, 0, reads_floats ? std::bit_cast<u32>(1.0F) : 1};
#pragma GCC unroll 4
  for (unsigned channel = 0; channel < color.size(); ++channel) {
    if (channel == texture.format.channels) break;
    color[channel] =
        texel != nullptr ? channel_of(texture, texel, channel) : std::bit_cast<u32>(texture.border_color[channel]);
  }
  return color;
}

[[gnu::flatten]] Color blend(const Texture& texture, const Footprint& footprint) {
  if (footprint.count == 1) return color_of(texture, footprint.taps[0].texel);
  std::array<float, 4> sum{};
  for (const Tap& tap : std::span(footprint.taps.data(), footprint.count)) {
    const auto color = std::bit_cast<std::array<float, 4>>(color_of(texture, tap.texel));
    for (unsigned channel = 0; channel < 4; ++channel) sum[channel] += tap.weight * color[channel];
  }
  return std::bit_cast<Color>(sum);
}

}  // namespace warpgauge::engine::texture
