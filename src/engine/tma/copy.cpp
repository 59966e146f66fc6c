// Copies and reductions through a tensor map. box.hpp says which bytes they move.

#include <fmt/core.h>

#include <cstring>

#include "engine/instructions/atomic.hpp"
#include "engine/instructions/bulk_transfer.hpp"
#include "engine/run/block.hpp"
#include "engine/run/worker.hpp"
#include "engine/tma/box.hpp"
#include "engine/tma/instructions.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Space;
using ptx::Type;

constexpr u8 map_alignment = 64;

struct TensorCopy {
  SharedDestination shared;  ///< A store uses only its `data`, which is then the source.
  LaneAddress map;
  std::vector<LaneValue> coordinates;
  std::vector<LaneValue> im2col_info;
  tma::Mode mode = tma::Mode::tile;
  std::string_view reduction;  ///< The operation, if there is one. Its type is the map's.

  [[nodiscard]] bool is_store() const { return !shared.mbarrier; }
};

/// One lane's execution of a tensor copy. The buffers are kept for the host thread's next copy.
class BoxTransfer {
 public:
  BoxTransfer(Warp& warp, const Op& op, unsigned lane)
      : warp_(warp), op_(op), lane_(lane), copy_(op.detail<TensorCopy>()), map_(read_map()) {
    locate_box();
    const AccessKind kind = !copy_.is_store()         ? AccessKind::load
                            : copy_.reduction.empty() ? AccessKind::store
                                                      : AccessKind::atomic;
    spans_.clear();
    try {
      for (const tma::Run& run : box_.runs) {
        // Nearly every run is in the same buffer as the one before it.
        const Region* region = spans_.empty() || warp.worker->has_deferred_atomics() ? nullptr : spans_.back().region;
        spans_.push_back(region != nullptr && region->holds(run.global, run.bytes)
                             ? MemorySpan{region, run.global, run.bytes}
                             : global_span(warp, op, lane, kind, run.global, run.bytes, 1));
      }
    } catch (Fault& fault) {
      if (fault.finding.kind == FindingKind::out_of_bounds)
        fault.finding.hint = "the tensor map's address, sizes and strides describe more memory than the buffer has";
      throw;
    }
    count_bulk_copy(warp, op, spans_);
    image_.resize(box_.shared_bytes);
  }

  void load() {
    if (!box_.is_whole) tma::fill_out_of_bounds(map_, image_);
    for (std::size_t i = 0; i < spans_.size(); ++i)
      std::memcpy(&image_[box_.runs[i].offset], spans_[i].host(), spans_[i].bytes);
    tma::convert_loaded(map_, image_);
    announce(AccessKind::load, spans_, Agent::bulk_copy);
    write_shared(warp_, op_, lane_, copy_.shared, {shared_bytes(), box_.transaction_bytes, alignment()},
                 [&](const MemorySpan& tile, Address) {
                   move_image<true>(tile);
                   announce_copy(tile);
                 });
  }

  void store() {
    const Address source = copy_.shared.data.in(warp_, op_, lane_);
    const MemorySpan tile = shared_span(warp_, op_, lane_, AccessKind::load, source, shared_bytes(), alignment());
    announce(AccessKind::load, {&tile, 1}, Agent::bulk_group);
    move_image<false>(tile);
    tma::convert_stored(map_, image_);
    const BulkReduction reduction = find_reduction();
    for (std::size_t i = 0; i < spans_.size(); ++i)
      reduction.apply_or_copy(spans_[i].host(), &image_[box_.runs[i].offset], spans_[i].bytes);
    announce_copy(tile);
    announce(reduction ? AccessKind::atomic : AccessKind::store, spans_, Agent::bulk_group);
  }

 private:
  [[noreturn]] void fail(const std::string& message, std::string hint) const {
    throw invalid_operation_fault(warp_, op_, lane_, message, std::move(hint));
  }

