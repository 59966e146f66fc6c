// tcgen05.mma.
//
// Each block of the group holds its share of the rows of A and of the result, and its share of the columns of B. A
// block with 128 rows has one in each lane of its tensor memory. With 64 rows it either uses half of each quarter of
// the lanes, or cuts the result's columns into two parts and puts the second part in the upper lanes. With 32 rows
// there are four parts.

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "engine/matrix/selectors.hpp"
#include "engine/matrix/tensor_core.hpp"
#include "engine/numeric/soft_float.hpp"
#include "engine/run/cluster.hpp"
#include "engine/tcgen05/instruction_descriptor.hpp"
#include "engine/tcgen05/instructions.hpp"

namespace warpgauge::engine::tcgen05 {
namespace {

using namespace matrix;
using ptx::Type;

constexpr unsigned max_rows = TensorMemory::lanes, max_columns = 256, max_depth = 64, max_scales = 4;
constexpr unsigned a_words = depth_bytes / 4;

struct Multiply {
  MultiplyForm form;
  TensorOperand d, a, metadata, a_scales, b_scales;
  LaneValue a_descriptor, b_descriptor, instruction_descriptor, accumulates, zero_column_mask;
  std::vector<LaneValue> disabled_lanes;  ///< One word for each 32 lanes.
  int accumulator_shift = 0;              ///< The accumulators are first divided by two to this power.
};

struct Buffers {
  alignas(64) std::array<u32, max_rows * max_columns> accumulators;
  alignas(64) std::array<float, max_rows * max_depth> a;
  alignas(64) std::array<float, max_columns * 2 * max_depth> b;
  alignas(64) std::array<float, max_rows * max_scales> a_scales;
  alignas(64) std::array<float, max_columns * max_scales> b_scales;
  std::array<u32, max_rows * max_depth> elements;
  std::array<u8, max_rows * max_depth> b_rows;
};

/// One lane's execution of the instruction.
class Product {
 public:
  Product(Warp& warp, const Op& op, unsigned lane)
      : warp_(warp),
        op_(op),
        lane_(lane),
        operands_(op.detail<Multiply>()),
        form_(operands_.form),
        first_rank_(first_rank_of_group(warp, op, lane, form_.block_count)) {
    const auto bits = static_cast<u32>(operands_.instruction_descriptor.in(warp, op, lane));
    if (form_.kind >= Kind::mxf4 && bits >> 31 != 0) throw unsupported_fault(warp, op, "tcgen05.mma with K = 96");
    if (const std::string problem = types_.decode(bits, form_); !problem.empty()) {
      throw invalid_operation_fault(warp, op, lane,
                                    fmt::format("has the invalid instruction descriptor {:#010x}: {}", bits, problem),
                                    "compare its fields with the PTX manual's table for this .kind");
    }
    rows_ = types_.m / form_.block_count;
    uses_half_quarters_ = rows_ == 64 && !form_.is_weight_stationary && (form_.block_count == 1 || form_.is_sparse);
    parts_ = uses_half_quarters_ ? 1 : max_rows / rows_;
    columns_ = types_.n / parts_;
    depth_ = types_.a.depth();
    result_ = operands_.d.in(warp, op, lane);
    if (result_.lane != 0 && !(uses_half_quarters_ && result_.lane == 16)) {
      throw invalid_operation_fault(warp, op, lane,
                                    fmt::format("puts its result at lane {} of tensor memory", result_.lane),
                                    "the address must have lane 0, or 16 for a shape that uses half of the lanes");
    }
  }

  void run() {
    for (unsigned part = 0; part < parts_; ++part) {
      for (unsigned row = 0; row < rows_; ++row)
        row_lanes_[row] = uses_half_quarters_ ? row / 16 * 32 + row % 16 + result_.lane : part * rows_ + row;
      lane_groups_ = 0;
      for (unsigned row = 0; row < rows_; row += TensorArea::lanes_per_group)
        lane_groups_ |= lane_group_of(row_lanes_[row]);
      const std::vector<SharedMatrix> b = read_b(part);
      for (rank_ = first_rank_; rank_ < first_rank_ + form_.block_count; ++rank_) compute_part(b);
    }
    SiteCounts& counts = warp_.counts[op_.site];
    ++counts.executions;
    if (form_.kind != Kind::i8) counts.amount += u64{2} * types_.m * types_.n * depth_;
  }

