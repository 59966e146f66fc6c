// Bulk copies and reductions without a tensor map, and asynchronous stores to another block of the cluster.

#include "engine/instructions/bulk_copy.hpp"

#include <fmt/core.h>

#include "engine/instructions/atomic.hpp"
#include "engine/instructions/bulk_transfer.hpp"
#include "engine/instructions/memory_order.hpp"
#include "engine/program/program_builder.hpp"
#include "engine/run/block.hpp"
#include "engine/tma/instructions.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Space;
using ptx::Type;

struct BulkCopy {
  SharedDestination destination;  ///< A copy to global memory uses only its `data` and its `kind`.
  LaneAddress source;
  LaneValue size;
  bool reads_global = false;
  BulkReduction reduction;
};

void move_bytes(Warp& warp, const Op& op, unsigned lane, const MemorySpan& from, const MemorySpan& to) {
  const BulkReduction& reduction = op.detail<BulkCopy>().reduction;
  reduction.apply_or_copy(to.host(), from.host(), from.bytes);
  warp.block.observers.emit<event::BulkCopy>(
      warp, op, lane, std::span(&from, 1), std::span(&to, 1), static_cast<bool>(reduction),
      [&](const event::PieceVisitor& visit) { visit(from.address, to.address, from.bytes); });
}

void run_bulk_copy(Warp& warp, const Op& op, unsigned lane) {
  const auto& copy = op.detail<BulkCopy>();
  const auto bytes = static_cast<u32>(copy.size.in(warp, op, lane));
  if (bytes % bulk_alignment != 0) {
    throw lane_fault(warp, op, lane, LaunchStatus::misaligned_address, FindingKind::misaligned,
                     fmt::format("starts a bulk copy of {} bytes", bytes), "the size must be a multiple of 16");
  }
  if (bytes == 0) return;
  const MemorySpan from = (copy.reads_global ? global_span : shared_span)(
      warp, op, lane, AccessKind::load, copy.source.in(warp, op, lane), bytes, bulk_alignment);
  const auto announce = [&](AccessKind kind, const MemorySpan& span, Agent agent, Address mbarrier) {
    warp.block.observers.emit<event::BulkAccess>(warp, op, lane_bit(lane), kind, std::span(&span, 1), agent, mbarrier);
  };
  if (copy.reads_global) count_bulk_copy(warp, op, {&from, 1});
  if (copy.destination.mbarrier) {
    return write_shared(warp, op, lane, copy.destination, {bytes, bytes}, [&](const MemorySpan& to, Address mbarrier) {
      announce(AccessKind::load, from, Agent::bulk_copy, mbarrier);
      move_bytes(warp, op, lane, from, to);
    });
  }
  const AccessKind kind = copy.destination.kind;
  const MemorySpan to = global_span(warp, op, lane, kind, copy.destination.data.in(warp, op, lane), bytes);
  count_bulk_copy(warp, op, {&to, 1});
  announce(AccessKind::load, from, Agent::bulk_group, 0);
  move_bytes(warp, op, lane, from, to);
  announce(kind, to, Agent::bulk_group, 0);
}

void commit_bulk_group(Warp& warp, const Op& /*op*/) { warp.commit_group(AsyncGroup::bulk); }

// Op::offset is the number of groups to leave pending, and Op::mode is set for .read.
void wait_for_bulk_groups(Warp& warp, const Op& op) {
  warp.block.observers.emit<event::AsyncWait>(warp, AsyncGroup::bulk, op.offset, op.mode != 0);
}

struct RemoteStore {
  SharedDestination destination;
  std::vector<LaneValue> elements;
  u32 element_bytes = 0;
  BulkReduction reduction;
};