  [[nodiscard]] tma::TensorMap read_map() const {
    const Address address = copy_.map.in(warp_, op_, lane_);
    if (window_of(address) == Window::local || window_of(address) == Window::shared) {
      fail("uses a tensor map that is not in global, constant or parameter memory",
           "declare the kernel's parameter as `const __grid_constant__ CUtensorMap`, and pass it on by address");
    }
    const MemorySpan span = checked_span(warp_, op_, {.size = map_alignment}, lane_, address, sizeof(tma::TensorMap));
    if (window_of(address) == Window::global) {
      announce(AccessKind::load, {&span, 1}, Agent::thread);
      warp_.block.observers.emit<event::TensorMapOperation>(warp_, op_, lane_, address,
                                                            event::TensorMapOperation::Action::use);
    }
    const auto map = read_unaligned<tma::TensorMap>(span.host());
    if (const std::string problem = tma::problem_with(map); !problem.empty()) {
      fail("uses an invalid tensor map: " + problem,
           "check that cuTensorMapEncode succeeded, and that the map reaches the kernel whole");
    }
    return map;
  }

  void locate_box() {
    std::array<s32, tma::max_rank> coordinates{};
    std::array<u16, tma::max_rank> info{};
    for (std::size_t i = 0; i < copy_.coordinates.size(); ++i)
      coordinates[i] = static_cast<s32>(copy_.coordinates[i].in(warp_, op_, lane_));
    for (std::size_t i = 0; i < copy_.im2col_info.size(); ++i)
      info[i] = static_cast<u16>(copy_.im2col_info[i].in(warp_, op_, lane_));
    const std::string problem =
        tma::locate_box(map_, copy_.mode, copy_.is_store(), std::span(coordinates).first(copy_.coordinates.size()),
                        std::span(info).first(copy_.im2col_info.size()), box_);
    if (problem.empty()) return;
    if (box_.is_unsupported) throw unsupported_fault(warp_, op_, "a tensor copy in which " + problem);
    fail("starts an illegal tensor copy: " + problem, "check the coordinates against the tensor map");
  }

  [[nodiscard]] BulkReduction find_reduction() const {
    if (copy_.reduction.empty()) return {};
    const std::optional<Type> type = tma::reduction_type(map_);
    const BulkReduction reduction =
        type ? BulkReduction(copy_.reduction, *type, tma::flushes_subnormals(map_)) : BulkReduction();
    if (!reduction) {
      fail(fmt::format("reduces with `{}`, which its tensor map's element type does not allow", copy_.reduction),
           "check the type that the map was encoded with");
    }
    return reduction;
  }

  [[nodiscard]] u8 alignment() const { return static_cast<u8>(tma::shared_alignment(map_)); }
  /// A swizzle can move the bytes of a partial row anywhere in its span.
  [[nodiscard]] u32 shared_bytes() const {
    const u32 span = tma::swizzle_span(map_);
    return static_cast<u32>(round_up(box_.shared_bytes, span == 0 ? bulk_alignment : span & -span));
  }
  [[nodiscard]] u32 swizzled_offset(const MemorySpan& tile, u32 offset) const {
    const auto start = static_cast<u32>(tile.address);
    return tma::swizzled(map_, start + offset) - start;
  }

  template <bool to_tile>
  void move_image(const MemorySpan& tile) {
    tma::swizzle_piece_bytes(map_) == 16 ? move_pieces<to_tile, 16>(tile) : move_pieces<to_tile, 8>(tile);
  }

  template <bool to_tile, u32 piece_bytes>
  void move_pieces(const MemorySpan& tile) {
    std::byte *const host = tile.host(), *const image = image_.data();
    const u32 end = box_.shared_bytes, row_bytes = box_.row_bytes, pitch = box_.row_pitch;
    for (u32 row = 0; row < end; row += pitch) {
      for (u32 offset = row; offset < row + row_bytes; offset += piece_bytes) {
        std::byte* in_tile = host + swizzled_offset(tile, offset);
        std::memcpy(to_tile ? in_tile : image + offset, to_tile ? image + offset : in_tile, piece_bytes);
      }
    }
  }

  void announce(AccessKind kind, std::span<const MemorySpan> spans, Agent agent) const {
    if (!spans.empty()) warp_.block.observers.emit<event::BulkAccess>(warp_, op_, lane_bit(lane_), kind, spans, agent);
  }

  void visit_pieces(const MemorySpan& tile, const event::PieceVisitor& visit) const {
    const u32 piece_bytes = tma::swizzle_piece_bytes(map_);
    for (const tma::Run& run : box_.runs) {
      for (u32 done = 0; done < run.bytes;) {
        const u32 offset = run.offset + done, bytes = std::min(run.bytes - done, piece_bytes - offset % piece_bytes);
        const Address shared = tile.address + swizzled_offset(tile, offset), global = run.global + done;
        copy_.is_store() ? visit(shared, global, bytes) : visit(global, shared, bytes);
        done += bytes;
      }
    }
  }

