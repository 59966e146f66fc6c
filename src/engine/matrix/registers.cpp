#include "engine/matrix/registers.hpp"

#include <algorithm>
#include <cstring>

#include "engine/run/block.hpp"

namespace warpgauge::engine::matrix {
namespace {

void pack(const Warp& warp, Operands registers, PackedRegisters& packed) {
  std::byte* next = packed.bytes.data();
  for (const Operand& one : registers) {
    if (one.width == Width::word) {
      std::memcpy(next, &warp.words(one.slot), sizeof(Lanes<u32>));
    } else {
      std::memcpy(next, &warp.double_words(one.slot), sizeof(Lanes<u64>));
    }
    next += bytes_of(one.width);
  }
}

void unpack(const Warp& warp, const PackedRegisters& packed, Operands registers) {
  const std::byte* next = packed.bytes.data();
  for (const Operand& one : registers) {
    if (one.width == Width::word) {
      std::memcpy(&warp.words(one.slot), next, sizeof(Lanes<u32>));
    } else {
      std::memcpy(&warp.double_words(one.slot), next, sizeof(Lanes<u64>));
    }
    next += bytes_of(one.width);
  }
}

/// A matrix instruction needs all 32 lanes. Running it for fewer would overwrite the registers of the inactive ones.
void require_whole_warp(const Warp& warp, const Op& op) {
  if (warp.active == all_lanes) return;
  throw lane_fault(warp, op, first_lane(warp.active), LaunchStatus::illegal_instruction,
                   FindingKind::barrier_divergence,
                   "runs a matrix instruction with " + std::to_string(lane_count(warp.active)) +
                       " lanes of its warp, and it needs all 32",
                   "make the block a multiple of 32 threads, and let whole warps take every branch around it");
}

template <std::size_t piece_bytes>
void move_pieces(std::span<const u16> sources, const PackedRegisters& from, PackedRegisters& to) {
  for (std::size_t start = 0; start < sources.size(); start += warp_size) {
#pragma GCC unroll 8
    for (std::size_t i = start; i < start + warp_size; ++i) {
      std::memcpy(&to.bytes[i * piece_bytes], &from.bytes[sources[i] * piece_bytes], piece_bytes);
    }
  }
}

void permute(Warp& warp, const Op& op) {
  require_whole_warp(warp, op);
  const auto& permutation = op.detail<Permutation>();
  const auto [to, from] = permutation_operands(op);
  PackedRegisters before, after;
  pack(warp, from, before);
  switch (permutation.piece_bytes) {
    case 1:
      move_pieces<1>(permutation.sources, before, after);
      break;
    case 2:
      move_pieces<2>(permutation.sources, before, after);
      break;
    case 4:
      move_pieces<4>(permutation.sources, before, after);
      break;
    default:
      move_pieces<8>(permutation.sources, before, after);
  }
  unpack(warp, after, to);
}

/// Joins neighbouring pieces for as long as they move together.
void widen(Permutation& permutation) {
  while (permutation.piece_bytes < sizeof(u32)) {
    std::vector<u16> wider;
    for (std::size_t i = 0; i < permutation.sources.size(); i += 2) {
      if (permutation.sources[i] % 2 != 0 || permutation.sources[i + 1] != permutation.sources[i] + 1) return;
      wider.push_back(permutation.sources[i] / 2);
    }
    permutation = {permutation.piece_bytes * 2, std::move(wider)};
  }
}

void multiply(Warp& warp, const Op& op) {
  require_whole_warp(warp, op);
  const auto& product = op.detail<Product>();
  const auto [d, a, b, c, extras] = product_operands(op);
  ProductInputs inputs;
  PackedRegisters result;
  pack(warp, a, inputs.a);
  pack(warp, b, inputs.b);
  pack(warp, c, inputs.c);
  pack(warp, extras, inputs.extras);
  product.compute(inputs, result);
  unpack(warp, result, d);
}

/// Names the handlers of vector/matrix.hpp by an instruction's shape and the size of its groups.
std::string vector_name(const Product& product) {
  const TensorProduct& tensor = product.tensor;
  const bool is_plain = tensor.shape.m == 16 && tensor.shape.n == 8 && tensor.shape.k * bits_of(tensor.a) == 256 &&
                        tensor.c == Element::f32 && tensor.d == Element::f32 && !tensor.saturates &&
                        !product.is_sparse() && tensor.scale_blocks == 0;
  if (!is_plain) return {};
  return "mma.m16n8k" + std::to_string(tensor.shape.k) + ".by" + std::to_string(product.summation.group);
}

}  // namespace

Permutation Permutation::inverse(std::size_t pieces) const {
  Permutation inverted{piece_bytes, std::vector<u16>(pieces)};
  // Pieces that nothing fills are never stored. These values keep them from standing in the way of `widen`.
  for (std::size_t i = 0; i < pieces; ++i) inverted.sources[i] = i % sizeof(u32);
  for (std::size_t i = 0; i < sources.size(); ++i) inverted.sources[sources[i]] = i;
  return inverted;
}

void emit_whole_warp(Decoder& decoder, bool orders_memory) {
  decoder.take("sync");
  decoder.take("aligned");
  decoder.emit_warp_sync(orders_memory);
}

void emit_permutation(Decoder& decoder, const Registers& to, const Registers& from, ptx::Type type,
                      Permutation permutation) {
  widen(permutation);
  for (const ptx::Operand& one : to) decoder.write(one, type);
  for (const ptx::Operand& one : from) decoder.read(one, type);
  decoder.op().mode = to.size();
  decoder.info().flow = UndefinedFlow::matrix_permutation;
  decoder.attach(std::move(permutation));
  decoder.emit(step<permute>);
}

void emit_product(Decoder& decoder, const std::array<Registers, 5>& registers, Product product) {
  const auto type = [](const Fragment& fragment) {
    return fragment.element == Element::f32 ? ptx::Type::f32 : register_type(fragment.element);
  };
  for (const ptx::Operand& one : registers[0]) decoder.write(one, type(product.d));
  for (const ptx::Operand& one : registers[1]) decoder.read(one, type(product.a));
  for (const ptx::Operand& one : registers[2]) decoder.read(one, type(product.b));
  for (const ptx::Operand& one : registers[3]) decoder.read(one, type(product.c));
  for (const ptx::Operand& one : registers[4]) decoder.read(one, ptx::Type::b32);
  const Shape shape = product.tensor.shape;
  const unsigned flops = 2 * product.batches * shape.m * shape.n * shape.k / warp_size;
  decoder.classify(InstructionClass::matrix, is_integer(product.d.element) ? 0 : flops);
  decoder.info().flow = UndefinedFlow::matrix_product;
  product.prepare();
  const std::string name = vector_name(product);
  decoder.attach(std::move(product));
  decoder.emit(decoder.vectorized(name, general_product));
}

const Op* general_product(Warp& warp, const Op* op) { return step<multiply>(warp, op); }

}  // namespace warpgauge::engine::matrix