void run_remote_store(Warp& warp, const Op& op, unsigned lane) {
  const auto& store = op.detail<RemoteStore>();
  LaneBytes bytes;
  u32 size = 0;
  for (const LaneValue& element : store.elements) {
    const u64 value = element.in(warp, op, lane);
    std::memcpy(&bytes[size], &value, store.element_bytes);
    size += store.element_bytes;
  }
  write_shared(warp, op, lane, store.destination, {size, size, static_cast<u8>(size)},
               [&](const MemorySpan& to, Address) {
                 store.reduction.apply_or_copy(to.host(), bytes.data(), size);
                 warp.block.observers.emit<event::BulkCopy>(warp, op, lane, std::span<const MemorySpan>(),
                                                            std::span(&to, 1), static_cast<bool>(store.reduction));
               });
}

BulkReduction take_reduction(Decoder& decoder, bool in_global) {
  const std::string_view operation = take_atomic_operation(decoder);
  decoder.take("noftz");
  const BulkReduction reduction(operation, decoder.take_type(), in_global);
  if (!reduction) Decoder::refuse();
  return reduction;
}

}  // namespace

void decode_bulk_copy(Decoder& decoder) {
  if (decoder.take("commit_group")) return decoder.emit(step<commit_bulk_group>);
  if (decoder.take("wait_group")) {
    decoder.op().mode = decoder.take("read") ? 1 : 0;
    decoder.op().offset = decoder.constant_operand(0);
    return decoder.emit(step<wait_for_bulk_groups>);
  }
  if (decoder.take("prefetch")) return decoder.take_all();
  take_cache_hints(decoder);
  decoder.note_async_agent();
  decoder.info().flow = UndefinedFlow::memory;
  if (decoder.take("tensor")) return decode_tensor_copy(decoder);

  const Space to = decoder.take_space(), from = decoder.take_space();
  const bool fills = to == Space::shared && decoder.take("mbarrier::complete_tx::bytes");
  if (!fills && (to != Space::global || from != Space::shared || !decoder.take("bulk_group"))) Decoder::refuse();
  BulkCopy copy{{.data = {decoder, decoder.operand(0), to}},
                {decoder, decoder.operand(1), from},
                {decoder, decoder.operand(2), Type::u32},
                from == Space::global};
  if (fills) copy.destination.mbarrier = {decoder, decoder.operand(3), Space::shared};
  if (decoder.take("multicast::cluster")) copy.destination.multicast_mask = {decoder, decoder.operand(4), Type::u16};
  if (decoder.take("reduce")) {
    copy.reduction = take_reduction(decoder, !fills);
    copy.destination.kind = AccessKind::atomic;
  }
  decoder.op().site = decoder.add_site(fills ? CounterSite::Kind::bulk_load : CounterSite::Kind::bulk_store);
  decoder.attach(copy);
  decoder.emit(step_each_lane<run_bulk_copy>);
}

void decode_remote_store(Decoder& decoder) {
  decoder.take_one_of({"weak", "relaxed"});
  decoder.take("cluster");
  decoder.require_one_of({"mbarrier::complete_tx::bytes"});
  const Space space = decoder.take_space();
  RemoteStore store{{.data = {decoder, decoder.operand(0), space},
                     .mbarrier = {decoder, decoder.operand(2), space},
                     .agent = Agent::remote_store}};
  const Type type = ptx::type_named(decoder.instruction().modifiers.back()).value_or(Type::pred);
  if (decoder.opcode() == "red") {
    store.reduction = take_reduction(decoder, false);
    store.destination.kind = AccessKind::atomic;
  } else {
    decoder.take_type();
  }
  store.element_bytes = ptx::size_of(type);
  for (const ptx::Operand& element : decoder.parts(decoder.operand(1), take_vector_length(decoder)))
    store.elements.emplace_back(decoder, element, type);
  if ((store.element_bytes != 4 && store.element_bytes != 8) || store.elements.size() * store.element_bytes > 16)
    Decoder::refuse();
  decoder.note_async_agent();
  decoder.program().program().has_remote_stores = true;
  decoder.classify(InstructionClass::memory);
  decoder.info().flow = UndefinedFlow::memory;
  decoder.attach(std::move(store));
  decoder.emit(step_each_lane<run_remote_store>);
}

}  // namespace warpgauge::engine