  void announce_copy(const MemorySpan& tile) const {
    const std::span<const MemorySpan> shared(&tile, 1), global(spans_);
    warp_.block.observers.emit<event::BulkCopy>(warp_, op_, lane_, copy_.is_store() ? shared : global,
                                                copy_.is_store() ? global : shared, !copy_.reduction.empty(),
                                                [&](const event::PieceVisitor& visit) { visit_pieces(tile, visit); });
  }

  struct Buffers {
    tma::Box box;
    std::vector<MemorySpan> spans;
    std::vector<std::byte> image;
  };
  static Buffers& buffers() {
    thread_local Buffers kept;
    return kept;
  }

  Warp& warp_;
  const Op& op_;
  unsigned lane_;
  const TensorCopy& copy_;
  const tma::TensorMap map_;
  tma::Box& box_ = buffers().box;
  std::vector<MemorySpan>& spans_ = buffers().spans;  ///< One for each run of the box.
  std::vector<std::byte>& image_ = buffers().image;
};

void run_tensor_copy(Warp& warp, const Op& op, unsigned lane) {
  BoxTransfer transfer(warp, op, lane);
  op.detail<TensorCopy>().is_store() ? transfer.store() : transfer.load();
}

std::vector<LaneValue> declare_vector(Decoder& decoder, const ptx::Operand& vector, Type type) {
  const bool is_vector = vector.kind == ptx::Operand::Kind::vector;
  std::vector<LaneValue> values;
  for (const ptx::Operand& element : is_vector ? vector.elements : std::vector{vector}) {
    values.emplace_back(decoder, element, type);
    decoder.info().operands.back().role = Operand::Role::address;
  }
  if (values.size() > tma::max_rank) Decoder::refuse("a vector operand has the wrong length");
  return values;
}

// The operand is `[map, {coordinates}]`.
void declare_map(Decoder& decoder, ptx::Operand operand, TensorCopy& copy) {
  if (operand.elements.size() != 2) Decoder::refuse("it has no coordinates");
  copy.coordinates = declare_vector(decoder, operand.elements.back(), Type::s32);
  operand.elements.pop_back();
  copy.map = {decoder, operand, Space::generic};
}

}  // namespace

void decode_tensor_copy(Decoder& decoder) {
  decoder.require_one_of({"1d", "2d", "3d", "4d", "5d"});
  TensorCopy copy;
  copy.mode = static_cast<tma::Mode>(decoder
                                         .take_one_of({"tile", "tile::gather4", "tile::scatter4", "im2col",
                                                       "im2col_no_offs", "im2col::w", "im2col::w::128"})
                                         .value_or(0));
  const Space to = decoder.take_space(), from = decoder.take_space();
  const bool loads = to == Space::shared && from == Space::global && decoder.take("mbarrier::complete_tx::bytes");
  if (!loads && (to != Space::global || from != Space::shared || !decoder.take("bulk_group"))) Decoder::refuse();
  declare_map(decoder, decoder.operand(loads ? 1 : 0), copy);
  copy.shared.data = {decoder, decoder.operand(loads ? 0 : 1), Space::shared};
  if (loads) {
    copy.shared.mbarrier = {decoder, decoder.operand(2), Space::shared};
    copy.shared.signals_pair = decoder.take_one_of({"cta_group::1", "cta_group::2"}) == 1;
    std::size_t next = 3;
    if (copy.mode >= tma::Mode::im2col) copy.im2col_info = declare_vector(decoder, decoder.operand(next++), Type::u16);
    if (decoder.take("multicast::cluster")) copy.shared.multicast_mask = {decoder, decoder.operand(next), Type::u16};
  } else if (decoder.take("reduce")) {
    copy.reduction = take_atomic_operation(decoder);
  }
  decoder.op().site = decoder.add_site(loads ? CounterSite::Kind::bulk_load : CounterSite::Kind::bulk_store);
  decoder.attach(std::move(copy));
  decoder.emit(step_each_lane<run_tensor_copy>);
}

}  // namespace warpgauge::engine