 private:
  SharedMatrix shared_operand(const LaneValue& descriptor, u32 rank, const char* name, const OperandFormat& format,
                              const SharedMatrix::Extent& extent) {
    SharedMatrix operand({warp_, op_, lane_}, *warp_.block.cluster.blocks[rank], name,
                         descriptor_in(descriptor, warp_, op_, lane_), format, extent);
    warp_.block.observers.emit<event::BulkAccess>(warp_, op_, lane_bit(lane_), AccessKind::load, operand.chunks(),
                                                  Agent::tensor_core);
    return operand;
  }

  TensorMemory& access(AccessKind kind, u32 column, u32 columns) {
    return access_area(warp_, op_, lane_bit(lane_), kind, {rank_, lane_groups_, column, columns}, Agent::tensor_core);
  }

  std::vector<SharedMatrix> read_b(unsigned part) {
    const u64 mask = operands_.zero_column_mask ? operands_.zero_column_mask.in(warp_, op_, lane_) : 0;
    const unsigned per_block = types_.n / form_.block_count, count = std::min(per_block, columns_);
    const unsigned b_depth = depth_ * (form_.is_sparse ? 2 : 1);
    std::vector<SharedMatrix> b;
    for (unsigned done = 0; done < columns_; done += count) {
      const unsigned first = part * columns_ + done;
      b.push_back(shared_operand(operands_.b_descriptor, first_rank_ + first / per_block, "B", types_.b,
                                 {first % per_block + column_shift_of(mask), count, b_depth}));
      b.back().read(&buffers_.b[done], 1, columns_);
    }
    for (unsigned column = 0; mask != 0 && column < columns_; ++column) {
      for (unsigned k = 0; is_column_masked(mask, part, column) && k < b_depth; ++k)
        buffers_.b[k * columns_ + column] = 0;
    }
    return b;
  }

  void read_a_from_tensor_memory(u32 column) {
    TensorMemory& memory = access(AccessKind::load, column, a_words);
    u32* elements = buffers_.elements.data();
    for (std::size_t row = 0; row < rows_; ++row) {
      unpack_elements(reinterpret_cast<const std::byte*>(memory.word(row_lanes_[row], column)), types_.a.stored_bits,
                      depth_, elements + row * depth_);
    }
    const std::size_t count = std::size_t{rows_} * depth_;
    const unsigned shift = types_.a.stored_bits == 8 ? shift_in_byte(bits_of(types_.a.element)) : 0;
    for (std::size_t i = 0; shift != 0 && i < count; ++i) elements[i] >>= shift;
    to_signed_floats(types_.a, elements, count, buffers_.a.data());
  }

  // Narrow types have two words for each row. With wider ones, two rows that are 8 lanes apart share a word in each of
  // their lanes, and each lane has one half of both rows.
  void read_metadata() {
    const bool is_narrow = types_.a.stored_bits <= 8;
    const u32 column = operands_.metadata.in(warp_, op_, lane_).column + (is_narrow ? 0 : types_.metadata_selector);
    const u32 words = is_narrow ? 2 : 1;
    TensorMemory& memory = access(AccessKind::load, column, words);
    const std::vector<SparseIndex> indices = sparse_indices_of(depth_, types_.a.stored_bits, 0);
    for (std::size_t top = 0; top < rows_; top += TensorArea::lanes_per_group) {
      // The words of 16 rows are put where mma.sp would have them in a warp.
      Lanes<u32> metadata{};
      for (u32 row = 0; row < TensorArea::lanes_per_group; ++row) {
        for (u32 word = 0; word < words; ++word)
          metadata[row % 8 * 4 + 2 * word + row / 8] = *memory.word(row_lanes_[top + row], column + word);
      }
      find_b_rows(indices, metadata, &buffers_.b_rows[top * depth_]);
    }
  }

