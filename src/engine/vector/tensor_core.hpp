#pragma once

// The loops of matrix::multiply_accumulate(). A vector holds neighbouring columns of one row of the result.

#include "engine/vector/fused_sum.hpp"

namespace warpgauge::engine {
namespace {
namespace simd {

using matrix::Element;
using matrix::Summation;
using matrix::TensorProduct;

inline constexpr unsigned largest_group = 32;

/// The row of B that element (row, k) of A multiplies.
inline unsigned b_row_of(const TensorProduct& product, unsigned row, unsigned k) {
  return product.b_rows == nullptr ? k : product.b_rows[row * product.shape.k + k];
}

inline Floats load_b(const TensorProduct& product, const float* matrix, unsigned row, unsigned column) {
  return load<Floats>(matrix + std::size_t{row} * product.shape.n + column, product.shape.n - column);
}

inline Floats splat_float(float value) { return as<Floats>(splat(as<s32>(value))); }

/// The scales of the block that holds A's element (row, k): A's, and those of B's columns.
inline std::array<Floats, 2> scales_of(const TensorProduct& product, unsigned row, unsigned k, unsigned column) {
  if (product.scale_blocks == 0) return {splat_float(1), splat_float(1)};
  const unsigned block = k * product.scale_blocks / product.shape.k;
  return {splat_float(product.a_scales[row * product.scale_blocks + block]),
          load_b(product, product.b_scales, block, column)};
}

/// Adds the group of products that starts at `first` to one vector of sums, whatever their values.
[[gnu::noinline, gnu::flatten]] inline Floats sum_any_group(const TensorProduct& product, const Summation& summation,
                                                            unsigned row, unsigned first, unsigned column,
                                                            Floats sums) {
  const float* a = product.a_values + std::size_t{row} * product.shape.k;
  const auto b = [&](unsigned k) { return load_b(product, product.b_values, b_row_of(product, row, k), column); };
  Doubles terms[largest_group];
  unsigned count = 0;
  Ints largest = splat(exponent_of_zero);
  for (unsigned k = first; k < first + summation.group; k += summation.products_per_term) {
    const auto [a_scale, b_scale] = scales_of(product, row, k, column);
    Ints exponents = exponents_of(a_scale, least_exponent_of(product.scale)) +
                     exponents_of(b_scale, least_exponent_of(product.scale));
    Doubles term;
    if (summation.products_per_term == 1) {
      term = convert<Doubles>(b(k)) * static_cast<double>(a[k]);
      const Ints factors = exponents_of(splat_float(a[k]), least_exponent_of(product.a)) +
                           exponents_of(b(k), least_exponent_of(product.b));
      exponents = max(exponents, factors) > exponent_of_special / 2 ? splat(exponent_of_special) : exponents + factors;
    } else {
      // A float holds these sums of fp4 products exactly.
      term = convert<Doubles>(
          reduce<16>([&](unsigned i) { return a[k + i] * b(k + i); }, [](Floats x, Floats y) { return x + y; }));
    }
    terms[count++] = term * convert<Doubles>(a_scale) * convert<Doubles>(b_scale);
    largest = max(largest, exponents);
  }
  return FusedSum(summation, product.d).sum_in_doubles(sums, largest, terms, count);
}

/// Elements of A or B as sum_in_words() needs them.
struct Factors {
  Floats values;
  Ints exponents;

  Factors(Floats elements, Element type)
      : values(elements), exponents(exponents_of(elements, least_exponent_of(type))) {}

