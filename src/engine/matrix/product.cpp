#include "engine/matrix/product.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define WARPGAUGE_ALSO_FOR_FMA [[gnu::target_clones("fma", "default")]]
#else
#define WARPGAUGE_ALSO_FOR_FMA
#endif

namespace warpgauge::engine::matrix {
namespace {

constexpr unsigned most_results = 256;
constexpr u32 float_nan = 0x7fffffff;

template <class T>
T element_at(const Packed& packed, std::size_t index) {
  T value;
  std::memcpy(&value, &packed.bytes[index * sizeof value], sizeof value);
  return value;
}

/// Fills a row-major matrix with `convert` of each element.
template <class T, class Value, class Convert>
void spread(const Fragment& fragment, const Packed& packed, Value* matrix, Convert convert) {
  const u16* positions = fragment.positions.data();
  for (std::size_t start = 0; start < fragment.positions.size(); start += warp_size) {
#pragma GCC unroll 8
    for (std::size_t i = start; i < start + warp_size; ++i) matrix[positions[i]] = convert(element_at<T>(packed, i));
  }
}

template <class Value, class Convert>
void collect(const Fragment& fragment, const Value* matrix, Packed& packed, Convert convert) {
  std::byte* next = packed.bytes.data();
  for (const u16 position : fragment.positions) {
    const auto element = convert(matrix[position]);
    std::memcpy(next, &element, sizeof element);
    next += sizeof element;
  }
}

/// Every value of a narrow format, by its bits.
template <const FloatFormat& format>
const float* values_of() {
  static const auto values = [] {
    std::array<float, std::size_t{1} << format.bits()> all{};
    for (std::size_t bits = 0; bits < all.size(); ++bits) all[bits] = static_cast<float>(soft::to_double(format, bits));
    return all;
  }();
  return values.data();
}

template <class T>
void spread_by_table(const Fragment& fragment, const Packed& packed, float* matrix, const float* values) {
  spread<T>(fragment, packed, matrix, [values](T bits) { return values[bits]; });
}

void spread_bits(const Fragment& fragment, const Packed& packed, float* matrix) {
  const unsigned bits = bits_of(fragment.element);
  for (std::size_t i = 0; i < fragment.positions.size(); ++i) {
    const u64 value = element_at<u8>(packed, i * bits / 8) >> (i * bits % 8) & low_mask(bits);
    matrix[fragment.positions[i]] =
        static_cast<float>(fragment.element == Element::s4 ? sign_extend(value, bits) : static_cast<s64>(value));
  }
}

/// A float holds every input exactly, and every sum of integer products too.
void spread_floats(const Fragment& fragment, const Packed& packed, float* matrix) {
  switch (fragment.element) {
    case Element::u8:
      return spread<u8>(fragment, packed, matrix, std::identity());
    case Element::s8:
      return spread<s8>(fragment, packed, matrix, std::identity());
    case Element::e4m3:
      return spread_by_table<u8>(fragment, packed, matrix, values_of<formats::e4m3>());
    case Element::e5m2:
      return spread_by_table<u8>(fragment, packed, matrix, values_of<formats::e5m2>());
    case Element::f16:
      return spread_by_table<u16>(fragment, packed, matrix, values_of<formats::f16>());
    case Element::bf16:
      return spread<u16>(fragment, packed, matrix, [](u32 bits) { return std::bit_cast<float>(bits << 16); });
    case Element::tf32:
      return spread<u32>(fragment, packed, matrix, [](u32 bits) { return std::bit_cast<float>(bits >> 13 << 13); });
    case Element::f32:
      return spread<float>(fragment, packed, matrix, std::identity());
    default:
      return spread_bits(fragment, packed, matrix);
  }
}

/// c += a * b, by tiles of 8 x 8 that stay in vector registers.
WARPGAUGE_ALSO_FOR_FMA void accumulate(Shape shape, const float* a, const float* b, float* c) {
  using Eight [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = float;
  for (unsigned top = 0; top < shape.m; top += 8) {
    for (unsigned left = 0; left < shape.n; left += 8) {
      Eight sums[8];
#pragma GCC unroll 8
      for (unsigned i = 0; i < 8; ++i) sums[i] = *reinterpret_cast<Eight*>(c + (top + i) * shape.n + left);
      for (std::size_t k = 0; k < shape.k; ++k) {
        const Eight row = *reinterpret_cast<const Eight*>(b + k * shape.n + left);
#pragma GCC unroll 8
        for (std::size_t i = 0; i < 8; ++i) sums[i] += a[(top + i) * shape.k + k] * row;
      }
#pragma GCC unroll 8
      for (unsigned i = 0; i < 8; ++i) *reinterpret_cast<Eight*>(c + (top + i) * shape.n + left) = sums[i];
    }
  }
}

WARPGAUGE_ALSO_FOR_FMA void accumulate_nearest(Shape shape, const double* a, const double* b, double* __restrict c) {
  for (std::size_t k = 0; k < shape.k; ++k) {
    for (std::size_t i = 0; i < shape.m; ++i) {
      // Every f64 shape has 8 columns.
      for (std::size_t j = 0; j < 8; ++j) c[i * 8 + j] = std::fma(a[i * shape.k + k], b[k * 8 + j], c[i * 8 + j]);
    }
  }
}

void accumulate_directed(Shape shape, const double* a, const double* b, double* c, Rounding rounding) {
  for (unsigned result = 0; result < shape.m * shape.n; ++result) {
    auto sum = std::bit_cast<u64>(c[result]);
    for (unsigned k = 0; k < shape.k; ++k) {
      sum = soft::fused_multiply_add(formats::f64, std::bit_cast<u64>(a[result / shape.n * shape.k + k]),
                                     std::bit_cast<u64>(b[k * shape.n + result % shape.n]), sum, rounding);
    }
    c[result] = std::bit_cast<double>(sum);
  }
}

void compute_doubles(const Product& product, const Packed& a_registers, const Packed& b_registers,
                     const Packed& c_registers, Packed& d_registers) {
  std::array<double, sizeof(Packed) / sizeof(double)> a, b, sums;
  spread<double>(product.a, a_registers, a.data(), std::identity());
  spread<double>(product.b, b_registers, b.data(), std::identity());
  spread<double>(product.c, c_registers, sums.data(), std::identity());
  if (product.rounding == Rounding::nearest_even && product.shape.n == 8) {
    accumulate_nearest(product.shape, a.data(), b.data(), sums.data());
  } else {
    accumulate_directed(product.shape, a.data(), b.data(), sums.data(), product.rounding);
  }
  collect(product.d, sums.data(), d_registers, std::identity());
}

void add_integers(const Product& product, const float* sums, const Packed& c_registers, Packed& d_registers) {
  using Limits = std::numeric_limits<s32>;
  std::size_t index = 0;
  collect(product.d, sums, d_registers, [&](float sum) {
    // Bits were multiplied as 1 and -1, so the sum is the agreements less the differences.
    const s64 count =
        product.counts_differences ? (product.shape.k - static_cast<s64>(sum)) / 2 : static_cast<s64>(sum);
    const s64 total = count + element_at<s32>(c_registers, index++);
    return static_cast<s32>(product.saturates ? std::clamp<s64>(total, Limits::min(), Limits::max()) : total);
  });
}

}  // namespace

void Product::compute(const Packed& a_registers, const Packed& b_registers, const Packed& c_registers,
                      Packed& d_registers) const {
  if (d.element == Element::f64) return compute_doubles(*this, a_registers, b_registers, c_registers, d_registers);
  std::array<float, most_elements> left, right;
  std::array<float, most_results> sums;
  spread_floats(a, a_registers, left.data());
  spread_floats(b, b_registers, right.data());
  if (counts_differences) {
    for (const u16 position : a.positions) left[position] = 1 - 2 * left[position];
    for (const u16 position : b.positions) right[position] = 1 - 2 * right[position];
  }
  if (d.element == Element::s32) {
    sums.fill(0);
  } else {
    spread_floats(c, c_registers, sums.data());
  }
  for (unsigned batch = 0; batch < batches; ++batch) {
    accumulate(shape, &left[batch * shape.m * shape.k], &right[batch * shape.k * shape.n],
               &sums[batch * shape.m * shape.n]);
  }
  if (d.element == Element::s32) return add_integers(*this, sums.data(), c_registers, d_registers);
  if (saturates) {
    const float most = d.element == Element::f16 ? 65504 : std::numeric_limits<float>::max();
    for (const u16 position : d.positions)
      sums[position] = std::isnan(sums[position]) ? 0 : std::clamp(sums[position], -most, most);
  }
  if (d.element == Element::f16) {
    collect(d, sums.data(), d_registers,
            [](float sum) { return static_cast<u16>(soft::from_double(formats::f16, sum)); });
  } else {
    collect(d, sums.data(), d_registers,
            [](float sum) { return std::isnan(sum) ? float_nan : std::bit_cast<u32>(sum); });
  }
}

}  // namespace warpgauge::engine::matrix