  // The scales of row or column i are in lane i % 32 of every quarter of the lanes, at column i / 32.
  void read_scales(const TensorOperand& operand, unsigned first_byte, bool is_a) {
    const unsigned count = is_a ? rows_ : columns_, blocks = form_.scale_blocks;
    const u32 column = operand.in(warp_, op_, lane_).column;
    TensorMemory& memory = access(AccessKind::load, column, (count + warp_size - 1) / warp_size);
    for (unsigned i = 0; i < count; ++i) {
      const u32 word = *memory.word(is_a ? row_lanes_[i] : row_lanes_[0] + i % warp_size, column + i / warp_size);
      for (unsigned block = 0; block < blocks; ++block)
        buffers_.elements[is_a ? i * blocks + block : block * count + i] = word >> (8 * (first_byte + block));
    }
    to_floats(types_.scale, buffers_.elements.data(), std::size_t{count} * blocks,
              is_a ? buffers_.a_scales.data() : buffers_.b_scales.data());
  }

  void read_accumulators(TensorMemory& memory, bool accumulates) {
    const std::span<u32> all(buffers_.accumulators.data(), std::size_t{rows_} * columns_);
    if (!accumulates) return void(std::ranges::fill(all, 0));
    for (std::size_t row = 0; row < rows_; ++row)
      std::copy_n(memory.word(row_lanes_[row], result_.column), columns_, &all[row * columns_]);
    if (operands_.accumulator_shift == 0) return;
    const FloatFormat format = types_.d == Element::f16 ? formats::f16 : formats::f32;
    const u64 factor = soft::from_double(format, std::ldexp(1.0, -operands_.accumulator_shift));
    for (u32& word : all) word = soft::multiply(format, word & low_mask(format.bits()), factor, Rounding::toward_zero);
  }

  [[nodiscard]] bool is_disabled(u32 tensor_lane) const {
    const std::size_t word = (rank_ - first_rank_) * 4 + tensor_lane / warp_size;
    return word < operands_.disabled_lanes.size() &&
           has_lane(operands_.disabled_lanes[word].in(warp_, op_, lane_), tensor_lane % warp_size);
  }

  void compute_part(std::span<const SharedMatrix> b) {
    std::optional<SharedMatrix> a;
    const u32 a_column = operands_.a ? operands_.a.in(warp_, op_, lane_).column : 0;
    if (operands_.a) {
      read_a_from_tensor_memory(a_column);
    } else {
      a = shared_operand(operands_.a_descriptor, rank_, "A", types_.a, {0, rows_, depth_});
      a->read(buffers_.a.data(), depth_, 1);
    }
    if (form_.is_sparse) read_metadata();
    if (form_.scale_blocks != 0) {
      read_scales(operands_.a_scales, types_.a_scale_byte, true);
      read_scales(operands_.b_scales, types_.b_scale_byte, false);
    }
    TensorMemory& memory = access(AccessKind::store, result_.column, columns_);
    const bool accumulates = operands_.accumulates.in(warp_, op_, lane_) != 0;
    read_accumulators(memory, accumulates);
    const Options& options = warp_.grid().options;
    multiply_accumulate({.architecture = options.gpu.architecture,
                         .isa = options.isa,
                         .family = Family::tcgen05,
                         .shape = {rows_, columns_, depth_},
                         .a = types_.a.element,
                         .b = types_.b.element,
                         .c = types_.d,
                         .d = types_.d,
                         .saturates = types_.saturates,
                         .a_values = buffers_.a.data(),
                         .b_values = buffers_.b.data(),
                         .b_rows = form_.is_sparse ? buffers_.b_rows.data() : nullptr,
                         .scale_blocks = form_.scale_blocks,
                         .a_scales = buffers_.a_scales.data(),
                         .b_scales = buffers_.b_scales.data(),
                         .scale = types_.scale},
                        buffers_.accumulators.data());
    for (std::size_t row = 0; row < rows_; ++row) {
      if (!is_disabled(row_lanes_[row]))
        std::copy_n(&buffers_.accumulators[row * columns_], columns_, memory.word(row_lanes_[row], result_.column));
    }
    warp_.block.observers.emit<event::TensorProduct>(
        warp_, op_, lane_, TensorArea{rank_, lane_groups_, result_.column, columns_},
        std::span(row_lanes_).first(rows_), a ? &*a : nullptr, a_column, b, accumulates);
  }

