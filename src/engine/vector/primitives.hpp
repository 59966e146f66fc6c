#pragma once

// The few 32-lane operations that compilers do not find by themselves.
//
// The headers of this folder are compiled once for each instruction set. All in them is in an unnamed namespace, and
// each handler is flattened, so that the linker never swaps one set's code in for another's.

#include <cstring>

#include "engine/lanes.hpp"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace warpgauge::engine {
namespace {

inline constexpr unsigned half_warp = warp_size / 2;

inline constexpr Lanes<u32> lane_bits = [] {
  Lanes<u32> bits{};
  for (unsigned lane = 0; lane < warp_size; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

/// The lanes whose value is not 0.
inline LaneMask nonzero_lanes(const Lanes<u32>& values) {
  LaneMask mask = 0;
#if defined(__AVX512F__)
  for (unsigned lane = 0; lane < warp_size; lane += 16) {
    const __m512i part = _mm512_loadu_si512(&values[lane]);
    mask |= LaneMask{_mm512_test_epi32_mask(part, part)} << lane;
  }
#elif defined(__AVX2__)
  for (unsigned lane = 0; lane < warp_size; lane += 8) {
    const __m256i part = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&values[lane]));
    mask |=
        static_cast<LaneMask>(_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(part, _mm256_setzero_si256()))))
        << lane;
  }
  mask = ~mask;
#else
  for (unsigned lane = 0; lane < warp_size; ++lane) mask |= values[lane] != 0 ? lane_bits[lane] : 0;
#endif
  return mask;
}

inline LaneMask lanes_equal_to(const Lanes<s32>& values, s32 value) {
  alignas(64) Lanes<u32> differences;
  for (unsigned lane = 0; lane < warp_size; ++lane) differences[lane] = static_cast<u32>(values[lane] ^ value);
  return ~nonzero_lanes(differences);
}

/// The lanes whose value no earlier lane has.
inline LaneMask first_occurrences(const Lanes<s32>& values) {
#if defined(__AVX512F__)
  const __m512i low = _mm512_loadu_si512(values.data()), high = _mm512_loadu_si512(&values[half_warp]);
  const __m512i low_repeats = _mm512_conflict_epi32(low), high_repeats = _mm512_conflict_epi32(high);
  // A value of the upper half is also in the lower one if its least difference from those is 0.
  __m512i least = _mm512_set1_epi32(-1);
  for (unsigned lane = 0; lane < half_warp; ++lane)
    least = _mm512_maskz_min_epu32(0xffff, least, _mm512_xor_si512(high, _mm512_set1_epi32(values[lane])));
  return _mm512_kunpackw(_mm512_mask_testn_epi32_mask(_mm512_test_epi32_mask(least, least), high_repeats, high_repeats),
                         _mm512_testn_epi32_mask(low_repeats, low_repeats));
#else
  LaneMask firsts = 0;
  for (LaneMask left = all_lanes; left != 0; left &= ~lanes_equal_to(values, values[first_lane(left)]))
    firsts |= lane_bit(first_lane(left));
  return firsts;
#endif
}

/// Whether any of these lanes' values is not `first` plus its offset.
template <class T>
bool any_lane_differs(const Lanes<T>& values, T first, const Lanes<s32>& offsets, LaneMask lanes) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) {
    const auto half = [&](unsigned lane) {
      const __m512i expected =
          _mm512_add_epi32(_mm512_set1_epi32(static_cast<int>(first)), _mm512_loadu_si512(&offsets[lane]));
      return _mm512_cmpneq_epi32_mask(_mm512_loadu_si512(&values[lane]), expected);
    };
    if (lanes == all_lanes) [[likely]]
      return _kortestz_mask16_u8(half(0), half(16)) == 0;
    return (_mm512_kunpackw(half(16), half(0)) & lanes) != 0;
  } else {
    const auto quarter = [&](unsigned lane) {
      const __m512i wide =
          _mm512_maskz_cvtepi32_epi64(0xff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&offsets[lane])));
      return _mm512_cmpneq_epi64_mask(_mm512_loadu_si512(&values[lane]),
                                      _mm512_add_epi64(_mm512_set1_epi64(static_cast<s64>(first)), wide));
    };
    return (_mm512_kunpackw(_mm512_kunpackb(quarter(24), quarter(16)), _mm512_kunpackb(quarter(8), quarter(0))) &
            lanes) != 0;
  }
#else
  T differences = 0;
  if (lanes == all_lanes) {
    for (unsigned lane = 0; lane < warp_size; ++lane)
      differences |= (values[lane] - first) ^ static_cast<T>(offsets[lane]);
  } else {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      differences |=
          ((values[lane] - first) ^ static_cast<T>(offsets[lane])) & (T{0} - T{(lanes & lane_bits[lane]) != 0});
    }
  }
  return differences != 0;
