#include "engine/run/block.hpp"

#include <atomic>
#include <numeric>

#include "engine/findings/tensor_memory_faults.hpp"
#include "engine/run/cluster.hpp"
#include "engine/run/lockstep.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

std::atomic<u32> next_block_serial = 0;

u64 hash_rows(u64 hash, const RegisterRow* rows, std::size_t count) {
  for (std::size_t row = 0; row < count; ++row) {
    for (const u32 word : rows[row].words) hash = mix(hash, word);
  }
  return hash;
}

}  // namespace

Block::Block(Cluster& owner, u32 rank_in_cluster)
    : cluster(owner),
      grid(owner.grid),
      kernel(grid.program.functions.front()),
      rank(rank_in_cluster),
      serial(next_block_serial.fetch_add(1, std::memory_order_relaxed)),
      constants(grid.program.constant_rows),
      invariants(std::size_t{grid.warps_per_block} * grid.program.invariant_rows),
      shared(grid, rank),
      frames(owner.frames),
      warp_order_(grid.warps_per_block) {
  for (const auto& [constant, slot] : grid.program.constants) {
    grid.fill(constant, rank, reinterpret_cast<std::byte*>(constants.data()) + slot.offset());
  }
  warps.reserve(grid.warps_per_block);
  for (u32 index = 0; index < grid.warps_per_block; ++index) warps.emplace_back(*this, index);
  std::iota(warp_order_.begin(), warp_order_.end(), 0);
  hoisting_warps_ = warps_for_handlers();
  compute(grid.program.launch_invariants);
  if (Lockstep::suits(grid)) lockstep_ = std::make_unique<Lockstep>(*this);
}

Block::~Block() = default;

RunningWarps Block::warps_for_handlers() {
  RunningWarps running{.warps = warps.data()};
  running.strides[static_cast<u8>(OperandBank::thread_index)] = thread_rows * sizeof(RegisterRow);
  running.strides[static_cast<u8>(OperandBank::invariants)] = grid.program.invariant_rows * sizeof(RegisterRow);
  return running;
}

void Block::compute(const std::vector<BlockOp>& ops) {
  const auto all_warps = static_cast<WarpMask>(low_mask(grid.warps_per_block));
  for (const auto& [op, handler, is_for_each_warp] : ops) {
    hoisting_warps_.lanes.assign_whole(is_for_each_warp ? all_warps : 1);
    handler(hoisting_warps_, op);
  }
}

void Block::start(u64 block_number) {
  number = block_number;
  clock = 0;
  for (const auto& [constant, slot] : grid.block_constants) {
    grid.fill(constant, number, reinterpret_cast<std::byte*>(constants.data()) + slot.offset());
  }
  compute(grid.program.block_invariants);
  shared.reset();
  barriers.reset();
  if (grid.program.has_partial_barriers) {
    mbarriers.reset();
    warpgroups.reset();
    tensor_memory.reset();
  }
  live_warps = static_cast<u32>(low_mask(grid.warps_per_block));
  for (Warp& warp : warps) warp.start(static_cast<LaneMask>(low_mask(grid.threads_per_block - warp.thread(0))));
  if (observers.traces_all_warps()) {
    for (Warp& warp : warps) warp.begin_tracing();
  }
  observers.emit<event::BlockStart>(*this);
  if (reports_every_access) {
    for (Warp& warp : warps) warp.report_every_access();
  }
  if (grid.options.seed == 0) return;
  u64 random = mix(grid.options.seed, number);
  for (u32 i = 0; i < grid.warps_per_block; ++i) {
    random = mix(random, i);
    warp_order_[i] = i;
    std::swap(warp_order_[i], warp_order_[random % (i + 1)]);
  }
}

void Block::resume(Worker& current_worker) {
  const Warp& first = warps.front();
  const bool is_attached = first.worker == &current_worker && first.patterns == current_worker.patterns() &&
                           first.counts == current_worker.chunk_result().counts.data();
  worker = &current_worker;
  if (is_attached) return;
  for (Warp& warp : warps) warp.attach_to(current_worker);
}

// This is flattened because a warp may run only a few ops between barriers, so the overhead of calls matters.
[[gnu::flatten]] void Block::run_round(Round& round) {
  progressed_ = yields_ = false;
  if (lockstep_) round.any_ran |= lockstep_->run(warp_order_);
  for (const u32 index : std::span(warp_order_).first(live_warps != 0 ? warp_order_.size() : 0)) {
    Warp& warp = warps[index];
    if (!warp.run()) continue;
    round.any_ran = true;
    round.any_asleep |= warp.has_sleeping_lanes();
  }
  if (progressed_) round.progressed = true;
  if (yields_) round.yields = true;
  if (live_warps == 0) finish();
}

[[gnu::noinline]] void Block::finish() {
  observers.emit<event::BlockEnd>(*this);
  if (const TensorMemory::Allocation* leaked = tensor_memory.first_allocation())
    throw tensor_memory_leak_fault(*this, *leaked);
}

void Block::note_exit(const Warp& warp) {
  progressed_ = true;
  if (warp.live == 0) live_warps &= ~lane_bit(warp.index);
  barriers.note_exit(warp);
  cluster.barrier.note_exit();
}

u64 Block::fingerprint() const {
  u64 hash = hash_rows(mix(barriers.fingerprint(), clock), shared.contents().data(), shared.contents().size());
  for (const Warp& warp : warps) {
    for (const LaneGroup& group : warp.lane_groups) {
      hash = mix(mix(hash, group.lanes), reinterpret_cast<std::uintptr_t>(group.op));
      for (const Frame* frame = group.frame; frame != nullptr; frame = frame->caller) {
        hash = hash_rows(hash, frame->rows, frame->function->register_rows + frame->local_words());
      }
    }
  }
  return hash;
}

}  // namespace warpgauge::engine
