#pragma once

#include "engine/numeric/soft_float.hpp"

namespace warpgauge::engine {

/// The NaN that an f64 operation gives: the first of these inputs that is one, made quiet, or else the default.
constexpr u64 f64_nan(u64 first, u64 second = 0, u64 third = 0) {
  constexpr FloatFormat format = formats::f64;
  const auto is_nan = [](u64 value) { return formats::f64.magnitude(value) > formats::f64.infinity(); };
  const u64 chosen = is_nan(first)    ? first
                     : is_nan(second) ? second
                     : is_nan(third)  ? third
                                      : format.sign() | format.infinity();
  return chosen | format.quiet_bit();
}

/// In every other format, all NaN results are the same.
constexpr u64 with_gpu_nan(FloatFormat format, u64 result, u64 first, u64 second = 0, u64 third = 0) {
  if (!format.is_nan(result)) return result;
  return format == formats::f64 ? f64_nan(first, second, third) : format.nan();
}

}  // namespace warpgauge::engine