#endif
}

/// any_lane_differs() for all lanes of `count` rows, which are `stride` bytes apart. `first` grows by `step` for each.
template <class T>
bool any_row_differs(const std::byte* row, std::size_t stride, u32 count, T first, s32 step,
                     const Lanes<s32>& offsets) {
#if defined(__AVX512F__)
  using Part [[gnu::vector_size(64), gnu::may_alias]] = T;
  constexpr unsigned width = 64 / sizeof(T), parts = warp_size / width;
  alignas(64) Lanes<T> wide_offsets;
  for (unsigned lane = 0; lane < warp_size; ++lane) wide_offsets[lane] = static_cast<T>(offsets[lane]);
  Part differences{}, origin = Part{} + first;
  for (; count != 0; --count, row += stride, origin += static_cast<T>(step)) {
    for (unsigned i = 0; i < parts; ++i)
      differences |=
          (reinterpret_cast<const Part*>(row)[i] - reinterpret_cast<const Part*>(wide_offsets.data())[i]) ^ origin;
  }
  const auto bits = __builtin_bit_cast(__m512i, differences);
  return _mm512_test_epi32_mask(bits, bits) != 0;
#else
  bool differs = false;
  for (; count != 0; --count, row += stride, first += static_cast<T>(step))
    differs |= any_lane_differs(*reinterpret_cast<const Lanes<T>*>(row), first, offsets, all_lanes);
  return differs;
#endif
}

/// Copies these lanes. Both arrays are aligned like a RegisterRow.
template <class T>
void blend_lanes(Lanes<T>& to, LaneMask lanes, const Lanes<T>& values) {
#if defined(__AVX512F__)
  constexpr unsigned step = 64 / sizeof(T);
  if (lanes == all_lanes) [[likely]] {
    for (unsigned lane = 0; lane < warp_size; lane += step)
      _mm512_store_si512(&to[lane], _mm512_load_si512(&values[lane]));
    return;
  }
  for (unsigned lane = 0; lane < warp_size; lane += step) {
    const __m512i old = _mm512_load_si512(&to[lane]);
    const __m512i next = _mm512_load_si512(&values[lane]);
    _mm512_store_si512(&to[lane], sizeof(T) == 4 ? _mm512_mask_mov_epi32(old, lanes >> lane, next)
                                                 : _mm512_mask_mov_epi64(old, lanes >> lane, next));
  }
#else
  if (lanes == all_lanes) [[likely]] {
    for (unsigned lane = 0; lane < warp_size; ++lane) to[lane] = values[lane];
    return;
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    to[lane] ^= (to[lane] ^ values[lane]) & (T{0} - T{(lanes & lane_bits[lane]) != 0});
  }
#endif
}

/// Sets `to[lane] = value(lane)` in these lanes. The values are worked out for all lanes, and before any is set.
template <class T, class Value>
void assign_lanes(Lanes<T>& to, LaneMask lanes, const Value& value) {
  alignas(64) Lanes<T> values;
  for (unsigned lane = 0; lane < warp_size; ++lane) values[lane] = value(lane);
  blend_lanes(to, lanes, values);
}

/// Copies half a warp's neighbouring values, converting each.
template <class To, class From>
void copy_half(std::byte* __restrict to, const std::byte* __restrict from) {
#if defined(__AVX512F__)
  if constexpr (sizeof(To) == sizeof(From)) {
    for (unsigned byte = 0; byte < half_warp * sizeof(To); byte += 64)
      _mm512_storeu_si512(to + byte, _mm512_loadu_si512(from + byte));
    return;
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(To) == sizeof(From)) {
    for (unsigned byte = 0; byte < half_warp * sizeof(To); byte += 32) {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + byte),
                          _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + byte)));
    }
    return;
  }
#endif
  std::array<From, half_warp> values;
  std::array<To, half_warp> converted;
  std::memcpy(values.data(), from, sizeof values);
#pragma GCC unroll 1
  for (unsigned lane = 0; lane < half_warp; ++lane) converted[lane] = static_cast<To>(values[lane]);
  std::memcpy(to, converted.data(), sizeof converted);
}

/// Reads a T at each of half a warp's offsets.
template <class T, class Lane>
void gather_half(Lane* to, const std::byte* base, const s32* offsets) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) {
    return _mm512_storeu_si512(
        to, _mm512_mask_i32gather_epi32(_mm512_setzero_si512(), 0xffff, _mm512_loadu_si512(offsets), base, 1));
  }
#endif
  for (unsigned lane = 0; lane < half_warp; ++lane)
    to[lane] = static_cast<Lane>(read_unaligned<T>(base + offsets[lane]));
}

}  // namespace
}  // namespace warpgauge::engine
