#include "engine/cuda/core/tensor_core_gemm.hpp"

#include <algorithm>
#include <atomic>

#include "base/at_once.hpp"
#include "engine/matrix/tensor_core.hpp"

namespace warpgauge::cuda {
namespace {

using namespace engine;

constexpr std::size_t tile_rows = 128, tile_columns = 256;
/// The bits that one instruction takes from a row of A.
constexpr unsigned instruction_bits = 256;

/// A row-major matrix, which reads as zeros beyond its edges.
struct RowMajor {
  const std::vector<float>& values;
  std::size_t rows, columns;

  void copy_tile(std::size_t top, std::size_t left, std::size_t height, std::size_t width, float* tile) const {
    const std::size_t inside = std::min(width, columns - left);
    for (std::size_t row = 0; row < height; ++row, tile += width) {
      const std::size_t copied = top + row < rows ? inside : 0;
      if (copied != 0) std::copy_n(&values[(top + row) * columns + left], copied, tile);
      std::fill(tile + copied, tile + width, 0);
    }
  }
};

void multiply_tile(matrix::TensorProduct product, const RowMajor& a, const RowMajor& b, std::size_t top,
                   std::size_t left, std::vector<float>& result) {
  const std::size_t rows = std::min(tile_rows, a.rows - top), columns = std::min(tile_columns, b.columns - left);
  const std::size_t height = round_up(rows, 8), width = round_up(columns, 8);
  const unsigned tile_depth = instruction_bits / bits_of(product.a);
  std::vector<float> a_tile(height * tile_depth), b_tile(tile_depth * width);
  std::vector<u32> sums(height * width);
  product.shape = {static_cast<unsigned>(height), static_cast<unsigned>(width), tile_depth};
  product.a_values = a_tile.data();
  product.b_values = b_tile.data();
  for (std::size_t k = 0; k < a.columns; k += tile_depth) {
    a.copy_tile(top, k, height, tile_depth, a_tile.data());
    b.copy_tile(k, left, tile_depth, width, b_tile.data());
    multiply_accumulate(product, sums.data());
  }
  for (std::size_t row = 0; row < rows; ++row)
    std::memcpy(&result[(top + row) * b.columns + left], &sums[row * width], columns * sizeof(float));
}

}  // namespace

// Read row by row, the operands and the result are their transposes.
std::vector<float> multiply_on_tensor_cores(const Options& options, matrix::Element a_type, matrix::Element b_type,
                                            int m, int n, int k, const std::vector<float>& a,
                                            const std::vector<float>& b) {
  const auto size = [](int count) { return static_cast<std::size_t>(count); };
  const RowMajor left{b, size(n), size(k)}, right{a, size(k), size(m)};
  // The family matters only for fp8, which cuBLAS sums natively, and not from halves as mma does on some GPUs.
  const matrix::TensorProduct product{.architecture = options.gpu.architecture,
                                      .isa = options.isa,
                                      .family = matrix::Family::wgmma,
                                      .a = b_type,
                                      .b = a_type,
                                      .c = matrix::Element::f32,
                                      .d = matrix::Element::f32};
  std::vector<float> result(size(m) * size(n));
  const std::size_t across = (size(m) + tile_columns - 1) / tile_columns;
  const std::size_t tiles = across * ((size(n) + tile_rows - 1) / tile_rows);
  std::atomic<std::size_t> next = 0;
  run_at_once(std::min(tiles, usable_cores()), [&](std::size_t) {
    for (std::size_t tile = next++; tile < tiles; tile = next++)
      multiply_tile(product, left, right, tile / across * tile_rows, tile % across * tile_columns, result);
  });
  return result;
}

}  // namespace warpgauge::cuda
