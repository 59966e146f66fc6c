#include "engine/numeric/soft_float.hpp"

#include <algorithm>
#include <cmath>

namespace warpgauge::engine::soft {
namespace {

using u128 = __uint128_t;

// significand * 2^exponent. Bits that are shifted out leave the lowest one set, which is all that rounding needs.
struct Number {
  bool negative = false;
  int exponent = 0;
  u128 significand = 0;
};

int bit_length(u128 value) {
  const auto high = static_cast<u64>(value >> 64);
  return static_cast<int>(high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<u64>(value)));
}

u128 shift_right_sticky(u128 value, int count) {
  if (count >= 128) return value != 0 ? 1 : 0;
  return value >> count | ((value & ((u128{1} << count) - 1)) != 0 ? 1 : 0);
}

int least_exponent(FloatFormat format) { return 1 - format.bias() - format.fraction_bits; }

Number unpack(FloatFormat format, u64 value) {
  const auto field = static_cast<int>(format.magnitude(value) >> format.fraction_bits);
  const u64 hidden = field == 0 ? 0 : u64{1} << format.fraction_bits;
  return {format.is_negative(value), least_exponent(format) + std::max(field - 1, 0),
          (value & low_mask(format.fraction_bits)) | hidden};
}

Number with_length(Number number, int length) {
  const int shift = length - bit_length(number.significand);
  return {number.negative, number.exponent - shift, number.significand << shift};
}

bool rounds_away_from_zero(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::down : Rounding::up);
}

// The magnitude in units of 2^exponent.
u128 rounded_units(const Number& number, int exponent, Rounding rounding) {
  const int dropped = exponent - number.exponent;
  if (dropped <= 0) return number.significand << -dropped;
  const u128 extended = dropped == 1 ? number.significand << 1 : shift_right_sticky(number.significand, dropped - 2);
  const u128 units = extended >> 2;
  const auto quarters = static_cast<unsigned>(extended & 3);
  bool increment = quarters != 0 && rounds_away_from_zero(rounding, number.negative);
  if (rounding == Rounding::nearest_even) increment = quarters > 2 || (quarters == 2 && (units & 1) != 0);
  if (rounding == Rounding::nearest_away) increment = quarters >= 2;
  return units + (increment ? 1 : 0);
}

u64 signed_as(FloatFormat format, bool negative, u64 magnitude) { return (negative ? format.sign() : 0) | magnitude; }

u64 infinity(FloatFormat format, bool negative) {
  return signed_as(format, negative, format.has_infinity ? format.infinity() : format.largest());
}

u64 pack(FloatFormat format, const Number& number, Rounding rounding) {
  if (number.significand == 0) return signed_as(format, number.negative, 0);
  const int exponent =
      std::max(number.exponent + bit_length(number.significand) - (format.fraction_bits + 1), least_exponent(format));
  // The hidden bit, and a carry out of the fraction, add to the exponent field by themselves.
  const u128 magnitude = (static_cast<u128>(exponent - least_exponent(format)) << format.fraction_bits) +
                         rounded_units(number, exponent, rounding);
  if (magnitude <= format.largest()) return signed_as(format, number.negative, static_cast<u64>(magnitude));
  const bool to_infinity = rounding == Rounding::nearest_even || rounding == Rounding::nearest_away ||
                           rounds_away_from_zero(rounding, number.negative);
  return to_infinity ? infinity(format, number.negative) : signed_as(format, number.negative, format.largest());
}

Number sum(Number a, Number b, Rounding rounding) {
  const Number zero{a.negative == b.negative ? a.negative : rounding == Rounding::down};
  if (a.significand == 0) return b.significand == 0 ? zero : b;
  if (b.significand == 0) return a;
  a = with_length(a, 125);
  b = with_length(b, 125);
  if (a.exponent < b.exponent || (a.exponent == b.exponent && a.significand < b.significand)) std::swap(a, b);
  const u128 smaller = shift_right_sticky(b.significand, a.exponent - b.exponent);
  a.significand = a.negative == b.negative ? a.significand + smaller : a.significand - smaller;
  return a.significand == 0 ? zero : a;
}

Number product(const Number& a, const Number& b) {
  return {a.negative != b.negative, a.exponent + b.exponent, a.significand * b.significand};
}

