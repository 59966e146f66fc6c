#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpgauge::ptx {

// clang-format off
enum class Type : std::uint8_t {
  pred,
  b8, b16, b32, b64, b128,
  u8, u16, u32, u64, u16x2,
  s8, s16, s32, s64, s16x2,
  f16, f16x2, bf16, bf16x2, tf32, f32, f64, e4m3x2, e5m2x2,
  texref, samplerref, surfref,
};
// clang-format on

enum class Space : std::uint8_t { generic, reg, global, shared, local, constant, param, tex };

/// Names are written without their dot: "f32", "shared".
std::optional<Type> type_named(std::string_view name);
std::string_view name_of(Type type);

/// Takes qualified names too: "shared::cta", "param::entry".
std::optional<Space> space_named(std::string_view name);
std::string_view name_of(Space space);

/// In bytes. A predicate counts as one.
std::uint32_t size_of(Type type);
bool is_signed(Type type);
bool is_float(Type type);

}  // namespace warpgauge::ptx
