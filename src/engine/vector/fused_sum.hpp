#pragma once

// The tensor cores' summation (see matrix/summation.hpp), for a vector of results at a time.
//
// It comes in two precisions, which give the same bits. sum_in_words() works in floats and 32-bit integers, and
// declines if a term is infinite, a NaN, or near the ends of a float's range. sum_in_doubles() takes anything.

#include "engine/matrix/summation.hpp"
#include "engine/vector/narrow_floats.hpp"

namespace warpgauge::engine {
namespace {
namespace simd {

/// These stand in for exponents. Any sum that includes the second is too large for sum_in_words(), and any other sum
/// that includes the first is smaller than every real exponent. The sum of two fits in 16 bits.
inline constexpr s32 exponent_of_zero = -4000, exponent_of_special = 12000;

inline Ints exponents_of(Floats values, int least_exponent) {
  const Ints magnitude = magnitude_bits(values);
  const Ints exponents = max((magnitude >> 23) - 127, splat(least_exponent));
  return magnitude == 0                ? splat(exponent_of_zero)
         : magnitude >= float_infinity ? splat(exponent_of_special)
                                       : exponents;
}

/// Puts two exponents into each element, so that one addition finds the exponents of two products.
inline Ints pair_exponents(Ints first, Ints second) { return (first & 0xffff) | as<Ints>(as<Words>(second) << 16); }

/// Returns the largest exponent of the products, given `count` pairs of exponents of each factor.
template <unsigned count, class PairsA, class PairsB>
[[gnu::always_inline]] inline Ints largest_exponents(const PairsA& a, const PairsB& b) {
  const Shorts both = reduce<count>([&](unsigned i) { return as<Shorts>(a(i)) + as<Shorts>(b(i)); },
                                    [](Shorts x, Shorts y) { return max(x, y); });
  return as<Ints>(max(both, as<Shorts>(as<Words>(both) << 16))) >> 16;
}

class FusedSum {
 public:
  FusedSum(const matrix::Summation& summation, matrix::Element result)
      : fraction_bits_(summation.fraction_bits),
        least_exponent_(summation.least_exponent),
        least_result_exponent_(least_exponent_of(result)),
        result_mask_(-(1 << (23 - summation.result_fraction_bits))),
        rounds_to_half_(result == matrix::Element::f16) {}

  /// Adds `product(0)` to `product(count - 1)`, whose largest exponents are `exponents`, to `sums`. Returns false, and
  /// changes nothing, if the terms need sum_in_doubles().
  template <unsigned count, class Product>
  [[gnu::always_inline]] bool sum_in_words(Floats& sums, Ints exponents, const Product& product) const {
    // Within this range a float holds every product that is not truncated to zero, and no result is subnormal.
    constexpr s32 limit = 100;
    const auto out_of_range = [](Ints of) { return any_above(as<Words>(of + limit), 2 * limit); };
    // Usually the accumulator's exponent field is all that is needed, since its special values are out of range.
    Ints largest = max(exponents, (magnitude_bits(sums) >> 23) - 127);
    if (rounds_to_half_ || out_of_range(largest)) [[unlikely]] {
      largest = largest_with(sums, exponents);
      largest = (exponents < exponent_of_zero / 2) & (sums == 0) ? Ints{} : largest;
      if (out_of_range(largest)) return false;
    }
    const Floats scale = power_of_two(fraction_bits_ - largest);
    Words total = as<Words>(aligned<Ints>(sums, scale));
    constexpr unsigned run = count < 16 ? count : 16;
#pragma GCC unroll 2
    for (unsigned first = 0; first < count; first += run) {
      const auto part = as<Words>(reduce<run>([&](unsigned i) { return aligned<Ints>(product(i), scale); },
                                              [](Ints x, Ints y) { return x + y; }, first));
      const Words before = total;
      total += part;
      // Each term is below 2^27, so the sum of a run fits, but adding it may overflow.
      if (run == 16 && any_above((total ^ before) & (total ^ part), INT32_MAX)) [[unlikely]]
        return false;
    }
    const Floats truncated = convert_toward_zero(as<Ints>(total));
    const Floats result = truncated * power_of_two(largest - fraction_bits_);
    sums = rounded(result, [&] { return convert<Ints>(truncated) != as<Ints>(total); });
    return true;
  }

  /// Returns `sums` plus `terms`, whose largest exponents are `exponents`.
  [[nodiscard]] Floats sum_in_doubles(Floats sums, Ints exponents, const Doubles* terms, unsigned count) const {
    exponents = largest_with(sums, exponents);
    const Ints is_special = exponents > exponent_of_special / 2;
    exponents &= ~is_special;
    const auto power = [](Ints of) { return as<Doubles>(convert<Longs>(of + 1023) << 52); };
    const Doubles scale = power(fraction_bits_ - exponents);
    const Longs is_finite = convert<Longs>(~is_special);
    const auto align = [&](const Doubles& term) {
      return aligned<Longs>(as<Doubles>(as<Longs>(term) & is_finite), scale);
    };
    Doubles plain_sum = convert<Doubles>(sums);
    Longs total = align(plain_sum);
    for (unsigned i = 0; i < count; ++i) {
      plain_sum += terms[i];
      total += align(terms[i]);
    }
    const auto exact = as<Doubles>(as<Longs>(convert<Doubles>(total) * power(exponents - fraction_bits_)) & INT64_MAX);
    // With the bits that a float lacks cleared, only a subnormal result can be rounded up.
    const Floats nearest = convert<Floats>(as<Doubles>(as<Longs>(exact) >> 29 << 29));
    const Floats excess = convert<Floats>((convert<Doubles>(nearest) - exact) * scale);
    const Ints truncated =
        (excess > 0) & (as<Ints>(nearest) < float_infinity) ? as<Ints>(nearest) - 1 : as<Ints>(nearest);
    const Ints signs = ((truncated & result_mask_) != 0) & convert<Ints>(total >> 32) & float_sign;
    const Floats finite =
        rounded(as<Floats>(truncated | signs), [&] { return (excess != 0) & (truncated < float_infinity); });
    const Floats special = convert<Floats>(plain_sum);
    return is_special ? (magnitude_bits(special) > float_infinity ? as<Floats>(splat(float_nan)) : special) : finite;
  }

 private:
  template <class Integers, class Reals>
  [[gnu::always_inline]] static Integers aligned(const Reals& term, const Reals& scale) {
    return convert<Integers>(term * scale);
  }

  /// Returns the exponents to which the terms are aligned, given the largest of the products'.
  [[nodiscard]] Ints largest_with(Floats sums, Ints exponents) const {
    return max(max(exponents, exponents_of(sums, least_result_exponent_)), splat(least_exponent_));
  }

  /// Makes the results from sums that have been rounded toward zero to floats.
  template <class IsInexact>
  [[nodiscard, gnu::always_inline]] Floats rounded(Floats truncated, const IsInexact& is_inexact) const {
    if (!rounds_to_half_) return as<Floats>(as<Ints>(truncated) & result_mask_);
    // Setting the last bit of an inexact float keeps the second rounding from seeing a false tie.
    const Ints magnitudes = round_to_half(magnitude_bits(truncated) | (is_inexact() & 1));
    return as<Floats>(magnitudes == 0 ? magnitudes : magnitudes | (as<Ints>(truncated) & float_sign));
  }

  s32 fraction_bits_;
  s32 least_exponent_;
  s32 least_result_exponent_;
  s32 result_mask_;
  bool rounds_to_half_;
};

}  // namespace simd
}  // namespace
}  // namespace warpgauge::engine
