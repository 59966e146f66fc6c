#include "engine/matrix/product.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

// The loader resolves function clones before a sanitizer has started, which crashes, so sanitized builds have none.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define WARPGAUGE_FOR_EACH_CPU [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define WARPGAUGE_FOR_EACH_CPU
#endif

namespace warpgauge::engine::matrix {
namespace {

constexpr unsigned most_results = 256, most_scales = 16 * 4, most_sparse_elements = 16 * 64;

template <class T>
T element_at(const PackedRegisters& packed, std::size_t index) {
  T value;
  std::memcpy(&value, &packed.bytes[index * sizeof value], sizeof value);
  return value;
}

/// Fills a row-major matrix with the elements, which have type T.
template <class T, class Value>
void spread(const Fragment& fragment, const PackedRegisters& packed, Value* __restrict matrix) {
  const u16* positions = fragment.positions.data();
  const std::size_t count = fragment.positions.size();
  for (std::size_t start = 0; start < count; start += warp_size) {
    Lanes<Value> values;
    for (std::size_t i = 0; i < warp_size; ++i) values[i] = element_at<T>(packed, start + i);
    if (fragment.in_fours) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < warp_size; i += 4)
        std::memcpy(matrix + positions[start + i], &values[i], 4 * sizeof(Value));
    } else {
#pragma GCC unroll 32
      for (std::size_t i = 0; i < warp_size; ++i) matrix[positions[start + i]] = values[i];
    }
  }
}

/// Packs a row-major matrix into registers, as elements of type T.
template <class T, class Value>
void collect(const Fragment& fragment, const Value* matrix, PackedRegisters& packed) {
  const u16* positions = fragment.positions.data();
  const std::size_t count = fragment.positions.size();
  for (std::size_t start = 0; start < count; start += warp_size) {
    Lanes<Value> values;
    if (fragment.in_fours) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < warp_size; i += 4)
        std::memcpy(&values[i], matrix + positions[start + i], 4 * sizeof(Value));
    } else {
      for (std::size_t i = 0; i < warp_size; ++i) values[i] = matrix[positions[start + i]];
    }
    Lanes<T> elements;
    for (std::size_t i = 0; i < warp_size; ++i) elements[i] = static_cast<T>(values[i]);
    std::memcpy(&packed.bytes[start * sizeof elements[0]], &elements, sizeof elements);
  }
}

/// Fills a row-major matrix with the bits of each element, which may have other bits above them.
void spread_words(const Fragment& fragment, const PackedRegisters& packed, u32* matrix) {
  const unsigned bits = bits_of(fragment.element);
  if (bits == 32) return spread<u32>(fragment, packed, matrix);
  if (bits == 16) return spread<u16>(fragment, packed, matrix);
  if (bits == 8) return spread<u8>(fragment, packed, matrix);
  for (std::size_t i = 0; i < fragment.positions.size(); ++i)
    matrix[fragment.positions[i]] = element_at<u8>(packed, i * bits / 8) >> (i * bits % 8);
}

void spread_floats(const Fragment& fragment, Element type, const PackedRegisters& packed, float* matrix) {
  const std::size_t count = fragment.positions.size();
  alignas(64) std::array<u32, max_elements> words;
  spread_words(fragment, packed, words.data());
  if (type == Element::e2m1 && fragment.element != type) {
    // An e2m1 lies in the middle of its byte.
    for (std::size_t i = 0; i < count; ++i) words[i] >>= 2;
  }
  to_floats(type, words.data(), count, matrix);
}

/// Reads the scales of A's rows or B's columns. `first` is the index of their register among the extra ones.
void spread_scales(const TensorProduct& tensor, Role role, const PackedRegisters& extras, unsigned first,
                   float* scales) {
  const auto word = [&](unsigned reg, unsigned lane) {
    return element_at<u32>(extras, (first + reg) * warp_size + lane);
  };
  const unsigned blocks = tensor.scale_blocks, lines = role == Role::a ? tensor.shape.m : tensor.shape.n;
  const unsigned first_byte = word(1, 0) % 4 / blocks * blocks, thread = word(2, 0);
  std::array<u32, most_scales> bytes{};
  for (unsigned line = 0; line < lines; ++line) {
    const u32 data = word(0, role == Role::a ? a_scale_lane(line, thread) : b_scale_lane(line, thread));
    for (unsigned block = 0; block < blocks; ++block) {
      bytes[role == Role::a ? line * blocks + block : block * lines + Product::renumbered(line)] =
          data >> 8 * (first_byte + block);
    }
  }
  to_floats(tensor.scale, bytes.data(), std::size_t{lines} * blocks, scales);
}

