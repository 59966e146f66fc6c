#pragma once

// The ops that the matrix instructions are made of, which work on the registers of a whole warp at once.

#include <span>
#include <utility>

#include "engine/matrix/product.hpp"
#include "engine/program/decoder.hpp"

namespace warpgauge::engine::matrix {

using Registers = std::vector<ptx::Operand>;

/// The type in which a fragment's registers are read and written.
inline ptx::Type register_type(Element element) { return element == Element::f64 ? ptx::Type::b64 : ptx::Type::b32; }

/// For each piece of the destination registers, the index of its piece in the source registers. Both are counted in the
/// order of PackedRegisters.
struct Permutation {
  unsigned piece_bytes = 1;
  std::vector<u16> sources;

  /// Returns the inverse permutation, whose destination has this many pieces.
  [[nodiscard]] Permutation inverse(std::size_t pieces) const;
};

using Operands = std::span<const Operand>;

/// Returns the destination and the source registers of an op that emit_permutation() made.
inline std::array<Operands, 2> permutation_operands(const Op& op) {
  const Operands all = op.info->operands;
  return {all.first(op.mode), all.subspan(op.mode)};
}

/// Returns the registers of D, A, B and C, and the extra ones, of an op that emit_product() made.
inline std::array<Operands, 5> product_operands(const Op& op) {
  const auto& product = op.detail<Product>();
  Operands rest = op.info->operands;
  const auto take = [&](const Fragment& fragment) {
    return std::exchange(rest, rest.subspan(fragment.registers)).first(fragment.registers);
  };
  return {take(product.d), take(product.a), take(product.b), take(product.c), rest};
}

/// Takes `.sync.aligned`, and waits for the whole warp. Call it before declaring operands.
void emit_whole_warp(Decoder& decoder, bool orders_memory);

void emit_permutation(Decoder& decoder, const Registers& to, const Registers& from, ptx::Type type,
                      Permutation permutation);

/// `registers` holds those of D, A, B and C, and then the extra ones of ProductInputs.
void emit_product(Decoder& decoder, const std::array<Registers, 5>& registers, Product product);

}  // namespace warpgauge::engine::matrix
