// wgmma. The four warps of a warpgroup meet at the instruction, and the product is computed at once. The race check
// treats its reads of shared memory as lasting until a wgmma.wait_group.

#include "engine/matrix/wgmma.hpp"

#include <cstdio>
#include <cstring>

#include "engine/instructions/lane_operands.hpp"
#include "engine/matrix/modifiers.hpp"
#include "engine/matrix/selectors.hpp"
#include "engine/matrix/shared_matrix.hpp"
#include "engine/matrix/tensor_core.hpp"
#include "engine/program/function_builder.hpp"
#include "engine/run/block.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

using namespace matrix;
using ptx::Type;

constexpr unsigned rows = warps_per_warpgroup * wgmma_rows_per_warp;
constexpr unsigned max_columns = 256;
constexpr unsigned a_registers = 4;

// The op's operands are the accumulators as results, the same as inputs, A's registers if it has any, and then those
// that this names.
struct Wgmma {
  unsigned columns = 0;
  Element d = Element::f32;
  OperandFormat a, b;
  bool saturates = false;
  LaneValue a_descriptor, b_descriptor, accumulates, metadata;
  std::vector<SparseIndex> sparse_indices;

  [[nodiscard]] unsigned accumulators() const { return columns / (d == Element::f16 ? 4 : 2); }
};

struct Buffers {
  alignas(64) std::array<u32, rows * max_columns> accumulators;
  alignas(64) std::array<float, rows * 8 * depth_bytes> a;
  alignas(64) std::array<float, max_columns * 8 * depth_bytes> b;
  std::array<u8, rows * depth_bytes> b_rows;
};

// Two registers hold eight rows of eight columns, with the even columns in one and the odd columns in the other.
template <bool to_matrix>
void move_words(const Warp& warp, std::span<const Operand> registers, u32* matrix, std::size_t columns) {
  using Four [[gnu::vector_size(16), gnu::may_alias]] = u32;
  for (std::size_t pair = 0; pair < registers.size() / 2; ++pair) {
    auto* even = reinterpret_cast<Four*>(warp.words(registers[2 * pair].slot).data());
    auto* odd = reinterpret_cast<Four*>(warp.words(registers[2 * pair + 1].slot).data());
    u32* tile = matrix + pair % 2 * 8 * columns + pair / 2 * 8;
#pragma GCC unroll 8
    for (std::size_t row = 0; row < 8; ++row) {
      auto* line = reinterpret_cast<Four*>(tile + row * columns);
      const Four first = to_matrix ? even[row] : line[0], second = to_matrix ? odd[row] : line[1];
      if constexpr (to_matrix) {
        line[0] = __builtin_shufflevector(first, second, 0, 4, 1, 5);
        line[1] = __builtin_shufflevector(first, second, 2, 6, 3, 7);
      } else {
        even[row] = __builtin_shufflevector(first, second, 0, 2, 4, 6);
        odd[row] = __builtin_shufflevector(first, second, 1, 3, 5, 7);
      }
    }
  }
}

template <bool to_matrix>
void move_accumulators(const Warp& warp, const WgmmaRegisters& registers, u32* matrix, std::size_t columns) {
  if (!registers.has_halves) return move_words<to_matrix>(warp, registers.accumulators, matrix, columns);
  for (unsigned reg = 0; reg < registers.accumulators.size(); ++reg) {
    Lanes<u32>& words = warp.words(registers.accumulators[reg].slot);
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      u32* pair = matrix + registers.row_of(reg, lane) * columns + registers.column_of(reg, lane);
      if constexpr (to_matrix) {
        pair[0] = words[lane] & 0xffff;
        pair[1] = words[lane] >> 16;
      } else {
        words[lane] = (pair[0] & 0xffff) | pair[1] << 16;
      }
    }
  }
}

void read_a_registers(const Warp& warp, std::span<const Operand> registers, const OperandFormat& format,
                      float* values) {
  constexpr unsigned words_per_row = depth_bytes / 4;
  std::array<u32, wgmma_rows_per_warp * words_per_row> packed;
  for (unsigned reg = 0; reg < a_registers; ++reg) {
    for (unsigned lane = 0; lane < warp_size; lane += 4) {
      std::memcpy(&packed[WgmmaRegisters::row_of_a(reg, lane) * words_per_row + reg / 2 * 4],
                  &warp.words(registers[reg].slot)[lane], chunk_bytes);
    }
  }
  std::array<u32, wgmma_rows_per_warp * 8 * depth_bytes> elements;
  const std::size_t count = std::size_t{wgmma_rows_per_warp} * format.depth();
  unpack_elements(reinterpret_cast<const std::byte*>(packed.data()), format.stored_bits, count, elements.data());
  to_signed_floats(format, elements.data(), count, values);
}

