#pragma once

// IEEE arithmetic in any binary format and rounding mode, on bits. It gives the same on every host.

#include "engine/lanes.hpp"

namespace warpgauge::engine {

enum class Rounding : u8 { nearest_even, toward_zero, down, up, nearest_away };

struct FloatFormat {
  u8 exponent_bits;
  u8 fraction_bits;
  bool has_infinity = true;  ///< e4m3 spends those encodings on numbers, and has one NaN of each sign.
  bool has_nan = true;       ///< In the formats of 4 and 6 bits, every encoding is a number.

  [[nodiscard]] constexpr unsigned bits() const { return 1U + exponent_bits + fraction_bits; }
  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] constexpr u64 sign() const { return u64{1} << (bits() - 1); }
  [[nodiscard]] constexpr u64 magnitude(u64 value) const { return value & (sign() - 1); }
  [[nodiscard]] constexpr u64 infinity() const { return low_mask(exponent_bits) << fraction_bits; }
  [[nodiscard]] constexpr u64 largest() const { return has_infinity ? infinity() - 1 : sign() - (has_nan ? 2 : 1); }
  [[nodiscard]] constexpr u64 one() const { return static_cast<u64>(bias()) << fraction_bits; }
  [[nodiscard]] constexpr u64 quiet_bit() const { return u64{1} << (fraction_bits - 1); }
  /// The GPU's NaN: every bit but the sign. In a format with no NaN, that is the largest number.
  [[nodiscard]] constexpr u64 nan() const { return sign() - 1; }

  [[nodiscard]] constexpr bool is_negative(u64 value) const { return (value & sign()) != 0; }
  [[nodiscard]] constexpr bool is_infinite(u64 value) const { return has_infinity && magnitude(value) == infinity(); }
  [[nodiscard]] constexpr bool is_nan(u64 value) const { return magnitude(value) > largest() && !is_infinite(value); }
  [[nodiscard]] constexpr bool is_subnormal(u64 value) const {
    return magnitude(value) != 0 && magnitude(value) >> fraction_bits == 0;
  }
  [[nodiscard]] constexpr u64 flushed(u64 value) const { return is_subnormal(value) ? value & sign() : value; }

  friend constexpr bool operator==(const FloatFormat&, const FloatFormat&) = default;
};

namespace formats {
inline constexpr FloatFormat e2m1{2, 1, false, false};
inline constexpr FloatFormat e2m3{2, 3, false, false};
inline constexpr FloatFormat e3m2{3, 2, false, false};
inline constexpr FloatFormat e4m3{4, 3, false};
inline constexpr FloatFormat e5m2{5, 2};
inline constexpr FloatFormat f16{5, 10};
inline constexpr FloatFormat bf16{8, 7};
inline constexpr FloatFormat tf32{8, 10};  ///< In a register it is shifted up to look like an f32.
inline constexpr FloatFormat f32{8, 23};
inline constexpr FloatFormat f64{11, 52};
}  // namespace formats

/// Every NaN result is `format.nan()`.
namespace soft {

u64 add(FloatFormat format, u64 a, u64 b, Rounding rounding);
u64 multiply(FloatFormat format, u64 a, u64 b, Rounding rounding);
u64 fused_multiply_add(FloatFormat format, u64 a, u64 b, u64 c, Rounding rounding);
u64 divide(FloatFormat format, u64 a, u64 b, Rounding rounding);
u64 square_root(FloatFormat format, u64 a, Rounding rounding);

/// In a format with no infinity, what overflows becomes the largest number.
u64 convert(FloatFormat to, FloatFormat from, u64 a, Rounding rounding);
u64 from_integer(FloatFormat to, bool negative, u64 magnitude, Rounding rounding);
u64 round_to_integral(FloatFormat format, u64 a, Rounding rounding);

/// Exact.
double to_double(FloatFormat from, u64 a);
u64 from_double(FloatFormat to, double value, Rounding rounding = Rounding::nearest_even);

}  // namespace soft
}  // namespace warpgauge::engine
