#pragma once

#include "engine/lanes.hpp"

namespace warpgauge::engine {

/// A shuffle's operands are its mask, its value, `b` and `c`, its result, and perhaps whether the source was in range.
enum class ShuffleMode : u8 { up, down, butterfly, index };

/// The lane that `lane` reads from, or -1 if that is out of range. `c` holds the last lane, and the segment's mask.
constexpr s32 shuffle_source(ShuffleMode mode, s32 lane, u32 b, u32 c) {
  const auto step = static_cast<s32>(b & 31);
  const auto segment = static_cast<s32>(c >> 8 & 31);
  const s32 bound = (lane & segment) | (static_cast<s32>(c & 31) & ~segment);
  if (mode == ShuffleMode::up) return lane - step >= bound ? lane - step : -1;
  const s32 source = mode == ShuffleMode::down        ? lane + step
                     : mode == ShuffleMode::butterfly ? lane ^ step
                                                      : (lane & segment) | (step & ~segment);
  return source <= bound ? source : -1;
}

}  // namespace warpgauge::engine
