#pragma once

// The commonest forms of mma: m16n8k16 of f16 or bf16, and m16n8k8 of tf32, with f32 accumulators. They are computed
// straight from their registers, of which lane 4g + t holds:
//
//   A, in four registers:  rows g and g + 8, at word t of the row and then word t + 4.
//   B, in two registers:   column g, at word t of the column and then word t + 4.
//   C and D, in four:      rows g and g + 8, at columns 2t and 2t + 1, one to a register.
//
// A vector holds neighbouring rows of one column, since there are more rows than columns.

#include "engine/matrix/instructions.hpp"
#include "engine/matrix/product.hpp"
#include "engine/vector/fused_sum.hpp"
#include "engine/vector/lanewise.hpp"

namespace warpgauge::engine {
namespace {
namespace simd {

/// The elements that a vector of words holds, and the pair of their exponents. A tf32 has its exponent twice.
template <unsigned per_word>
struct WordFactors {
  Floats values[per_word];
  Ints exponents;

  WordFactors() = default;
  WordFactors(Words words, matrix::Element type) {
    if constexpr (per_word == 1) {
      values[0] = widen_tf32(words);
    } else {
      const bool is_half = type == matrix::Element::f16;
      values[0] = is_half ? widen_halves(words) : widen_bfloats(words);
      values[1] = is_half ? widen_halves(words >> 16) : widen_bfloats(words >> 16);
    }
    const int least = least_exponent_of(type);
    exponents = pair_exponents(exponents_of(values[0], least), exponents_of(values[per_word - 1], least));
  }
};

/// The op's operands are the registers of D, A, B and C.
template <unsigned depth, unsigned group>
[[gnu::flatten]] const Op* multiply_fragments(Warp& warp, const Op* op) {
  constexpr unsigned first_a = 4, first_b = 8, first_c = 10;
  constexpr unsigned per_word = depth / 8, group_words = group / per_word, bands = 16 / width,
                     per_register = warp_size / width;
  if (warp.active != all_lanes) return matrix::general_product(warp, op);
  const auto& product = op->detail<matrix::Product>();
  const FusedSum fused(product.summation, matrix::Element::f32);
  // A band is `width` rows. The register of the lower eight rows is `step` after that of the upper eight.
  const auto place = [&](unsigned operand, unsigned step, unsigned band, unsigned i) {
    const unsigned vector = 4 * band + i;
    return &warp.words(op->slot(operand + vector / per_register * step))[vector % per_register * width];
  };
  const auto read_band = [&](unsigned operand, unsigned step, unsigned band) {
    const auto read = [&](unsigned i) { return load<Words>(place(operand, step, band, i)); };
    return deinterleave({{read(0), read(1), read(2), read(3)}});
  };

  alignas(64) float b_values[2][per_word][warp_size];
  alignas(64) s32 b_exponents[2][warp_size];
  for (unsigned part = 0; part < 2; ++part) {
    for (unsigned lane = 0; lane < warp_size; lane += width) {
      const WordFactors<per_word> b(load<Words>(&warp.words(op->slot(first_b + part))[lane]), product.tensor.b);
      for (unsigned i = 0; i < per_word; ++i) store(&b_values[part][i][lane], b.values[i]);
      store(&b_exponents[part][lane], b.exponents);
    }
  }

  FourVectors results[bands][2];  // The even columns, and the odd ones.
  for (unsigned band = 0; band < bands; ++band) {
    WordFactors<per_word> a[8];
    for (unsigned part = 0; part < 2; ++part) {
      const FourVectors words = read_band(first_a + 2 * part, 1, band);
      for (unsigned t = 0; t < 4; ++t) a[4 * part + t] = {words.at[t], product.tensor.a};
      results[band][part] = read_band(first_c + part, 2, band);
    }
#pragma GCC unroll 2
    for (unsigned first = 0; first < 8; first += group_words) {
      Ints largest[8];
#pragma GCC unroll 1
      for (std::size_t column = 0; column < 8; ++column) {
        largest[column] = largest_exponents<group_words>(
            [&](unsigned i) { return a[first + i].exponents; },
            [&](unsigned i) { return splat(b_exponents[(first + i) / 4][4 * column + i % 4]); });
      }
#pragma GCC unroll 1
      for (std::size_t column = 0; column < 8; ++column) {
        Words& result = results[band][column % 2].at[column / 2];
        auto sums = as<Floats>(result);
        const auto term = [&](unsigned k) {
          const unsigned word = first + k / per_word;
          return a[word].values[k % per_word] * b_values[word / 4][k % per_word][4 * column + word % 4];
        };
        if (!fused.sum_in_words<group>(sums, largest[column], term)) [[unlikely]]
          return matrix::general_product(warp, op);
        result = as<Words>(sums);
      }
    }
  }

  for (unsigned band = 0; band < bands; ++band) {
    for (unsigned parity = 0; parity < 2; ++parity) {
      const FourVectors words = interleave(results[band][parity]);
      for (unsigned i = 0; i < 4; ++i) store(place(parity, 2, band, i), words.at[i]);
    }
  }
  return warp.next_op(op);
}

}  // namespace simd
}  // namespace
}  // namespace warpgauge::engine