  static Buffers& kept_buffers() {
    thread_local const auto buffers = std::make_unique<Buffers>();
    return *buffers;
  }

  Warp& warp_;
  const Op& op_;
  unsigned lane_;
  const Multiply& operands_;
  const MultiplyForm& form_;
  const u32 first_rank_;
  Buffers& buffers_ = kept_buffers();
  InstructionDescriptor types_;
  TensorAddress result_;
  unsigned rows_ = 0, columns_ = 0, depth_ = 0;  ///< Those of one part, in one block.
  unsigned parts_ = 1;
  bool uses_half_quarters_ = false;

  // These describe the part that is being computed.
  u32 rank_ = 0;
  std::array<u8, max_rows> row_lanes_{};
  u32 lane_groups_ = 0;
};

void run_multiply(Warp& warp, const Op& op, unsigned lane) { Product(warp, op, lane).run(); }

MultiplyForm take_form(Decoder& decoder) {
  MultiplyForm form{static_cast<Kind>(decoder.require_one_of({"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8",
                                                              "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"})),
                    take_block_count(decoder), decoder.take("sp"), decoder.take("ws")};
  // Reuse of an operand is only a permission, and never changes the result.
  decoder.take_starting_with("collector::");
  if (form.is_weight_stationary && form.block_count != 1) Decoder::refuse();
  if (form.kind < Kind::mxf8f6f4) return form;
  decoder.require_one_of({"block_scale"});
  const bool has_four = decoder.take_one_of({"scale_vec::4X", "block16"}).has_value();
  decoder.take_one_of({"scale_vec::1X", "scale_vec::2X", "block32"});
  form.scale_blocks = form.kind == Kind::mxf8f6f4 ? 1 : has_four ? 4 : 2;
  return form;
}

}  // namespace

void decode_multiply(Decoder& decoder) {
  decoder.classify(InstructionClass::matrix);
  Multiply multiply{take_form(decoder)};
  const MultiplyForm& form = multiply.form;
  std::size_t next = 0;
  const auto operand = [&]() -> const ptx::Operand& { return decoder.operand(next++); };
  multiply.d = {decoder, operand()};
  if (decoder.operand(next).kind == ptx::Operand::Kind::address) {
    multiply.a = {decoder, operand()};
  } else {
    multiply.a_descriptor = {decoder, operand(), Type::b64};
  }
  multiply.b_descriptor = {decoder, operand(), Type::b64};
  if (form.is_sparse) multiply.metadata = {decoder, operand()};
  multiply.instruction_descriptor = {decoder, operand(), Type::b32};
  if (form.scale_blocks != 0) {
    multiply.a_scales = {decoder, operand()};
    multiply.b_scales = {decoder, operand()};
  } else if (decoder.operand(next).kind == ptx::Operand::Kind::vector) {
    for (const ptx::Operand& word : operand().elements) multiply.disabled_lanes.emplace_back(decoder, word, Type::b32);
  }
  multiply.accumulates = {decoder, operand(), Type::pred};
  if (next < decoder.operand_count() && form.is_weight_stationary) {
    multiply.zero_column_mask = {decoder, operand(), Type::b64};
  } else if (next < decoder.operand_count()) {
    multiply.accumulator_shift = static_cast<int>(decoder.constant_operand(next++) & 15);
  }
  decoder.expect_operands(next);
  decoder.op().site = decoder.add_site(CounterSite::Kind::async_matrix);
  decoder.info().flow = UndefinedFlow::memory;
  decoder.attach(std::move(multiply));
  decoder.emit(step_each_lane<run_multiply>);
}

}  // namespace warpgauge::engine::tcgen05