bool is_zero(FloatFormat format, u64 value) { return format.magnitude(value) == 0; }

}  // namespace

u64 add(FloatFormat format, u64 a, u64 b, Rounding rounding) {
  return fused_multiply_add(format, a, format.one(), b, rounding);
}

u64 multiply(FloatFormat format, u64 a, u64 b, Rounding rounding) {
  // Adding a zero of the product's own sign changes nothing in any mode.
  return fused_multiply_add(format, a, b, (a ^ b) & format.sign(), rounding);
}

u64 fused_multiply_add(FloatFormat format, u64 a, u64 b, u64 c, Rounding rounding) {
  if (format.is_nan(a) || format.is_nan(b) || format.is_nan(c)) return format.nan();
  if (format.is_infinite(a) || format.is_infinite(b)) {
    const bool negative = format.is_negative(a ^ b);
    const bool cancels = format.is_infinite(c) && format.is_negative(c) != negative;
    return is_zero(format, a) || is_zero(format, b) || cancels ? format.nan() : infinity(format, negative);
  }
  if (format.is_infinite(c)) return infinity(format, format.is_negative(c));
  return pack(format, sum(product(unpack(format, a), unpack(format, b)), unpack(format, c), rounding), rounding);
}

u64 divide(FloatFormat format, u64 a, u64 b, Rounding rounding) {
  const bool negative = format.is_negative(a ^ b);
  const bool overflows = format.is_infinite(a) || is_zero(format, b);
  const bool vanishes = is_zero(format, a) || format.is_infinite(b);
  if (format.is_nan(a) || format.is_nan(b) || (overflows && vanishes)) return format.nan();
  if (overflows) return infinity(format, negative);
  if (vanishes) return signed_as(format, negative, 0);
  const Number dividend = with_length(unpack(format, a), 125);
  const Number divisor = with_length(unpack(format, b), 63);
  const u128 quotient = dividend.significand / divisor.significand;
  const bool exact = quotient * divisor.significand == dividend.significand;
  return pack(format, {negative, dividend.exponent - divisor.exponent, quotient | (exact ? 0 : 1)}, rounding);
}

u64 square_root(FloatFormat format, u64 a, Rounding rounding) {
  if (is_zero(format, a)) return a & format.sign();
  if (format.is_nan(a) || format.is_negative(a)) return format.nan();
  if (format.is_infinite(a)) return format.infinity();
  Number square = with_length(unpack(format, a), 120);
  if (square.exponent % 2 != 0) square = with_length(square, 121);
  // One Newton step from the host's estimate lands on the root's floor, or just above it.
  auto root = static_cast<u128>(std::sqrt(static_cast<double>(square.significand)));
  root = (root + square.significand / root) / 2;
  while (root * root > square.significand) --root;
  return pack(format, {false, square.exponent / 2, root | (root * root == square.significand ? 0 : 1)}, rounding);
}

u64 convert(FloatFormat to, FloatFormat from, u64 a, Rounding rounding) {
  if (from.is_nan(a)) return to.nan();
  if (from.is_infinite(a)) return infinity(to, from.is_negative(a));
  return pack(to, unpack(from, a), rounding);
}

u64 from_integer(FloatFormat to, bool negative, u64 magnitude, Rounding rounding) {
  return pack(to, {negative, 0, magnitude}, rounding);
}

u64 round_to_integral(FloatFormat format, u64 a, Rounding rounding) {
  if (format.is_nan(a)) return format.nan();
  const Number number = unpack(format, a);
  if (format.is_infinite(a) || number.exponent >= 0) return a & low_mask(format.bits());
  return pack(format, {number.negative, 0, rounded_units(number, 0, rounding)}, rounding);
}

double to_double(FloatFormat from, u64 a) {
  if (from == formats::f64) return std::bit_cast<double>(a);
  if (from == formats::f32) return std::bit_cast<float>(static_cast<u32>(a));
  return std::bit_cast<double>(convert(formats::f64, from, a, Rounding::nearest_even));
}

u64 from_double(FloatFormat to, double value, Rounding rounding) {
  return convert(to, formats::f64, std::bit_cast<u64>(value), rounding);
}

}  // namespace warpgauge::engine::soft
