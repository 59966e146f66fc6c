// The allocation of tensor memory, the instructions that wait, and what all tcgen05 instructions share.

#include "engine/tcgen05/instructions.hpp"

#include <fmt/core.h>

#include <cstring>

#include "engine/findings/tensor_memory_faults.hpp"
#include "engine/run/cluster.hpp"

namespace warpgauge::engine {
namespace tcgen05 {
namespace {

using ptx::Type;

// In the ops that allocate and free, Op::mode is the number of blocks, operand 0 is an address, and operand 1 is a
// count of columns. Both blocks of a pair execute them, so each can look after its own memory.
u32 column_count(const Warp& warp, const Op& op) {
  const unsigned lane = first_lane(warp.active);
  first_rank_of_group(warp, op, lane, op.mode);
  const u32 count = warp.words(op.slots[1])[lane];
  if (count < TensorMemory::smallest_allocation || count > TensorMemory::columns || !std::has_single_bit(count)) {
    throw invalid_operation_fault(warp, op, lane, fmt::format("names {} columns of tensor memory", count),
                                  "allocate and free a power of two from 32 to 512 columns");
  }
  return count;
}

const Op* allocate(Warp& warp, const Op* op) {
  const unsigned lane = first_lane(warp.active);
  TensorMemory& memory = warp.block.tensor_memory;
  if (memory.relinquished_by != nullptr) {
    Fault fault =
        invalid_operation_fault(warp, *op, lane, "allocates tensor memory after its block gave up the right to",
                                "call tcgen05.relinquish_alloc_permit after the last allocation");
    add_related_op(warp.grid(), memory.relinquished_by, "the right is given up here", fault.finding);
    throw std::move(fault);
  }
  const u32 count = column_count(warp, *op);
  const std::optional<u32> column = memory.allocate(count, warp.user_op(*op), warp.thread(lane));
  if (!column) return warp.retry_later(*op);
  warp.count_run(*op);
  warp.block.observers.emit<event::TensorFill>(TensorArea{warp.block.rank, TensorArea::all_groups, *column, count},
                                               false);
  const MemoryAccess& access = op->info->access;
  Lanes<LaneBytes> values{};
  std::memcpy(values[lane].data(), &*column, sizeof *column);
  store(warp, *op, access, generic_addresses(warp, op->info->operands[0], op->offset, access.space), lane_bit(lane),
        values);
  return op + 1;
}

void deallocate(Warp& warp, const Op& op) {
  const unsigned lane = first_lane(warp.active);
  const u32 count = column_count(warp, op), address = warp.words(op.slots[0])[lane];
  TensorMemory& memory = warp.block.tensor_memory;
  if (!memory.free(address, count)) {
    Fault fault = invalid_operation_fault(
        warp, op, lane,
        fmt::format("frees {} columns at the address {:#x} of tensor memory, which are not allocated", count, address),
        "let one warp free each allocation once, with the address and the size that tcgen05.alloc had");
    add_related_op(warp.grid(), memory.last_freed_by, "tensor memory was freed here", fault.finding);
    throw std::move(fault);
  }
  memory.last_freed_by = &warp.user_op(op);
  warp.block.note_progress();
  warp.block.observers.emit<event::TensorAccess>(warp, op, warp.active, AccessKind::store,
                                                 TensorArea{warp.block.rank, TensorArea::all_groups, address, count},
                                                 Agent::thread);
}

void relinquish(Warp& warp, const Op& op) { warp.block.tensor_memory.relinquished_by = &warp.user_op(op); }

void decode_allocation(Decoder& decoder, bool allocates) {
  decoder.emit_warp_sync(true);
  decoder.op().mode = take_block_count(decoder);
  decoder.take_type({Type::b32});
  decoder.info().flow = UndefinedFlow::memory;
  if (allocates) {
    decoder.info().access = {.space = decoder.take_space(), .kind = AccessKind::store};
    decoder.address(decoder.operand(0), decoder.info().access.space);
  } else {
    decoder.read(decoder.operand(0), Type::b32);
    decoder.info().operands.back().role = Operand::Role::address;
  }
  decoder.read(decoder.operand(1), Type::u32);
  if (!allocates) return decoder.emit(step<deallocate>);
  decoder.emit_control(allocate);
  decoder.emit_warp_sync(true);
}

struct Commit {
  LaneAddress mbarrier;
  LaneValue multicast_mask;
};

void commit(Warp& warp, const Op& op, unsigned lane) {
  const auto& operands = op.detail<Commit>();
  const auto signal = [&](Address address) {
    Mbarrier mbarrier(warp, op, lane_bit(lane), address, mbarrier::arrive);
    mbarrier.release(ReleaseKind::tensor_core);
    mbarrier.arrive(1);
  };
  Address address = operands.mbarrier.in(warp, op, lane);
  // Triton passes a shared address as if it were generic, which works because a GPU reads only the low 32 bits.
  if (address >> 32 == 0) address = to_generic(ptx::Space::shared, address);
  if (!operands.multicast_mask) return signal(address);
  for (const unsigned rank : EachLane(static_cast<u16>(operands.multicast_mask.in(warp, op, lane))))
    signal(warp.block.cluster.in_rank(address, rank));
}

void decode_commit(Decoder& decoder) {
  take_block_count(decoder);
  decoder.require_one_of({"mbarrier::arrive::one"});
  decoder.take_type({Type::b64});
  Commit operands{{decoder, decoder.operand(0), decoder.take_space()}};
  if (decoder.take("multicast::cluster")) operands.multicast_mask = {decoder, decoder.operand(1), Type::u16};
  decoder.attach(operands);
  decoder.emit(step_each_lane<commit>);
}

// Op::mode is the Agent.
void wait(Warp& warp, const Op& op) { warp.block.observers.emit<event::TensorWait>(warp, static_cast<Agent>(op.mode)); }

}  // namespace

u32 take_block_count(Decoder& decoder) { return 1 + decoder.require_one_of({"cta_group::1", "cta_group::2"}); }

u32 first_rank_of_group(const Warp& warp, const Op& op, unsigned lane, u32 block_count) {
  if (warp.grid().blocks_per_cluster % block_count != 0) {
    throw invalid_operation_fault(warp, op, lane, "uses .cta_group::2 in a cluster that has an odd number of blocks",
                                  "launch the kernel with a cluster size that is a multiple of 2");
  }
  return warp.block.rank / block_count * block_count;
}

TensorMemory& access_area(Warp& warp, const Op& op, LaneMask lanes, AccessKind kind, const TensorArea& area,
                          Agent agent) {
  TensorMemory& memory = warp.block.cluster.blocks[area.rank]->tensor_memory;
  if (!memory.is_allocated(area.column, area.columns))
    throw tensor_bounds_fault(warp, op, first_lane(lanes), kind, area);
  warp.block.observers.emit<event::TensorAccess>(warp, op, lanes, kind, area, agent);
  return memory;
}

matrix::MatrixDescriptor descriptor_in(const LaneValue& operand, const Warp& warp, const Op& op, unsigned lane) {
  const u64 bits = operand.in(warp, op, lane);
  if ((bits >> 52 & 1) != 0) throw unsupported_fault(warp, op, "a matrix descriptor with an absolute leading address");
  if (const auto descriptor = matrix::MatrixDescriptor::of_tcgen05(bits)) return *descriptor;
  throw invalid_operation_fault(
      warp, op, lane, fmt::format("has the invalid matrix descriptor {:#018x}", bits),
      "unlike for wgmma, bits 46 to 48 must be 0b001, and the swizzle mode is in bits 61 to 63");
}

}  // namespace tcgen05

void decode_tcgen05(Decoder& decoder) {
  using namespace tcgen05;
  decoder.classify(InstructionClass::control);
  decoder.note_async_agent();
  decoder.take("sync");
  decoder.take("aligned");
  if (decoder.take("mma")) return decode_multiply(decoder);
  if (decoder.take("ld")) return decode_register_transfer(decoder, AccessKind::load);
  if (decoder.take("st")) return decode_register_transfer(decoder, AccessKind::store);
  if (decoder.take("cp")) return decode_copy(decoder);
  if (decoder.take("commit")) return decode_commit(decoder);
  if (const auto action = decoder.take_one_of({"alloc", "dealloc"})) return decode_allocation(decoder, *action == 0);
  if (decoder.take("relinquish_alloc_permit")) {
    take_block_count(decoder);
    return decoder.emit(step<relinquish>);
  }
  if (const auto awaited = decoder.take_one_of({"wait::ld", "wait::st"})) {
    decoder.op().mode = static_cast<u32>(*awaited == 0 ? Agent::tensor_load : Agent::tensor_store);
    return decoder.emit(step<wait>);
  }
  // These keep the compiler from moving tcgen05 instructions across a barrier. CUTLASS omits them, so they go
  // unchecked.
  decoder.require_one_of({"fence::before_thread_sync", "fence::after_thread_sync"});
}

}  // namespace warpgauge::engine