void multiply(const Warpgroup& warps, const Op& op) {
  thread_local const auto buffers = std::make_unique<Buffers>();
  const auto& wgmma = op.detail<Wgmma>();
  const WgmmaRegisters registers(op);
  Warp& leader = *warps.front();
  const Block& block = leader.block;
  const std::size_t columns = wgmma.columns, depth = wgmma.a.depth();
  const auto descriptor = [&](const LaneValue& operand, const Warp& warp) {
    return MatrixDescriptor::of_wgmma(operand.in(warp, op, 0));
  };
  const auto announce = [&](Warp& warp, const SharedMatrix& read, const Warpgroup* readers) {
    block.observers.emit<event::BulkAccess>(warp, op, all_lanes, AccessKind::load, read.chunks(), Agent::wgmma,
                                            Address{0}, readers);
  };

  const SharedMatrix b({leader, op, 0}, block, "B", descriptor(wgmma.b_descriptor, leader), wgmma.b,
                       {0, wgmma.columns, wgmma.b.depth() * (wgmma.metadata ? 2 : 1)});
  announce(leader, b, &warps);
  b.read(buffers->b.data(), 1, columns);
  const bool accumulates = wgmma.accumulates.in(leader, op, 0) != 0;
  if (!accumulates) std::fill_n(buffers->accumulators.begin(), rows * columns, 0);
  std::vector<SharedMatrix> a;
  a.reserve(warps.size());
  for (unsigned i = 0; i < warps.size(); ++i) {
    const unsigned first_row = i * wgmma_rows_per_warp;
    Warp& warp = *warps[i];
    if (wgmma.a_descriptor) {
      a.push_back({{warp, op, 0},
                   block,
                   "A",
                   descriptor(wgmma.a_descriptor, warp),
                   wgmma.a,
                   {first_row, wgmma_rows_per_warp, wgmma.a.depth()}});
      announce(warp, a.back(), nullptr);
      a.back().read(&buffers->a[first_row * depth], depth, 1);
    } else {
      read_a_registers(warp, registers.a, wgmma.a, &buffers->a[first_row * depth]);
    }
    if (wgmma.metadata)
      find_b_rows(wgmma.sparse_indices, wgmma.metadata.words_in(warp, op), &buffers->b_rows[first_row * depth]);
    if (accumulates) move_accumulators<true>(warp, registers, &buffers->accumulators[first_row * columns], columns);
  }

  const Options& options = block.grid.options;
  multiply_accumulate({.architecture = options.gpu.architecture,
                       .isa = options.isa,
                       .family = Family::wgmma,
                       .shape = {rows, wgmma.columns, wgmma.a.depth()},
                       .a = wgmma.a.element,
                       .b = wgmma.b.element,
                       .c = wgmma.d,
                       .d = wgmma.d,
                       .saturates = wgmma.saturates,
                       .a_values = buffers->a.data(),
                       .b_values = buffers->b.data(),
                       .b_rows = wgmma.metadata ? buffers->b_rows.data() : nullptr},
                      buffers->accumulators.data());
  for (std::size_t i = 0; i < warps.size(); ++i)
    move_accumulators<false>(*warps[i], registers, &buffers->accumulators[i * wgmma_rows_per_warp * columns], columns);

  SiteCounts& counts = block.worker->chunk_result().counts[op.mode];
  ++counts.executions;
  if (!is_integer(wgmma.d)) counts.amount += 2 * rows * columns * depth;
  block.observers.emit<event::WarpgroupProduct>(warps, op, a, b, accumulates);
}

// Op::mode is the site that counts the products.
const Op* run_wgmma(Warp& warp, const Op* op) {
  warp.count_run(*op);
  return warp.block.warpgroups.meet(warp, *op, multiply);
}

void commit_wgmma_group(Warp& warp, const Op& /*op*/) { warp.commit_group(AsyncGroup::wgmma); }

void wait_for_wgmma_groups(Warp& warp, const Op& op) {
  warp.block.observers.emit<event::AsyncWait>(warp, AsyncGroup::wgmma, op.offset);
}

