// cp.async reads its source immediately, but writes its destination only when the thread waits for it. Code that omits
// the wait therefore sees stale data, and the race check reports it.

#include <algorithm>
#include <cstring>

#include "engine/instructions/bulk_copy.hpp"
#include "engine/instructions/mbarrier.hpp"
#include "engine/instructions/memory_order.hpp"
#include "engine/memory/access.hpp"
#include "engine/program/program_builder.hpp"
#include "engine/run/cluster.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Space;
using ptx::Type;

// Operand 0 is the destination, 1 the source, and 2 the count of bytes to read or whether to read none. Operand 3
// takes the mark of undefined data.
struct AsyncCopy {
  s64 destination_offset = 0;
  s64 source_offset = 0;
  MemoryAccess read;
  MemoryAccess write;
};

// Returns the lanes that read all of their source.
LaneMask whole_lanes(const Warp& warp, const Op& op) {
  const Operand& limit = op.info->operands[2];
  if (limit.width == Width::predicate) return warp.active & ~warp.predicate(limit.slot);
  const Lanes<u32>& limits = warp.words(limit.slot);
  const u32 size = op.detail<AsyncCopy>().read.size;
  if (std::ranges::min(limits) >= size) return warp.active;
  LaneMask whole = 0;
  for (const unsigned lane : EachLane(warp.active)) whole |= limits[lane] >= size ? lane_bit(lane) : 0;
  return whole;
}

// A lane that reads less than the whole may be at the very end of its buffer.
void read_source(Warp& warp, const Op& op, const Lanes<Address>& sources, LaneMask whole, Lanes<LaneBytes>& values) {
  const auto& copy = op.detail<AsyncCopy>();
  const Operand& limit = op.info->operands[2];
  LaneMask reading = whole;
  for (const unsigned lane : EachLane(warp.active & ~whole)) {
    const u64 bytes = limit.width != Width::predicate ? warp.get(limit, lane) : 0;
    if (bytes != 0) reading |= lane_bit(lane);
    for (u64 i = 0; i < bytes; ++i)
      values[lane][i] = static_cast<std::byte>(load_one(warp, op, lane, sources[lane] + i, 1));
  }
  count_request(warp, copy.read, sources, reading);
  MemoryAccess uncounted = copy.read;
  uncounted.site = MemoryAccess::uncounted;
  load(warp, op, uncounted, sources, whole, values);
}

// Only a source that the kernel can also write needs to be watched while the copy is in flight.
void announce_source(Warp& warp, const Op& op, const Lanes<Address>& sources, LaneMask lanes) {
  const auto& copy = op.detail<AsyncCopy>();
  if (lanes == 0 || !warp.grid().reach(sources[first_lane(lanes)])->region.can_race) return;
  Lanes<s32> offsets;
  while (lanes != 0) {
    const Request request = next_request(warp, op, copy.read, sources, lanes, offsets);
    warp.block.observers.emit<event::AsyncAccess>(warp, op, copy.read, request, nullptr);
  }
}

void start_copy(Warp& warp, const Op& op) {
  const auto& copy = op.detail<AsyncCopy>();
  Lanes<LaneBytes> values{};
  const Lanes<Address> sources = generic_addresses(warp, op.info->operands[1], copy.source_offset, Space::global);
  const LaneMask whole = whole_lanes(warp, op);
  read_source(warp, op, sources, whole, values);
  const Lanes<Address> destinations =
      generic_addresses(warp, op.info->operands[0], copy.destination_offset, Space::shared);
  count_request(warp, copy.write, destinations, warp.active);
  const u64 id = warp.block.cluster.async_copies_started++;
  announce_source(warp, op, sources, whole);
  Lanes<s32> offsets;
  for (LaneMask lanes = warp.active; lanes != 0;) {
    const Request request = next_request(warp, op, copy.write, destinations, lanes, offsets);
    const ValueDigests digests = digests_of(values, request.lanes, copy.write.size);
    warp.block.observers.emit<event::AsyncAccess>(warp, op, copy.write, request, &digests);
    warp.block.observers.emit<event::AsyncCopyStart>(warp, op, copy.write, request, digests, id);
    PendingCopy& pending = warp.pending_copies.emplace_back(
        PendingCopy{&op, id, request, offsets, warp.open_groups(AsyncGroup::copy), digests});
    for (unsigned lane = 0; lane < warp_size; ++lane) std::memcpy(&pending.bytes[lane], &values[lane], 16);
  }
}

