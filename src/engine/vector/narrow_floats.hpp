#pragma once

// Conversions between floats and the element types of matrices, a vector at a time.

#include "engine/matrix/fragment.hpp"
#include "engine/numeric/soft_float.hpp"
#include "engine/vector/simd.hpp"

namespace warpgauge::engine {
namespace {
namespace simd {

inline constexpr s32 float_sign = INT32_MIN, float_infinity = 0x7f800000, float_nan = 0x7fffffff;

inline Ints magnitude_bits(Floats values) { return as<Ints>(values) & ~float_sign; }

/// 2^exponents, for exponents from -126 to 127.
inline Floats power_of_two(Ints exponents) { return as<Floats>(as<Words>(exponents + 127) << 23); }

/// Converts a format that has fewer exponent bits than a float. Bits above the format's are ignored.
template <const FloatFormat& format>
Floats widen(Words bits) {
  constexpr auto largest = static_cast<s32>(format.largest()), infinity = static_cast<s32>(format.infinity());
  constexpr float least = 1.0F / static_cast<float>(u64{1} << (format.bias() - 1 + format.fraction_bits));
  const Ints magnitude = as<Ints>(bits) & static_cast<s32>(format.sign() - 1);
  const Ints normal = (magnitude << (23 - format.fraction_bits)) + ((127 - format.bias()) << 23);
  Ints result = magnitude < 1 << format.fraction_bits ? as<Ints>(convert<Floats>(magnitude) * least) : normal;
  result = magnitude > largest ? splat(float_nan) : result;
  if (format.has_infinity) result = magnitude == infinity ? splat(float_infinity) : result;
  return as<Floats>(result | (as<Ints>(bits << (32 - format.bits())) & float_sign));
}

inline Floats widen_halves(Words bits) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvtph_ps(0xffff, _mm512_maskz_cvtepi32_epi16(0xffff, as<__m512i>(bits)));
#elif defined(__AVX2__)
  const auto low = as<__m256i>(bits & 0xffff);
  return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
#else
  return widen<formats::f16>(bits);
#endif
}

inline Floats widen_bfloats(Words bits) { return as<Floats>(bits << 16); }
inline Floats widen_tf32(Words bits) { return as<Floats>(bits >> 13 << 13); }

/// Rounds magnitudes to the nearest that a half can hold.
inline Ints round_to_half(Ints magnitudes) {
  constexpr s32 least_normal = (127 - 14) << 23, overflow = 0x477ff000;  // 65520
  // Adding a number whose last bit is worth as much as the half's makes the host do the rounding.
  const auto shifter = as<Floats>(as<Words>(max(magnitudes & float_infinity, splat(least_normal))) + (13 << 23));
  const Ints rounded = as<Ints>(as<Floats>(magnitudes) + shifter - shifter);
  return magnitudes >= overflow ? (magnitudes > float_infinity ? magnitudes : splat(float_infinity)) : rounded;
}

/// Returns the bits of the halves that equal these floats.
inline Ints half_bits(Floats values) {
  const Ints magnitude = magnitude_bits(values);
  // A subnormal half is a multiple of 2^-24, which is what the last bit of 0.5 is worth.
  const Ints subnormal = as<Ints>(as<Floats>(magnitude) + 0.5F) & 0x3ff;
  Ints bits = magnitude < (127 - 14) << 23 ? subnormal : (magnitude >> 13) - ((127 - 15) << 10);
  bits = (magnitude == float_infinity ? splat(0x7c00) : bits) | (as<Ints>(values) >> 16 & 0x8000);
  return magnitude > float_infinity ? splat(0x7fff) : bits;
}

/// See matrix::to_floats(). `values` may be the same memory as `bits`.
[[gnu::flatten]] inline void to_floats(matrix::Element element, const u32* bits, std::size_t count, float* values) {
  using matrix::Element;
  const auto each = [&](const auto& function) { transform<Words>(bits, count, values, function); };
  switch (element) {
    case Element::b1:
    case Element::u4:
    case Element::u8:
      return each([mask = (1U << bits_of(element)) - 1](Words x) { return convert<Floats>(as<Ints>(x & mask)); });
    case Element::s4:
    case Element::s8:
      return each(
          [excess = 32 - bits_of(element)](Words x) { return convert<Floats>(as<Ints>(x << excess) >> excess); });
    case Element::e2m1:
      return each([](Words x) { return widen<formats::e2m1>(x); });
    case Element::e2m3:
      return each([](Words x) { return widen<formats::e2m3>(x); });
    case Element::e3m2:
      return each([](Words x) { return widen<formats::e3m2>(x); });
    case Element::e4m3:
      return each([](Words x) { return widen<formats::e4m3>(x); });
    case Element::ue4m3:
      return each([](Words x) { return widen<formats::e4m3>(x & 0x7f); });
    case Element::e5m2:
      return each([](Words x) { return widen<formats::e5m2>(x); });
    case Element::f16:
      return each([](Words x) { return widen_halves(x); });
    case Element::bf16:
      return each([](Words x) { return widen_bfloats(x); });
    case Element::tf32:
      return each([](Words x) { return widen_tf32(x); });
    case Element::ue8m0:
      return each([](Words x) {
        const Ints exponent = as<Ints>(x & 0xff);
        return exponent == 0xff ? splat(float_nan) : max(exponent << 23, splat(1 << 22));
      });
    default:
      return each([](Words x) { return x; });
  }
}

}  // namespace simd
}  // namespace
}  // namespace warpgauge::engine
