#include <fmt/core.h>

#include "engine/instructions/memory_order.hpp"
#include "engine/instructions/opcode_table.hpp"
#include "engine/program/program_builder.hpp"
#include "engine/run/cluster.hpp"
#include "engine/tma/instructions.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Type;
using Reduction = BarrierUse::Reduction;

// This is a separate function so that the handler needs no stack frame.
[[noreturn, gnu::noinline]] void refuse_barrier(const Warp& warp, const Op* op, u32 number, u32 threads) {
  throw lane_fault(warp, *op, first_lane(warp.active), LaunchStatus::illegal_instruction,
                   FindingKind::barrier_divergence, fmt::format("waits for {} threads at barrier {}", threads, number),
                   "barriers are numbered 0 to 15, and count threads in multiples of 32");
}

// Operand 0 is the barrier, 1 the count of threads, and 2 a reduction's input.
const Op* arrive_at_barrier(Warp& warp, const Op* op) {
  warp.count_run(*op);
  const unsigned lane = first_lane(warp.active);
  const u32 number = warp.words(op->slots[0])[lane];
  const u32 threads = warp.words(op->slots[1])[lane];
  if (number >= Barriers::count || threads % warp_size != 0) refuse_barrier(warp, op, number, threads);
  return warp.block.barriers.arrive(warp, *op, number, threads,
                                    op->mode == BarrierUse::reduce ? warp.predicate(op->slots[2]) : 0);
}

// The mode is the Scope.
void fence(Warp& warp, const Op& op) { warp.block.observers.emit<event::Fence>(warp, static_cast<Scope>(op.mode)); }

void fence_async_proxy(Warp& warp, const Op& /*op*/) { warp.block.observers.emit<event::ProxyFence>(warp); }

void decode_proxy_fence(Decoder& decoder) {
  if (decoder.take("tensormap::generic")) return decode_tensor_map_fence(decoder);
  const bool covers_shared = decoder.take_starting_with("async") && !decoder.take("global");
  decoder.take_all();
  if (covers_shared) decoder.emit(step<fence_async_proxy>);
}

// The mode is set for .relaxed.
void arrive_at_cluster_barrier(Warp& warp, const Op& op) { warp.block.cluster.barrier.arrive(warp, op.mode != 0); }

const Op* wait_at_cluster_barrier(Warp& warp, const Op* op) {
  warp.count_run(*op);
  return warp.block.cluster.barrier.wait(warp, *op);
}

void decode_cluster_barrier(Decoder& decoder) {
  Program& program = decoder.program().program();
  program.has_partial_barriers = program.needs_hardware_layout = true;
  decoder.take("aligned");
  const bool is_relaxed = decoder.take_one_of({"relaxed", "release", "acquire"}) == 0;
  if (decoder.require_one_of({"arrive", "wait"}) == 1) return decoder.emit_control(wait_at_cluster_barrier);
  decoder.op().mode = is_relaxed ? 1 : 0;
  decoder.emit(step<arrive_at_cluster_barrier>);
}

void decode_fence(Decoder& decoder) {
  if (decoder.take("proxy")) return decode_proxy_fence(decoder);
  // The barrier that must follow this fence is what the race check looks for.
  if (decoder.take("mbarrier_init")) return decoder.take_all();
  decoder.take_one_of({"sc", "acq_rel", "acquire", "release"});
  decoder.take_starting_with("sync_restrict::");
  const std::optional<Scope> scope = take_scope(decoder);
  if (!scope) Decoder::refuse();
  decoder.op().mode = static_cast<u32>(*scope);
  decoder.emit(step<fence>);
}

}  // namespace

void decode_barrier(Decoder& decoder) {
  decoder.classify(InstructionClass::control);
  if (decoder.opcode() == "membar" || decoder.opcode() == "fence") return decode_fence(decoder);
  if (decoder.take("warp")) {
    decoder.require_one_of({"sync"});
    decoder.classify(InstructionClass::warp);
    return emit_lane_sync(decoder, decoder.operand(0), true);
  }
  if (decoder.take("cluster")) return decode_cluster_barrier(decoder);
  decoder.take("cta");
  decoder.program().program().has_block_barriers = true;
  const std::size_t action = decoder.require_one_of({"sync", "arrive", "red"});
  decoder.op().mode = action;
  BarrierUse use{.aligned = decoder.take("aligned") || decoder.opcode() == "bar"};
  if (action == BarrierUse::reduce)
    use.reduction = static_cast<Reduction>(1 + decoder.require_one_of({"popc", "and", "or"}));
  const std::size_t first = action == BarrierUse::reduce ? 1 : 0;
  decoder.read(decoder.operand(first), Type::u32);
  if (decoder.operand_count() == 2 * first + 2) {
    decoder.read(decoder.operand(first + 1), Type::u32);
    decoder.program().program().has_partial_barriers = true;
  } else {
    decoder.read_literal(0, Type::u32);
  }
  if (action == BarrierUse::reduce) {
    const Type type = decoder.take_type({Type::u32, Type::pred});
    decoder.read(decoder.instruction().operands.back(), Type::pred);
    decoder.write(decoder.operand(0), type);
  }
  decoder.attach(use);
  const ptx::Operand& number = decoder.operand(first);
  const bool is_constant =
      number.kind == ptx::Operand::Kind::integer && static_cast<u64>(number.value) < Barriers::count;
  if (action != BarrierUse::wait || decoder.operand_count() != 1 || !is_constant)
    return decoder.emit_control(arrive_at_barrier);
  decoder.op().offset = number.value;
  decoder.emit_control(Barriers::synchronize_block);
}

}  // namespace warpgauge::engine
