#pragma once

#include "engine/lanes.hpp"

namespace warpgauge::engine {

/// The modifiers of min and max on floats.
enum ExtremeFlags : u32 { wants_maximum = 1, keeps_nan = 2, xor_sign = 4, of_magnitudes = 8 };

/// Returns the min or the max of two f32 values. With of_magnitudes, it compares and returns their magnitudes.
u32 float_extreme(u32 a, u32 b, u32 flags);

}  // namespace warpgauge::engine
