#pragma once

// The host's widest vectors, as types of the compiler's vector extension. A comparison gives -1 in each element where
// it holds, and a scalar operand stands for a vector of copies.

#include "engine/vector/primitives.hpp"

namespace warpgauge::engine {
namespace {
namespace simd {

#if defined(__AVX512F__)
inline constexpr unsigned width = 16;
#elif defined(__AVX2__)
inline constexpr unsigned width = 8;
#else
inline constexpr unsigned width = 4;
#endif

using Floats [[gnu::vector_size(4 * width)]] = float;
using Ints [[gnu::vector_size(4 * width)]] = s32;
using Words [[gnu::vector_size(4 * width)]] = u32;
using Shorts [[gnu::vector_size(4 * width)]] = s16;  ///< Two for each element of the others.
using Doubles [[gnu::vector_size(8 * width)]] = double;
using Longs [[gnu::vector_size(8 * width)]] = s64;

/// Reinterprets the bits.
template <class To, class From>
[[gnu::always_inline]] inline To as(const From& from) {
  return __builtin_bit_cast(To, from);
}

/// Converts each element's value. Conversion to an integer truncates.
template <class To, class From>
[[gnu::always_inline]] inline To convert(const From& from) {
  return __builtin_convertvector(from, To);
}

template <class Vector>
[[gnu::always_inline]] inline Vector max(const Vector& a, const Vector& b) {
  return a > b ? a : b;
}

inline Ints splat(s32 value) { return Ints{} + value; }

inline bool any_above(Words values, u32 limit) {
#if defined(__AVX512F__)
  return _mm512_cmpgt_epu32_mask(as<__m512i>(values), _mm512_set1_epi32(static_cast<int>(limit))) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_ps(as<__m256>(values > limit)) != 0;
#else
  const Ints above = values > limit;
  return (above[0] | above[1] | above[2] | above[3]) != 0;
#endif
}

inline Floats convert_toward_zero(Ints values) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvt_roundepi32_ps(0xffff, as<__m512i>(values), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
#else
  const Words bits = as<Words>(values), magnitude = values < 0 ? -bits : bits;
  // With the 25th significant bit cleared, rounding to nearest rounds toward zero.
  const Words cleared = magnitude & ~(magnitude >> 24);
  return convert<Floats>(as<Ints>(values < 0 ? -cleared : cleared));
#endif
}

/// Reads a vector of 32-bit elements. If fewer are `available`, the rest are zero.
template <class Vector>
[[gnu::always_inline]] inline Vector load(const void* from, std::size_t available = width) {
  Vector vector{};
  if (available >= width) [[likely]] {
    std::memcpy(&vector, from, sizeof vector);
    return vector;
  }
#if defined(__AVX512F__)
  return as<Vector>(_mm512_maskz_loadu_epi32((1U << available) - 1, from));
#else
  Vector part{};
  std::memcpy(&part, from, available * sizeof(u32));
  return part;
#endif
}

/// Writes as many of a vector's 32-bit elements as there is room for.
template <class Vector>
[[gnu::always_inline]] inline void store(void* to, Vector vector, std::size_t room = width) {
  if (room >= width) [[likely]] {
    std::memcpy(to, &vector, sizeof vector);
    return;
  }
#if defined(__AVX512F__)
  _mm512_mask_storeu_epi32(to, (1U << room) - 1, as<__m512i>(vector));
#else
  const Vector part = vector;
  std::memcpy(to, &part, room * sizeof(u32));
#endif
}

/// Replaces `count` 32-bit elements with `function` of them, a vector at a time. `to` may equal `from`.
template <class Vector, class Function>
void transform(const void* from, std::size_t count, void* to, const Function& function) {
  for (std::size_t i = 0; i < count; i += width) {
    store(static_cast<u32*>(to) + i, function(load<Vector>(static_cast<const u32*>(from) + i, count - i)), count - i);
  }
}

/// Picks element `pick(i)` of `first` followed by `second` for each element i.
template <unsigned (*pick)(unsigned), unsigned... i>
[[gnu::always_inline]] inline Words shuffle(Words first, Words second) {
  if constexpr (sizeof...(i) == width) {
    return __builtin_shufflevector(first, second, pick(i)...);
  } else {
    return shuffle<pick, i..., sizeof...(i)>(first, second);
  }
}

struct FourVectors {
  Words at[4];
};

constexpr unsigned even_element(unsigned i) { return 2 * i; }
constexpr unsigned odd_element(unsigned i) { return 2 * i + 1; }
constexpr unsigned zip_low(unsigned i) { return i / 2 + i % 2 * width; }
constexpr unsigned zip_high(unsigned i) { return zip_low(i) + width / 2; }

/// Element i of vector t of the result is element 4 * i + t of the four vectors in sequence.
inline FourVectors deinterleave(const FourVectors& vectors) {
  const auto unzip = [](const FourVectors& in) {
    return FourVectors{{shuffle<even_element>(in.at[0], in.at[1]), shuffle<even_element>(in.at[2], in.at[3]),
                        shuffle<odd_element>(in.at[0], in.at[1]), shuffle<odd_element>(in.at[2], in.at[3])}};
  };
  return unzip(unzip(vectors));
}

/// The inverse of deinterleave().
inline FourVectors interleave(const FourVectors& vectors) {
  const auto zip = [](const FourVectors& in) {
    return FourVectors{{shuffle<zip_low>(in.at[0], in.at[2]), shuffle<zip_high>(in.at[0], in.at[2]),
                        shuffle<zip_low>(in.at[1], in.at[3]), shuffle<zip_high>(in.at[1], in.at[3])}};
  };
  return zip(zip(vectors));
}

/// Combines `item(first)` to `item(first + count - 1)` as a balanced tree, so that the steps can overlap.
template <unsigned count, class Item, class Combine>
[[gnu::always_inline]] inline auto reduce(const Item& item, const Combine& combine, unsigned first = 0) {
  if constexpr (count == 1) {
    return item(first);
  } else {
    const auto left = reduce<count / 2>(item, combine, first);
    return combine(left, reduce<count - count / 2>(item, combine, first + count / 2));
  }
}

}  // namespace simd
}  // namespace
}  // namespace warpgauge::engine