Wgmma take_shape_and_types(Decoder& decoder, bool is_sparse) {
  Wgmma wgmma;
  unsigned depth = 0;
  const std::string shape(decoder.take_starting_with("m64n").value_or(""));
  // NOLINTNEXTLINE(cert-err34-c): the numbers have at most three digits.
  if (std::sscanf(shape.c_str(), "m64n%3uk%3u", &wgmma.columns, &depth) != 2) Decoder::refuse();
  const std::vector<Element> types = take_elements(decoder);
  if (types.size() != 3) Decoder::refuse();
  wgmma.d = types[0];
  wgmma.a = {types[1]};
  wgmma.b = {types[2]};
  wgmma.saturates = decoder.take("satfinite");
  if (wgmma.a.element == Element::b1 && !(decoder.take("and") && decoder.take("popc"))) Decoder::refuse();
  const auto is_factor = [&](Element type) {
    using enum Element;
    if (wgmma.d == s32) return type == s8 || type == u8 || (type == b1 && !is_sparse);
    return (wgmma.d == f32 && (type == bf16 || type == tf32)) ||
           ((wgmma.d == f32 || wgmma.d == f16) && (type == f16 || type == e4m3 || type == e5m2));
  };
  if (!is_factor(types[1]) || !is_factor(types[2]) || wgmma.a.stored_bits != wgmma.b.stored_bits ||
      depth != wgmma.a.depth() * (is_sparse ? 2 : 1) || wgmma.columns - 1 >= max_columns || wgmma.columns % 8 != 0)
    Decoder::refuse();
  return wgmma;
}

void decode_product(Decoder& decoder) {
  const bool is_sparse = decoder.take("sp");
  Wgmma wgmma = take_shape_and_types(decoder, is_sparse);
  decoder.note_async_agent();
  decoder.emit_warp_sync(false);
  const std::vector<ptx::Operand> accumulators = decoder.parts(decoder.operand(0), wgmma.accumulators());
  for (const ptx::Operand& one : accumulators) decoder.write(one, Type::b32);
  for (const ptx::Operand& one : accumulators) decoder.read(one, Type::b32);
  if (decoder.operand(1).kind == ptx::Operand::Kind::vector) {
    for (const ptx::Operand& one : decoder.parts(decoder.operand(1), a_registers)) decoder.read(one, Type::b32);
  } else {
    wgmma.a_descriptor = {decoder, decoder.operand(1), Type::b64};
  }
  wgmma.b_descriptor = {decoder, decoder.operand(2), Type::b64};
  std::size_t next = 3;
  if (is_sparse) {
    wgmma.metadata = {decoder, decoder.operand(next++), Type::b32};
    wgmma.sparse_indices = sparse_indices_of(wgmma.a.depth(), wgmma.a.stored_bits, decoder.constant_operand(next++));
    if (wgmma.sparse_indices.empty()) Decoder::refuse("its sparsity selector is out of range");
  }
  wgmma.accumulates = {decoder, decoder.operand(next++), Type::pred};
  if (!is_integer(wgmma.d)) {
    wgmma.a.is_negated = decoder.constant_operand(next++) < 0;
    wgmma.b.is_negated = decoder.constant_operand(next++) < 0;
  }
  if (wgmma.a.stored_bits == 16) {
    if (wgmma.a_descriptor) wgmma.a.is_transposed = decoder.constant_operand(next++) != 0;
    wgmma.b.is_transposed = decoder.constant_operand(next++) != 0;
  }
  decoder.expect_operands(next);
  decoder.op().mode = decoder.add_site(CounterSite::Kind::async_matrix);
  decoder.op().offset = decoder.function().async_results.accumulator_set(accumulators.front());
  decoder.info().flow = UndefinedFlow::own_event;
  decoder.attach(std::move(wgmma));
  decoder.emit_control(run_wgmma);
}

}  // namespace

WgmmaRegisters::WgmmaRegisters(const Op& op) : has_halves(op.detail<Wgmma>().d == Element::f16) {
  const auto& wgmma = op.detail<Wgmma>();
  const std::span<const Operand> operands = op.info->operands;
  accumulators = operands.first(wgmma.accumulators());
  if (!wgmma.a_descriptor) a = operands.subspan(2 * accumulators.size(), a_registers);
}

void decode_wgmma(Decoder& decoder) {
  decoder.classify(InstructionClass::matrix);
  decoder.take("sync");
  decoder.take("aligned");
  if (decoder.take("mma_async")) return decode_product(decoder);
  if (decoder.take("commit_group")) return decoder.emit(step<commit_wgmma_group>);
  // ptxas inserts a missing wgmma.fence, so there is nothing to check.
  if (decoder.require_one_of({"fence", "wait_group"}) == 0) return;
  decoder.op().offset = decoder.constant_operand(0);
  decoder.emit(step<wait_for_wgmma_groups>);
}

}  // namespace warpgauge::engine
