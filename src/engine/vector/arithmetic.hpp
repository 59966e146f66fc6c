#pragma once

// The per-lane functions of the common instructions, in the host's own arithmetic. Each must return the same bits as
// its general definition in instructions/, and must not trap on the stale values in inactive lanes.

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "engine/memory/address_space.hpp"
#include "engine/numeric/exp2.hpp"
#include "engine/numeric/nan.hpp"
#include "engine/vector/lanewise.hpp"

namespace warpgauge::engine {
namespace {
namespace lane {

template <class T>
constexpr u32 bits_in = 8 * sizeof(T);

template <class To, class From>
To convert(From a) {
  return static_cast<To>(a);
}
template <class T>
T add(T a, T b) {
  return a + b;
}
template <class T>
T subtract(T a, T b) {
  return a - b;
}
template <class T>
T multiply(T a, T b) {
  return a * b;
}
template <class T>
T multiply_add(T a, T b, T c) {
  return a * b + c;
}
template <class Wide, class T>
Wide multiply_wide(T a, T b) {
  return Wide{a} * Wide{b};
}
template <class Wide, class T>
u64 multiply_add_wide(T a, T b, u64 c) {
  return static_cast<u64>(Wide{a} * Wide{b}) + c;
}
template <class Wide, class T>
T multiply_high(T a, T b) {
  return static_cast<T>(Wide{a} * Wide{b} >> bits_in<T>);
}
template <class T>
T negate(T a) {
  return 0 - a;
}
template <class T>
T absolute(T a) {
  return static_cast<std::make_signed_t<T>>(a) < 0 ? 0 - a : a;
}
template <class T>
T minimum(T a, T b) {
  return a < b ? a : b;
}
template <class T>
T maximum(T a, T b) {
  return a < b ? b : a;
}
template <class T>
T bit_and(T a, T b) {
  return a & b;
}
template <class T>
T bit_or(T a, T b) {
  return a | b;
}
template <class T>
T bit_xor(T a, T b) {
  return a ^ b;
}
template <class T>
T bit_not(T a) {
  return ~a;
}
template <class T>
T select(T a, T b, bool first) {
  return first ? a : b;
}
template <class T>
T shift_left(T a, u32 count) {
  return count < bits_in<T> ? static_cast<T>(a << LaneOf<T>{count}) : 0;
}
template <class T>
T shift_right(T a, u32 count) {
  if constexpr (std::is_signed_v<T>) return a >> LaneOf<T>{minimum(count, bits_in<T> - 1)};
  return count < bits_in<T> ? a >> LaneOf<T>{count} : 0;
}
inline u32 count_ones(u32 a) { return std::popcount(a); }
inline u32 count_leading_zeros(u32 a) { return std::countl_zero(a); }
inline u32 funnel_left(u32 low, u32 high, u32 count) { return high << (count & 31) | low >> 1 >> (~count & 31); }
inline u32 funnel_right(u32 low, u32 high, u32 count) { return low >> (count & 31) | high << 1 << (~count & 31); }
inline u32 extract_field(u32 a, u32 start, u32 length) {
  return shift_right(a, start & 0xff) & ~shift_left(~0U, length & 0xff);
}
template <class Whole, class Half>
Whole pack(Half low, Half high) {
  return Whole{high} << bits_in<Half> | low;
}
template <class Whole>
u32 upper(Whole a) {
  return static_cast<u32>(a >> bits_in<Whole> / 2);
}
template <Window window>
u64 to_generic(u64 a) {
  return window_base(window) + static_cast<u32>(a);
}

// A double holds every 32-bit quotient exactly enough, and its division vectorizes.
inline u32 divide_unsigned(u32 a, u32 b) {
  return b == 0 ? ~0U : static_cast<u32>(static_cast<double>(a) / static_cast<double>(b == 0 ? 1 : b));
}
inline u32 divide_signed(u32 a, u32 b) {
  const u32 quotient = divide_unsigned(absolute(a), absolute(b));
  return static_cast<s32>(a ^ b) < 0 && b != 0 ? 0 - quotient : quotient;
}
template <u32 (*divide)(u32, u32)>
u32 remainder(u32 a, u32 b) {
  return b == 0 ? ~0U : a - divide(a, b) * b;
}

template <class T>
bool equal(T a, T b) {
  return a == b;
}
template <class T>
bool unequal(T a, T b) {
  return a != b;
}
template <class T>
bool less(T a, T b) {
  return a < b;
}
template <class T>
bool less_equal(T a, T b) {
  return a <= b;
}
template <class T>
bool greater(T a, T b) {
  return a > b;
}
template <class T>
bool greater_equal(T a, T b) {
  return a >= b;
}
/// An unordered comparison is the opposite of an ordered one.
template <class T, bool (*compare)(T, T)>
bool opposite(T a, T b) {
  return !compare(a, b);
}

inline u32 result(float value, float = 0, float = 0, float = 0) {
  return value == value ? std::bit_cast<u32>(value) : static_cast<u32>(formats::f32.nan());
}
inline u64 result(double value, double first, double second = 0, double third = 0) {
  const u64 nan = f64_nan(std::bit_cast<u64>(first), std::bit_cast<u64>(second), std::bit_cast<u64>(third));
  return value == value ? std::bit_cast<u64>(value) : nan;
}
template <class T>
LaneOf<T> float_add(T a, T b) {
  return result(a + b, b, a);
}
template <class T>
LaneOf<T> float_subtract(T a, T b) {
  return result(a - b, b, a);
}
template <class T>
LaneOf<T> float_multiply(T a, T b) {
  return result(a * b, b, a);
}
template <class T>
LaneOf<T> float_divide(T a, T b) {
  return result(a / b, a, b);
}
template <class T>
LaneOf<T> fused(T a, T b, T c) {
  return result(std::fma(a, b, c), b, c, a);
}
template <class T>
LaneOf<T> reciprocal(T a) {
  return result(1 / a, a);
}
template <class T>
LaneOf<T> square_root(T a) {
  return result(std::sqrt(a), a);
}
template <class T>
LaneOf<T> float_negate(T a) {
  return result(-a, a);
}
template <class T>
LaneOf<T> float_absolute(T a) {
  return result(std::abs(a), a);
}
inline u32 float_minimum(float a, float b) { return result(a < b || b != b || (a == b && std::signbit(a)) ? a : b); }
inline u32 float_maximum(float a, float b) { return result(a > b || b != b || (a == b && std::signbit(b)) ? a : b); }
inline u32 reciprocal_square_root(float a) { return result(static_cast<float>(1 / std::sqrt(double{a}))); }
inline u32 exponential(float a) { return result(static_cast<float>(power_of_two(a))); }
inline u32 nearest_whole(float a) { return result(std::nearbyint(a)); }
inline u32 saturate(float a) { return std::bit_cast<u32>(a > 1 ? 1 : a > 0 ? a : 0.0F); }
inline s32 truncate(float a) {
  const auto whole = static_cast<s32>(a >= -0x1p31F && a < 0x1p31F ? a : a < 0 ? -0x1p31F : 0);
  return a >= 0x1p31F ? std::numeric_limits<s32>::max() : whole;
}

inline float flushed(float a) { return std::abs(a) < std::numeric_limits<float>::min() ? std::copysign(0.0F, a) : a; }
template <auto function, class... Floats>
u32 flushing(Floats... inputs) {
  return std::bit_cast<u32>(flushed(std::bit_cast<float>(function(flushed(inputs)...))));
}

inline u32 fused_flushing(float a, float b, float c) {
  const u32 bits = flushing<fused<float>>(a, b, c);
  const bool is_tiny =
      std::abs(std::fma(2 * flushed(a), flushed(b), 2 * flushed(c))) < 2 * std::numeric_limits<float>::min();
  return is_tiny ? bits & 0x80000000 : bits;
}
inline u32 multiply_flushing(float a, float b) { return fused_flushing(a, b, -0.0F); }

inline float from_half(u32 half) {
  const u32 magnitude = (half & 0x7fff) << 13;
  const u32 finite = std::bit_cast<u32>(std::bit_cast<float>(magnitude + (113U << 23)) * 0.5F);
  const u32 subnormal = std::bit_cast<u32>(static_cast<float>(static_cast<s32>(half & 0x3ff)) * 0x1p-24F);
  const u32 bits = magnitude >= 0x7c00 << 13 ? magnitude | 0x7f800000 : magnitude < 0x400 << 13 ? subnormal : finite;
  return std::bit_cast<float>(bits | (half & 0x8000) << 16);
}
/// Rounds to the nearest value of a format with fewer exponent bits. Magnitudes are limited to the encoding `limit`.
template <const FloatFormat& format, u32 limit = static_cast<u32>(format.largest())>
u32 narrowed(float a) {
  constexpr u32 dropped = 23 - format.fraction_bits, rebias = static_cast<u32>(127 - format.bias()) << 23;
  const u32 magnitude = std::bit_cast<u32>(a) & 0x7fffffff;
  const u32 normal =
      minimum((magnitude - rebias + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped, limit);
  // Adding this number leaves a subnormal's units, rounded, in the low bits.
  constexpr u32 shifter = rebias + ((dropped + 1) << 23);
  const u32 subnormal = std::bit_cast<u32>(std::bit_cast<float>(magnitude) + std::bit_cast<float>(shifter)) - shifter;
  const u32 sign = std::bit_cast<u32>(a) >> 31 << (format.bits() - 1);
  return a != a ? static_cast<u32>(format.nan()) : (magnitude < rebias + (1U << 23) ? subnormal : normal) | sign;
}
inline u32 to_half(float a) { return narrowed<formats::f16, 0x7c00>(a); }
inline u32 half_to_float(u32 half) { return result(from_half(half)); }
inline u32 to_bfloat(float a) {
  const u32 bits = std::bit_cast<u32>(a);
  return a != a ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
inline u32 bfloat_to_float(u32 bfloat) { return bfloat << 16; }
template <u32 (*narrow)(float), u32 bits = 16>
u32 to_pair(float high, float low) {
  return narrow(high) << bits | narrow(low);
}
// A float has over twice a half's digits, so rounding twice is harmless here.
inline u32 half_add(u32 a, u32 b) { return to_half(from_half(a) + from_half(b)); }
inline u32 half_multiply(u32 a, u32 b) { return to_half(from_half(a) * from_half(b)); }
// Double rounding would change the result of a fused multiply-add, so an inexact sum is first rounded to odd.
inline u32 half_fused(u32 a, u32 b, u32 c) {
  const float product = from_half(a) * from_half(b);
  const float sum = product + from_half(c);
  const float from_c = sum - product;
  const float error = (product - (sum - from_c)) + (from_half(c) - from_c);
  const u32 bits = std::bit_cast<u32>(sum);
  const u32 odd = ((error < 0) != (sum < 0) ? bits - 1 : bits) | 1;
  return to_half(std::bit_cast<float>(error < 0 || error > 0 ? odd : bits));
}
template <auto function, class... Words>
u32 both_halves(Words... inputs) {
  return function(inputs...) | function((inputs >> 16)...) << 16;
}

/// Runs an f32 function on both halves of 64-bit operands.
template <auto function, class... Pairs>
u64 both_floats(Pairs... inputs) {
  return function(std::bit_cast<float>(static_cast<u32>(inputs))...) |
         u64{function(std::bit_cast<float>(static_cast<u32>(inputs >> 32))...)} << 32;
}
template <u32 (*extreme)(float, float)>
u32 of_three(float a, float b, float c) {
  return extreme(std::bit_cast<float>(extreme(a, b)), c);
}

}  // namespace lane
}  // namespace
}  // namespace warpgauge::engine