void commit_group(Warp& warp, const Op&) { warp.commit_group(AsyncGroup::copy); }

void write_copy(Warp& warp, PendingCopy& pending, LaneMask lanes) {
  const MemoryAccess& access = pending.op->detail<AsyncCopy>().write;
  Request request = pending.request;
  request.offsets = &pending.offsets;
  request.lanes = lanes;
  pending.request.contiguous = request.contiguous &= lanes == pending.request.lanes;
  pending.request.lanes &= ~lanes;
  warp.block.observers.emit<event::AsyncCopyEnd>(warp, *pending.op, access, request, pending.digests, pending.id);
  std::byte* host = request.host();
  const u32 size = access.size;
  for (const unsigned lane : EachLane(lanes)) {
    if (size == 16) {
      std::memcpy(host + pending.offsets[lane], pending.bytes[lane].data(), 16);
    } else {
      copy_bytes(host + pending.offsets[lane], pending.bytes[lane].data(), size);
    }
  }
}

void write_groups(Warp& warp, s64 groups_left) {
  for (PendingCopy& pending : warp.pending_copies) {
    const LaneMask lanes = pending.request.lanes & warp.lanes_done_with(AsyncGroup::copy, pending.groups, groups_left);
    if (lanes != 0) write_copy(warp, pending, lanes);
  }
  std::erase_if(warp.pending_copies, [](const PendingCopy& pending) { return pending.request.lanes == 0; });
}

// Op::offset is the number of groups to leave pending, or -1 to complete the open group too.
void wait_for_groups(Warp& warp, const Op& op) {
  warp.block.observers.emit<event::AsyncWait>(warp, AsyncGroup::copy, op.offset);
  write_groups(warp, op.offset);
}

// The data is written now, so that the mbarrier's phase can complete. The copies count as in flight until a thread has
// waited for that phase.
void tie_to_mbarrier(Warp& warp, const Op& op) {
  const auto space = static_cast<Space>(op.mode);
  warp.block.observers.emit<event::AsyncArrival>(warp, generic_addresses(warp, op.info->operands[0], op.offset, space));
  write_groups(warp, -1);
}

void emit_wait(Decoder& decoder, s64 groups_left) {
  decoder.op().offset = groups_left;
  decoder.emit(step<wait_for_groups>);
}

void decode_start(Decoder& decoder) {
  if (decoder.take_space() != Space::shared || decoder.take_space() != Space::global) Decoder::refuse();
  const bool has_limit = decoder.operand_count() == (take_cache_hints(decoder) ? 5 : 4);
  const s64 size = decoder.constant_operand(2);
  if (size != 4 && size != 8 && size != 16) Decoder::refuse();
  AsyncCopy copy{decoder.address(decoder.operand(0), Space::shared), decoder.address(decoder.operand(1), Space::global),
                 decoder.memory_access(Space::global, AccessKind::load, size),
                 decoder.memory_access(Space::shared, AccessKind::store, size)};
  if (has_limit) {
    decoder.read(decoder.operand(3), decoder.is_predicate(decoder.operand(3)) ? Type::pred : Type::u32);
  } else {
    decoder.read_literal(size, Type::u32);
  }
  decoder.write(decoder.temporary(Type::b32), Type::b32);
  decoder.info().flow = UndefinedFlow::memory;
  decoder.program().program().has_async_copies = true;
  decoder.attach(copy);
  decoder.emit(step<start_copy>);
}

}  // namespace

void decode_async_copy(Decoder& decoder) {
  if (!decoder.take("async")) Decoder::refuse();
  decoder.classify(InstructionClass::memory);
  if (decoder.take("bulk")) return decode_bulk_copy(decoder);
  if (decoder.take("commit_group")) return decoder.emit(step<commit_group>);
  if (decoder.take("wait_group")) return emit_wait(decoder, decoder.constant_operand(0));
  if (decoder.take("wait_all")) return emit_wait(decoder, -1);
  if (!decoder.take("mbarrier")) return decode_start(decoder);
  decoder.require_one_of({"arrive"});
  decoder.take_type({Type::b64});
  const Space space = decoder.take_space();
  decoder.address(decoder.operand(0), space);
  decoder.op().mode = static_cast<u32>(space);
  decoder.emit(step<tie_to_mbarrier>);
  // Without .noinc, the instruction first raises the pending count by one, which cancels its own arrival.
  emit_mbarrier_arrival(decoder, decoder.operand(0), space, decoder.take("noinc"));
}

}  // namespace warpgauge::engine