  /// Multiplies by powers of two. What a float cannot hold then counts as special.
  void scale_by(Floats scales) {
    const Ints was_zero = values == 0;
    values *= scales;
    const Ints magnitude = magnitude_bits(values);
    const Ints is_lost = (magnitude >= float_infinity) | (~was_zero & (magnitude < 1 << 23));
    exponents = is_lost ? splat(exponent_of_special) : exponents + (magnitude_bits(scales) >> 23) - 127;
  }
};

/// Adds the group of products that starts at `first` to every result.
///
/// Exponents are kept in pairs, for two neighbouring products. A sparse A picks rows of B that need not be neighbours,
/// so there each pair holds the same exponent twice.
template <unsigned group, bool is_sparse>
[[gnu::noinline, gnu::flatten]] void sum_group(const TensorProduct& product, const Summation& summation, unsigned first,
                                               u32* accumulators) {
  constexpr unsigned spread = is_sparse ? 2 : 1, b_count = group * spread, per_pair = is_sparse ? 1 : 2;
  constexpr unsigned most_rows = 128, panel_vectors = 128 / b_count, a_stride = group < width ? width : group;
  const unsigned m = product.shape.m, n = product.shape.n, depth = product.shape.k;
  const unsigned block = first * product.scale_blocks / depth;
  const FusedSum fused(summation, product.d);

  alignas(64) float a_values[most_rows][a_stride];
  alignas(64) s16 a_exponents[most_rows][a_stride * spread];
  for (unsigned row = 0; row < m; ++row) {
    for (unsigned k = 0; k < group; k += width) {
      Factors a(load<Floats>(product.a_values + row * depth + first + k, group - k), product.a);
      if (product.scale_blocks != 0) a.scale_by(splat_float(product.a_scales[row * product.scale_blocks + block]));
      store(&a_values[row][k], a.values);
      if constexpr (is_sparse) {
        store(&a_exponents[row][2 * k], pair_exponents(a.exponents, a.exponents));
      } else {
        using Packed [[gnu::vector_size(2 * width)]] = s16;
        const auto packed = convert<Packed>(a.exponents);
        std::memcpy(&a_exponents[row][k], &packed, sizeof packed);
      }
    }
  }

  // B is prepared a panel at a time, which stays in the L1 cache while all rows of A pass over it.
  for (unsigned left = 0; left < n; left += panel_vectors * width) {
    const unsigned vectors = n - left < panel_vectors * width ? (n - left + width - 1) / width : panel_vectors;
    Floats b_values[panel_vectors][b_count];
    Ints b_exponents[panel_vectors][b_count / per_pair];
    for (unsigned vector = 0; vector < vectors; ++vector) {
      const auto prepare = [&, column = left + vector * width](unsigned k) {
        Factors b(load_b(product, product.b_values, first * spread + k, column), product.b);
        if (product.scale_blocks != 0) b.scale_by(load_b(product, product.b_scales, block, column));
        b_values[vector][k] = b.values;
        return b.exponents;
      };
#pragma GCC unroll 1
      for (unsigned k = 0; k < b_count; k += per_pair) {
        const Ints exponents = prepare(k);
        b_exponents[vector][k / per_pair] = pair_exponents(exponents, is_sparse ? exponents : prepare(k + 1));
      }
    }
    for (unsigned row = 0; row < m; ++row) {
      const u8* picks = is_sparse ? product.b_rows + row * depth + first : nullptr;
      const auto b_index = [&](unsigned k) { return is_sparse ? picks[k] % b_count : k; };
      Ints largest[panel_vectors];
#pragma GCC unroll 1
      for (unsigned vector = 0; vector < vectors; ++vector) {
        largest[vector] = largest_exponents<group / per_pair>(
            [&](unsigned i) {
              return splat(read_unaligned<s32>(reinterpret_cast<const std::byte*>(&a_exponents[row][2 * i])));
            },
            [&](unsigned i) { return b_exponents[vector][b_index(i)]; });
      }
#pragma GCC unroll 1
      for (unsigned vector = 0; vector < vectors; ++vector) {
        const unsigned column = left + vector * width;
        u32* results = accumulators + std::size_t{row} * n + column;
        Floats sums = load<Floats>(results, n - column);
        const auto term = [&](unsigned k) { return a_values[row][k] * b_values[vector][b_index(k)]; };
        if (!fused.sum_in_words<group>(sums, largest[vector], term)) [[unlikely]]
          sums = sum_any_group(product, summation, row, first, column, sums);
        store(results, sums, n - column);
      }
    }
  }
}

/// Like sum_group(), for the summations that are too wide for it.
inline void sum_wide_group(const TensorProduct& product, const Summation& summation, unsigned first,
                           u32* accumulators) {
  const unsigned n = product.shape.n;
  for (unsigned row = 0; row < product.shape.m; ++row) {
    for (unsigned column = 0; column < n; column += width) {
      u32* results = accumulators + std::size_t{row} * n + column;
      store(results, sum_any_group(product, summation, row, first, column, load<Floats>(results, n - column)),
            n - column);
    }
  }
}

template <bool is_sparse>
auto group_loop_for(const Summation& summation) {
  if (summation.products_per_term != 1) return sum_wide_group;
  switch (summation.group) {
    case 4:
      return sum_group<4, is_sparse>;
    case 8:
      return sum_group<8, is_sparse>;
    case 16:
      return sum_group<16, is_sparse>;
    case largest_group:
      return sum_group<largest_group, is_sparse>;
    default:
      return sum_wide_group;
  }
}

inline void multiply_floats(const TensorProduct& product, const Summation& summation, u32* accumulators) {
  const std::size_t count = std::size_t{product.shape.m} * product.shape.n;
  if (product.c == Element::f16)
    simd::to_floats(Element::f16, accumulators, count, reinterpret_cast<float*>(accumulators));
  const auto loop = product.b_rows != nullptr ? group_loop_for<true>(summation) : group_loop_for<false>(summation);
  for (unsigned first = 0; first < product.shape.k; first += summation.group)
    loop(product, summation, first, accumulators);
  if (product.saturates) {
    const s32 largest = product.d == Element::f16 ? as<s32>(65504.0F) : float_infinity - 1;
    transform<Floats>(accumulators, count, accumulators, [&](Floats sums) {
      const Ints magnitude = magnitude_bits(sums), clamped = magnitude > largest ? splat(largest) : magnitude;
      return magnitude > float_infinity ? Ints{} : clamped | (as<Ints>(sums) & float_sign);
    });
  }
  if (product.d == Element::f16)
    transform<Floats>(accumulators, count, accumulators, [](Floats sums) { return half_bits(sums); });
}

[[gnu::flatten]] inline void add_nearest(Element d, const u32* sums, Element c, u32* accumulators, std::size_t count) {
  for (std::size_t i = 0; i < count; i += width) {
    const auto read = [&](Element type, const u32* matrix) {
      const auto bits = load<Words>(matrix + i, count - i);
      return type == Element::f16 ? widen_halves(bits) : as<Floats>(bits);
    };
    const Floats total = read(d, sums) + read(c, accumulators);
    const Ints magnitude = magnitude_bits(total), sign = as<Ints>(total) & float_sign;
    // A float has over twice a half's digits, so rounding twice is harmless.
    store(accumulators + i,
          d == Element::f16 ? half_bits(as<Floats>(round_to_half(magnitude) | sign))
                            : (magnitude > float_infinity ? splat(float_nan) : as<Ints>(total)),
          count - i);
  }
}

/// A float holds the sum of 256 products of bytes exactly.
[[gnu::flatten]] inline void multiply_integers(const TensorProduct& product, u32* accumulators) {
  constexpr unsigned rows = 8;
  const auto [m, n, depth] = product.shape;
  for (unsigned top = 0; top < m; top += rows) {
    const float* a = product.a_values + std::size_t{top} * depth;
    for (unsigned column = 0; column < n; column += width) {
      Floats sums[rows] = {};
      const auto add_products = [&](const auto& b_row) {
        for (std::size_t k = 0; k < product.shape.k; ++k) {
#pragma GCC unroll 8
          for (std::size_t i = 0; i < rows; ++i) sums[i] += a[i * product.shape.k + k] * b_row(i, k);
        }
      };
      if (product.b_rows == nullptr && n - column >= width) {
        add_products(
            [&](std::size_t, std::size_t k) { return load<Floats>(product.b_values + k * product.shape.n + column); });
      } else {
        add_products([&](unsigned i, unsigned k) {
          return load_b(product, product.b_values, b_row_of(product, top + i, k), column);
        });
      }
#pragma GCC unroll 8
      for (unsigned i = 0; i < rows; ++i) {
        u32* results = accumulators + std::size_t{top + i} * n + column;
        const Ints before = load<Ints>(results, n - column), added = convert<Ints>(sums[i]);
        Ints total = as<Ints>(as<Words>(before) + as<Words>(added));
        if (product.saturates) total = ((total ^ before) & (total ^ added)) < 0 ? (before >> 31) ^ INT32_MAX : total;
        store(results, total, n - column);
      }
    }
  }
}

}  // namespace simd

inline constexpr matrix::TensorKernels tensor_kernels{simd::to_floats, simd::multiply_floats, simd::multiply_integers,
                                                      simd::add_nearest};

}  // namespace
}  // namespace warpgauge::engine