void accumulate_nearest(Shape shape, const double* a, const double* b, double* __restrict c) {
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

void compute_doubles(const Product& product, const ProductInputs& inputs, PackedRegisters& d_registers) {
  const Shape shape = product.tensor.shape;
  std::array<double, sizeof(PackedRegisters) / sizeof(double)> a, b, sums;
  spread<double>(product.a, inputs.a, a.data());
  spread<double>(product.b, inputs.b, b.data());
  spread<double>(product.c, inputs.c, sums.data());
  if (product.rounding == Rounding::nearest_even && shape.n == 8) {
    accumulate_nearest(shape, a.data(), b.data(), sums.data());
  } else {
    accumulate_directed(shape, a.data(), b.data(), sums.data(), product.rounding);
  }
  collect<double>(product.d, sums.data(), d_registers);
}

/// Two bits differ if exactly one of them is set, so .xor.popc is the sum of two .and.popc with one side inverted.
void count_differences(const TensorProduct& tensor, float* a, float* b, u32* sums) {
  const auto invert = [](float* bits, unsigned count) {
    for (unsigned i = 0; i < count; ++i) bits[i] = 1 - bits[i];
  };
  invert(a, tensor.shape.m * tensor.shape.k);
  multiply_accumulate(tensor, sums);
  invert(a, tensor.shape.m * tensor.shape.k);
  invert(b, tensor.shape.k * tensor.shape.n);
  multiply_accumulate(tensor, sums);
}

WARPGAUGE_FOR_EACH_CPU void compute_product(const Product& product, const ProductInputs& inputs,
                                            PackedRegisters& d_registers) {
  TensorProduct tensor = product.tensor;
  if (tensor.d == Element::f64) return compute_doubles(product, inputs, d_registers);
  alignas(64) std::array<float, max_elements> a, b;
  alignas(64) std::array<u32, most_results> sums;
  spread_floats(product.a, tensor.a, inputs.a, a.data());
  spread_floats(product.b, tensor.b, inputs.b, b.data());
  spread_words(product.c, inputs.c, sums.data());

  std::array<u8, most_sparse_elements> b_rows;
  if (product.is_sparse()) {
    std::ranges::transform(product.sparse_indices, b_rows.begin(), [&](const SparseIndex& index) {
      return index.b_row(element_at<u32>(inputs.extras, index.lane));
    });
    tensor.b_rows = b_rows.data();
  }
  std::array<float, most_scales> a_scales, b_scales;
  if (tensor.scale_blocks != 0) {
    spread_scales(tensor, Role::a, inputs.extras, product.a_scale_register(), a_scales.data());
    spread_scales(tensor, Role::b, inputs.extras, product.b_scale_register(), b_scales.data());
    tensor.a_scales = a_scales.data();
    tensor.b_scales = b_scales.data();
  }

  const auto [m, n, k] = tensor.shape;
  for (std::size_t batch = 0; batch < product.batches; ++batch) {
    tensor.a_values = &a[batch * m * k];
    tensor.b_values = &b[batch * k * n];
    if (product.counts_differences) {
      count_differences(tensor, a.data(), b.data(), sums.data());
    } else {
      multiply_accumulate(tensor, &sums[batch * m * n]);
    }
  }
  if (tensor.d == Element::f16) return collect<u16>(product.d, sums.data(), d_registers);
  collect<u32>(product.d, sums.data(), d_registers);
}

}  // namespace

void Product::prepare() {
  summation = summation_of(tensor);
  // The order of the result's columns is free. With the even ones first, a register's neighbouring lanes are
  // neighbours.
  for (Fragment* fragment : {&b, &c, &d}) {
    for (u16& position : fragment->positions) position = renumbered(position);
  }
  for (Fragment* fragment : {&a, &b, &c, &d}) {
    const std::vector<u16>& positions = fragment->positions;
    fragment->in_fours = true;
    for (std::size_t i = 0; i < positions.size(); ++i)
      fragment->in_fours &= positions[i] == positions[i - i % 4] + i % 4;
  }
}

void Product::compute(const ProductInputs& inputs, PackedRegisters& d_registers) const {
  compute_product(*this, inputs, d_registers);
}

}  // namespace warpgauge::engine::matrix
