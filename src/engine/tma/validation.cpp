// The rules that cuda.h gives for the arguments of cuTensorMapEncode*, and that the PTX manual gives for maps that are
// edited on the device. Messages name a field as the driver's functions name their parameters.

#include <fmt/core.h>

#include "engine/tma/tensor_map.hpp"

namespace warpgauge::engine::tma {
namespace {

bool is_wide(const TensorMap& map) { return map.layout >= Layout::im2col_wide; }

bool is_floating_point(Element element) { return element >= Element::f16 && element <= Element::tf32_ftz; }

std::string unless_between(const char* name, unsigned index, u64 value, u64 most) {
  if (value >= 1 && value <= most) return {};
  return fmt::format("{}[{}] is {}, but must be from 1 to {}", name, index, value, most);
}

std::string check_enumerations(const TensorMap& map) {
  if (map.element > Element::b6x16_p32) return "tensorDataType is not a valid type";
  if (map.interleave > Interleave::bytes32) return "interleave is not a valid layout";
  if (map.swizzle > Swizzle::bytes96 || map.atomicity > Atomicity::bytes64) return "swizzle is not a valid mode";
  if (map.fill > Fill::nan) return "oobFill is not a valid mode";
  if (map.layout > Layout::im2col_wide_128) return "it is neither a tiled map nor an im2col map";
  if (map.fill == Fill::nan && !is_floating_point(map.element)) {
    return "oobFill is NaN, which needs a floating-point tensorDataType of at least 16 bits";
  }
  return {};
}

std::string check_rank(const TensorMap& map) {
  if (map.rank() > max_rank) return "tensorRank must be from 1 to 5";
  if (map.rank() >= 3 || (map.layout == Layout::tiled && map.interleave == Interleave::none)) return {};
  return fmt::format("tensorRank is {}, but an {} map needs at least 3", map.rank(),
                     map.layout == Layout::tiled ? "interleaved" : "im2col");
}

std::string check_tensor(const TensorMap& map) {
  const u64 alignment = map.interleave == Interleave::bytes32 || is_padded(map.element) ? 32 : 16;
  if (map.address % alignment != 0) {
    return fmt::format("globalAddress is {:#x}, but must be aligned to {} bytes", map.address, alignment);
  }
  for (unsigned i = 0; i < map.rank(); ++i) {
    if (auto rule = unless_between("globalDim", i, map.sizes[i], u64{1} << 32); !rule.empty()) return rule;
    // The step along dimension 0 is ignored, unless the layout is interleaved.
    const bool is_unset = i == 0 && map.interleave == Interleave::none && map.element_strides[0] == 0;
    if (auto rule = unless_between("elementStrides", i, is_unset ? 1 : map.element_strides[i], 8); !rule.empty()) {
      return rule;
    }
    if (i > 0 && (map.strides[i - 1] % alignment != 0 || map.strides[i - 1] >> 40 != 0)) {
      return fmt::format("globalStrides[{}] is {} bytes, but must be a multiple of {} and less than 2^40", i - 1,
                         map.strides[i - 1], alignment);
    }
  }
  const u64 multiple = is_padded(map.element) ? 128 : map.element == Element::b4x16 ? 2 : 1;
  if (map.sizes[0] % multiple == 0) return {};
  return fmt::format("globalDim[0] is {}, but must be a multiple of {} for this packed type", map.sizes[0], multiple);
}

std::string check_tiled_box(const TensorMap& map) {
  for (unsigned i = 0; i < map.rank(); ++i) {
    if (auto rule = unless_between("boxDim", i, map.box[i], 256); !rule.empty()) return rule;
  }
  return {};
}

std::string check_im2col_box(const TensorMap& map) {
  if (map.box[0] < 1 || map.box[0] > 256) {
    return fmt::format("channelsPerPixel is {}, but must be from 1 to 256", map.box[0]);
  }
  if (map.layout != Layout::im2col_wide_128 && (map.box[1] < 1 || map.box[1] > 1024)) {
    return fmt::format("pixelsPerColumn is {}, but must be from 1 to 1024", map.box[1]);
  }
  // The corners of all spatial dimensions share 16 bits.
  const unsigned spatial = is_wide(map) ? 1 : map.rank() - 2;
  const int limit = 1 << (16 / spatial - 1);
  for (unsigned i = 0; i < spatial; ++i) {
    const int lower = map.lower_corner[i], upper = map.upper_corner[i];
    if (std::min(lower, upper) < -limit || std::max(lower, upper) >= limit) {
      return fmt::format("the pixel box's corners along {} are {} and {}, but must be from {} to {}", "WHD"[i], lower,
                         upper, -limit, limit - 1);
    }
    if (static_cast<s64>(map.sizes[i + 1]) + upper <= lower) {
      return fmt::format("the pixel box is empty along {}", "WHD"[i]);
    }
  }
  return {};
}

std::string check_box(const TensorMap& map) {
  return map.layout == Layout::tiled ? check_tiled_box(map) : check_im2col_box(map);
}

std::string check_inner_dimension(const TensorMap& map) {
  const char* name = map.layout == Layout::tiled ? "boxDim[0]" : "channelsPerPixel";
  if (is_padded(map.element) && map.box[0] != 128) {
    return fmt::format("{} is {}, but must be 128 for this packed type", name, map.box[0]);
  }
  if (map.interleave != Interleave::none) return {};
  const u32 bits = map.box[0] * element_bits(map.element);
  if (bits % 128 != 0) return fmt::format("{} spans {} bytes, but must span a multiple of 16", name, bits / 8.0);
  if (map.swizzle == Swizzle::none || bits / 8 <= swizzle_span(map)) return {};
  return fmt::format("{} spans {} bytes, which is more than the swizzle's {}", name, bits / 8, swizzle_span(map));
}

std::string check_swizzle(const TensorMap& map) {
  const bool is_128 = map.swizzle == Swizzle::bytes128;
  const bool has_small_atoms = map.atomicity <= Atomicity::bytes32;
  if (map.interleave == Interleave::bytes32 && map.swizzle != Swizzle::bytes32) {
    return "the 32-byte interleave needs the 32-byte swizzle";
  }
  if (map.interleave != Interleave::none && map.element == Element::b6x16_p32) {
    return "6-bit elements cannot be interleaved";
  }
  if (map.interleave != Interleave::none && map.swizzle == Swizzle::bytes96) {
    return "the 96-byte swizzle cannot be interleaved";
  }
  if (map.swizzle != Swizzle::none && !is_128 && map.atomicity != Atomicity::bytes16) {
    return "only the 128-byte swizzle can have an atomicity other than 16 bytes";
  }
  if (is_wide(map) && map.swizzle != Swizzle::bytes64 && !(is_128 && has_small_atoms)) {
    return "a wide im2col map needs the swizzle 64B, 128B or 128B_ATOM_32B";
  }
  if (!is_padded(map.element) || map.swizzle == Swizzle::none) return {};
  const bool is_for_stores = map.element == Element::b6x16_p32 && map.atomicity == Atomicity::bytes64;
  return is_128 && (has_small_atoms || is_for_stores) ? "" : "this packed type does not support this swizzle";
}

}  // namespace

std::string broken_encoding_rule(const TensorMap& map) {
  // Each check relies on those before it.
  for (auto* check : {check_enumerations, check_rank, check_tensor, check_box, check_inner_dimension, check_swizzle}) {
    if (std::string rule = check(map); !rule.empty()) return rule;
  }
  return {};
}

std::string problem_with(const TensorMap& map) {
  return map.address == 0 ? "its global address is null" : broken_encoding_rule(map);
}

}  // namespace warpgauge::engine::tma
