#pragma once

#include "engine/instructions/scalar.hpp"

namespace warpgauge::engine {

/// Converts one value, with the mode's rounding, .satfinite, .ftz, .sat and .relu. Only an f32 is ever flushed.
u64 convert_float(u64 value, FloatFormat from, FloatFormat to, const ScalarMode& mode);

/// Decodes a cvt whose result is a packed type, such as f16x2 or e2m1x4. Returns false if it is any other cvt.
bool decode_packed_convert(Decoder& decoder);

}  // namespace warpgauge::engine
