// How the marks of undefined values pass through bulk copies, wgmma and tensor memory.
//
// As with mma, an undefined element of a factor spoils only its own row or column of the result, so a tile may have
// padding.

#include <algorithm>

#include "engine/checks/undefined_values.hpp"
#include "engine/matrix/shared_matrix.hpp"
#include "engine/matrix/wgmma.hpp"
#include "engine/run/cluster.hpp"

namespace warpgauge::engine {
namespace {

/// The mark of a word of tensor memory that nothing has written. It has no origin until something reads it.
constexpr u32 unwritten_mark = computed_mark - 1;
constexpr unsigned max_columns = 256;

bool is_initialized(const MemorySpan& span) {
  return span.region->initialized == nullptr || std::memchr(flags_of(span), 0, span.bytes) == nullptr;
}

// All chunks of a matrix are in one region.
bool is_initialized(const matrix::SharedMatrix& matrix) {
  const Region& region = *matrix.chunks().front().region;
  if (region.initialized == nullptr) return true;
  u64 all = ~u64{0};
  for (const MemorySpan& chunk : matrix.chunks()) {
    const auto* flags = reinterpret_cast<const std::byte*>(region.initialized + (chunk.address - region.base));
    all &= read_unaligned<u64>(flags) & read_unaligned<u64>(flags + 8);
  }
  return all == 0x0101010101010101;
}

u32 computed(u32 mark) { return mark == 0 ? 0 : mark | computed_mark; }

// Returns the part of the span, among several in no particular order, that has these addresses.
MemorySpan part_of(std::span<const MemorySpan> spans, Address address, u32 bytes) {
  const auto holds = [&](const MemorySpan& span) { return span.region->holds(address, bytes); };
  return {std::ranges::find_if(spans, holds)->region, address, bytes};
}

}  // namespace

void UndefinedValueTracker::on(const event::BulkCopy& copy) {
  for (const MemorySpan& to : copy.to) {
    if (to.region->initialized == nullptr) continue;
    if (!copy.reduces) {
      std::memset(flags_of(to), 1, to.bytes);
    } else if (const MemorySpan first{to.region, to.address, std::min(to.bytes, 4U)};
               none_written(flags_of(first), first.bytes)) {
      report_use(copy.warp, copy.op, copy.lane, mark_for(copy.warp, copy.op, copy.lane, first),
                 "is updated atomically");
    }
  }
  if (std::ranges::all_of(copy.from, [](const MemorySpan& span) { return is_initialized(span); })) return;
  copy.visit_pieces([&](Address from, Address to, u32 bytes) {
    copy_marks(copy, part_of(copy.from, from, bytes), part_of(copy.to, to, bytes));
  });
}

// Structs may have padding, so global memory is given an undefined value only for 16 unwritten bytes, or for a value
// that was already undefined when it was stored.
void UndefinedValueTracker::copy_marks(const event::BulkCopy& copy, const MemorySpan& from, const MemorySpan& to) {
  constexpr u32 padding_limit = 16;
  if (is_initialized(from)) return;
  for (u32 start = 0; start < from.bytes; start += padding_limit) {
    const u32 length = std::min(padding_limit, from.bytes - start);
    const bool is_all_unwritten = none_written(flags_of(from) + start, length);
    for (u32 offset = start; offset < start + length; offset += 4) {
      const MemorySpan word{from.region, from.address + offset, std::min(4U, start + length - offset)};
      if (!none_written(flags_of(word), word.bytes)) continue;
      const MemorySpan target{to.region, to.address + offset, word.bytes};
      if (to.region->is_shared()) {
        store_shared_mark(target, mark_for(copy.warp, copy.op, copy.lane, word));
      } else if ((is_all_unwritten || shared_marks_.contains(word.address)) &&
                 store_global_mark(copy.warp, copy.op, copy.lane, target,
                                   mark_for(copy.warp, copy.op, copy.lane, word))) {
        note_undefined_results(copy.warp.grid(), target.address, target.address + target.bytes);
      }
    }
  }
}

bool UndefinedValueTracker::mark_rows(Warp& warp, const Op& op, unsigned lane, const matrix::SharedMatrix& matrix,
                                      u32* marks) {
  if (is_initialized(matrix)) return false;
  bool any = false;
  for (unsigned row = 0; row < matrix.rows(); ++row) {
    for (unsigned k = 0; k < matrix.depth() && marks[row] == 0; ++k) {
      MemorySpan element = matrix.byte_of(row, k);
      if (*flags_of(element) != 0) continue;
      // The marks of copied values are kept by word.
      if (const Address word = element.address / 4 * 4; shared_marks_.contains(word)) element.address = word;
      marks[row] = mark_for(warp, op, lane, element);
      any = true;
    }
  }
  return any;
}

void UndefinedValueTracker::on(const event::WarpgroupProduct& product) {
  const Op& op = product.op;
  const matrix::WgmmaRegisters registers(op);
  std::array<u32, max_columns> columns{};
  const bool has_marked_columns = mark_rows(*product.warps.front(), op, 0, product.b, columns.data());
  for (std::size_t i = 0; i < product.warps.size(); ++i) {
    Warp& warp = *product.warps[i];
    std::array<u32, matrix::wgmma_rows_per_warp> rows{};
    bool has_marked_rows = !product.a.empty() && mark_rows(warp, op, 0, product.a[i], rows.data());
    if (has_marked_rows || has_marked_columns) warp.begin_tracing();
    if (!warp.is_traced() || origins_.empty()) continue;
    const FrameMarks frame = marks_in(*warp.frame);
    for (unsigned reg = 0; reg < registers.a.size(); ++reg) {
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        u32& mark = rows[matrix::WgmmaRegisters::row_of_a(reg, lane)];
        mark = std::max(mark, frame[registers.a[reg]][lane]);
        has_marked_rows |= mark != 0;
      }
    }
    for (unsigned reg = 0; reg < registers.accumulators.size(); ++reg) {
      Marks& marks = frame[registers.accumulators[reg]];
      if (!product.accumulates) marks = {};
      for (unsigned lane = 0; lane < warp_size && (has_marked_rows || has_marked_columns); ++lane) {
        const unsigned column = registers.column_of(reg, lane);
        const u32 of_column = registers.has_halves ? std::min(columns[column], columns[column + 1]) : columns[column];
        marks[lane] = computed(std::max({marks[lane], rows[registers.row_of(reg, lane)], of_column}));
      }
    }
    if (product.accumulates) note_first_computation(warp, op, all_lanes);
  }
}

