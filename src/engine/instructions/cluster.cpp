// Addresses in other blocks of the cluster, and cluster launch control.

#include "engine/run/cluster.hpp"

#include "engine/instructions/bulk_transfer.hpp"
#include "engine/instructions/scalar.hpp"
#include "engine/program/program_builder.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Type;

constexpr u64 rank_bits = u64{0xff} << SharedLayout::rank_shift;

u64 in_rank(const Inputs& in, const ScalarMode& /*mode*/) {
  return (in.a & ~rank_bits) | (in.b << SharedLayout::rank_shift & rank_bits);
}

u64 rank_of(const Inputs& in, const ScalarMode& /*mode*/) { return (in.a & rank_bits) >> SharedLayout::rank_shift; }

/// The answer to a try_cancel, which is opaque to programs.
struct Response {
  Dim3 first_block{0, 0, 0};
  u32 is_cancelled = 0;
};

// The variant is the index of a word of the Response, whose halves are the two inputs.
u64 response_word(const Inputs& in, const ScalarMode& mode) {
  return static_cast<u32>((mode.variant < 2 ? in.a : in.b) >> (mode.variant % 2 * 32));
}

struct Cancellation {
  SharedDestination destination;
  bool tells_all_blocks = false;
};

void try_cancel(Warp& warp, const Op& op, unsigned lane) {
  const auto& cancellation = op.detail<Cancellation>();
  const Grid& grid = warp.grid();
  Response response;
  if (const std::optional<u64> cluster = warp.worker->take_next_cluster())
    response = {grid.block_index(*cluster * grid.blocks_per_cluster), 1};
  SharedWrite extent{sizeof response, sizeof response};
  if (cancellation.tells_all_blocks) extent.multicast_mask = low_mask(grid.blocks_per_cluster);
  write_shared(warp, op, lane, cancellation.destination, extent, [&](const MemorySpan& to, Address) {
    std::memcpy(to.host(), &response, sizeof response);
    warp.block.observers.emit<event::BulkCopy>(warp, op, lane, std::span<const MemorySpan>(), std::span(&to, 1));
  });
}

void decode_try_cancel(Decoder& decoder) {
  decoder.require_one_of({"async"});
  decoder.require_one_of({"mbarrier::complete_tx::bytes"});
  decoder.take_type({Type::b128});
  const ptx::Space space = decoder.take_space();
  decoder.note_async_agent();
  decoder.program().program().cancels_clusters = true;
  decoder.attach(Cancellation{{{decoder, decoder.operand(0), space}, {decoder, decoder.operand(1), space}},
                              decoder.take("multicast::cluster::all")});
  decoder.info().flow = UndefinedFlow::memory;
  decoder.emit(step_each_lane<try_cancel>);
}

void decode_query_cancel(Decoder& decoder) {
  const std::size_t query = decoder.require_one_of(
      {"get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z", "is_canceled", "get_first_ctaid"});
  const bool is_vector = decoder.take("v4");
  const Type type = decoder.take_type({Type::pred, Type::b32});
  decoder.take_type({Type::b128});
  const std::vector<ptx::Operand> halves = decoder.parts(decoder.operand(1), 2);
  const std::vector<ptx::Operand> results = decoder.parts(decoder.operand(0), is_vector ? 4 : 1);
  for (u32 i = 0; i < results.size(); ++i) {
    emit_scalar_step(decoder, response_word, {.variant = is_vector ? i : static_cast<u32>(query)}, {results[i], type},
                     {{halves[0], Type::b64}, {halves[1], Type::b64}});
  }
}

}  // namespace

void decode_cluster(Decoder& decoder) {
  if (decoder.opcode() == "clusterlaunchcontrol") {
    decoder.classify(InstructionClass::control);
    return decoder.require_one_of({"try_cancel", "query_cancel"}) == 0 ? decode_try_cancel(decoder)
                                                                       : decode_query_cancel(decoder);
  }
  decoder.classify(InstructionClass::integer);
  decoder.program().program().needs_hardware_layout = true;
  decoder.take_space();
  const Type type = decoder.take_type({Type::u32, Type::u64});
  if (decoder.opcode() == "getctarank") return emit_scalar(decoder, rank_of, {}, Type::u32, {type});
  emit_scalar(decoder, in_rank, {}, type, {type, Type::u32});
}

}  // namespace warpgauge::engine
