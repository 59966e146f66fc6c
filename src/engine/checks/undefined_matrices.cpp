// How the marks of undefined values pass through matrix instructions.

#include <algorithm>

#include "engine/checks/undefined_values.hpp"
#include "engine/matrix/registers.hpp"

namespace warpgauge::engine {
namespace {

using matrix::Operands;

/// The undefined-value marks of up to 8 registers, in the order of PackedRegisters.
using FragmentMarks = std::array<u32, 8 * warp_size>;

FragmentMarks fragment_marks(const FrameMarks& frame, Operands registers) {
  FragmentMarks marks{};
  for (std::size_t i = 0; i < registers.size(); ++i) {
    if (registers[i].reg != 0) std::copy_n(frame[registers[i]].begin(), warp_size, &marks[i * warp_size]);
  }
  return marks;
}

void set_fragment_marks(const FrameMarks& frame, Operands registers, const FragmentMarks& marks) {
  for (std::size_t i = 0; i < registers.size(); ++i) {
    std::copy_n(&marks[i * warp_size], warp_size, frame[registers[i]].begin());
  }
}

/// As elsewhere in the engine, a register is undefined only if all of it is.
void permute_marks(const FrameMarks& frame, const matrix::Permutation& permutation, Operands to, Operands from) {
  const unsigned pieces = bytes_of(to.front().width) / warp_size / permutation.piece_bytes;
  const FragmentMarks before = fragment_marks(frame, from);
  FragmentMarks after;
  after.fill(~u32{0});
  for (std::size_t i = 0; i < permutation.sources.size(); ++i) {
    after[i / pieces] = std::min(after[i / pieces], before[permutation.sources[i] / pieces]);
  }
  set_fragment_marks(frame, to, after);
}

/// Calls `visit(row, column, index of the element's register in FragmentMarks)`.
template <class Visit>
void for_each_matrix_element(const matrix::Fragment& fragment, Visit visit) {
  const std::size_t per_register = 8 * fragment.register_bytes() / bits_of(fragment.element);
  for (std::size_t i = 0; i < fragment.positions.size(); ++i) {
    visit(fragment.positions[i] / fragment.columns, fragment.positions[i] % fragment.columns, i / per_register);
  }
}

/// The metadata of a sparse A, and a block scale, spoil the row or column that they belong to. A scale counts as
/// undefined only if it is so in every lane that its selector could choose.
void add_extra_marks(const matrix::Product& product, const FragmentMarks& extras, Lanes<u32>& rows,
                     Lanes<u32>& columns) {
  const matrix::Shape shape = product.tensor.shape;
  for (std::size_t i = 0; i < product.sparse_indices.size(); ++i)
    rows[i / shape.k] = std::max(rows[i / shape.k], extras[product.sparse_indices[i].lane]);
  if (product.tensor.scale_blocks == 0) return;
  const auto add = [&](u32& mark, unsigned reg, auto lane_of, unsigned line) {
    u32 least = ~u32{0};
    for (unsigned selector = 0; selector < 4; ++selector)
      least = std::min(least, extras[reg * warp_size + lane_of(line, selector)]);
    mark = std::max(mark, least);
  };
  for (unsigned row = 0; row < shape.m; ++row) add(rows[row], product.a_scale_register(), matrix::a_scale_lane, row);
  for (unsigned column = 0; column < shape.n; ++column)
    add(columns[matrix::Product::renumbered(column)], product.b_scale_register(), matrix::b_scale_lane, column);
}

/// An undefined element spoils only its own row or column of the result, so a tile may have padding.
void multiply_marks(const FrameMarks& frame, const matrix::Product& product, Operands d, Operands a, Operands b,
                    Operands c, Operands extras) {
  const FragmentMarks a_marks = fragment_marks(frame, a), b_marks = fragment_marks(frame, b),
                      c_marks = fragment_marks(frame, c);
  const matrix::Shape shape = product.tensor.shape;
  Lanes<u32> rows{}, columns{};
  if (!extras.empty()) add_extra_marks(product, fragment_marks(frame, extras), rows, columns);
  const unsigned b_rows = product.b.rows / product.batches;
  FragmentMarks sums{}, results;
  for_each_matrix_element(
      product.a, [&](unsigned row, unsigned, std::size_t at) { rows[row] = std::max(rows[row], a_marks[at]); });
  for_each_matrix_element(product.b, [&](unsigned row, unsigned column, std::size_t at) {
    u32& mark = columns[row / b_rows * shape.n + column];
    mark = std::max(mark, b_marks[at]);
  });
  for_each_matrix_element(
      product.c, [&](unsigned row, unsigned column, std::size_t at) { sums[row * shape.n + column] = c_marks[at]; });
  results.fill(~u32{0});
  for_each_matrix_element(product.d, [&](unsigned row, unsigned column, std::size_t at) {
    const u32 mark = std::max({rows[row], columns[row / shape.m * shape.n + column], sums[row * shape.n + column]});
    results[at] = std::min(results[at], mark == 0 ? 0 : mark | computed_mark);
  });
  set_fragment_marks(frame, d, results);
}

}  // namespace

void propagate_matrix_marks(const FrameMarks& marks, const Op& op) {
  if (op.info->flow == UndefinedFlow::matrix_permutation) {
    const auto [to, from] = matrix::permutation_operands(op);
    permute_marks(marks, op.detail<matrix::Permutation>(), to, from);
  } else {
    const auto [d, a, b, c, extras] = matrix::product_operands(op);
    multiply_marks(marks, op.detail<matrix::Product>(), d, a, b, c, extras);
  }
}

}  // namespace warpgauge::engine