u32* UndefinedValueTracker::tensor_marks(u32 rank) {
  if (tensor_marks_.size() <= rank) tensor_marks_.resize(rank + 1);
  tensor_marks_[rank].resize(std::size_t{TensorMemory::lanes} * TensorMemory::columns);
  return tensor_marks_[rank].data();
}

u32 UndefinedValueTracker::read_tensor_mark(Warp& warp, const Op& op, unsigned lane, u32 rank, u32 word) {
  const u32 mark = tensor_marks_[rank][word];
  if (mark != unwritten_mark) return mark;
  if (!warp.grid().options.checks.init) return 0;
  return add_origin({&warp.user_op(op), &warp.block, warp.thread(lane), window_base(Window::tensor) + word, 4});
}

void UndefinedValueTracker::on(const event::TensorFill& fill) {
  u32* marks = tensor_marks(fill.area.rank) + fill.area.column;
  for (std::size_t lane = 0; lane < TensorMemory::lanes; ++lane)
    std::fill_n(marks + lane * TensorMemory::columns, fill.area.columns, fill.is_defined ? 0 : unwritten_mark);
}

void UndefinedValueTracker::on(const event::TensorTransfer& transfer) {
  Warp& warp = transfer.warp;
  const u32 rank = warp.block.rank;
  u32* const marks = tensor_marks(rank) + transfer.first;
  const unsigned last = transfer.packs ? 1 : 0;
  const u16* word = transfer.words.data();
  for (const Operand& reg : transfer.registers) {
    const Marks* stored =
        transfer.kind == AccessKind::store && warp.is_traced() ? &marks_in(*warp.frame)[reg] : nullptr;
    for (unsigned lane = 0; lane < warp_size; ++lane, ++word) {
      if (transfer.kind == AccessKind::store) {
        marks[*word] = marks[*word + last] = stored != nullptr ? (*stored)[lane] : 0;
      } else if (marks[*word] != 0 && marks[*word + last] != 0) {
        warp.begin_tracing();
        const u32 mark = read_tensor_mark(warp, transfer.op, lane, rank, transfer.first + *word);
        marks_in(*warp.frame)[reg][lane] = mark;
      }
    }
  }
}

void UndefinedValueTracker::on(const event::TensorProduct& product) {
  const auto& [warp, op, lane, result, row_lanes, a, a_column, b, accumulates] = product;
  std::array<u32, max_columns> columns{};
  std::array<u32, TensorMemory::lanes> rows{};
  bool has_marked_columns = false;
  u32* next_column = columns.data();
  for (const matrix::SharedMatrix& part : b) {
    has_marked_columns |= mark_rows(warp, op, lane, part, next_column);
    next_column += part.rows();
  }
  if (a != nullptr) mark_rows(warp, op, lane, *a, rows.data());
  u32* const marks = tensor_marks(result.rank);
  for (std::size_t row = 0; row < row_lanes.size(); ++row) {
    const u32 first_word = row_lanes[row] * TensorMemory::columns;
    for (u32 i = 0; a == nullptr && i < matrix::depth_bytes / 4 && rows[row] == 0; ++i)
      rows[row] = read_tensor_mark(warp, op, lane, result.rank, first_word + a_column + i);
    u32* const sums = marks + first_word + result.column;
    if (!accumulates) std::fill_n(sums, result.columns, 0);
    // The accumulators are nearly always defined, and equal to their neighbours in that.
    const bool is_clean = sums[0] == 0 && std::memcmp(sums, sums + 1, (result.columns - 1) * sizeof(u32)) == 0;
    if (is_clean && rows[row] == 0 && !has_marked_columns) continue;
    for (u32 column = 0; column < result.columns; ++column) {
      const u32 sum = read_tensor_mark(warp, op, lane, result.rank, first_word + result.column + column);
      sums[column] = computed(std::max({sum, rows[row], columns[column]}));
    }
  }
}

}  // namespace warpgauge::engine
