#include "engine/run/block.hpp"

#include <numeric>

#include "engine/findings/tensor_memory_faults.hpp"
#include "engine/run/cluster.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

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
      rank(rank_in_cluster),
      constants(grid.program.constant_rows),
      shared(grid, rank),
      frames(owner.frames),
      warp_order_(grid.warps_per_block) {
  for (const auto& [constant, slot] : grid.program.constants) {
    grid.fill(constant, rank, reinterpret_cast<std::byte*>(constants.data()) + slot.offset());
  }
  warps.reserve(grid.warps_per_block);
  for (u32 index = 0; index < grid.warps_per_block; ++index) warps.emplace_back(*this, index);
  std::iota(warp_order_.begin(), warp_order_.end(), 0);
}

void Block::start(u64 block_number) {
  number = block_number;
  clock = 0;
  for (const auto& [constant, slot] : grid.block_constants) {
    grid.fill(constant, number, reinterpret_cast<std::byte*>(constants.data()) + slot.offset());
  }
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
  if (grid.options.seed == 0) return;
  u64 random = mix(grid.options.seed, number);
  for (u32 i = 0; i < grid.warps_per_block; ++i) {
    random = mix(random, i);
    warp_order_[i] = i;
    std::swap(warp_order_[i], warp_order_[random % (i + 1)]);
  }
}

// This is flattened because a warp may run only a few ops between barriers, so the overhead of calls matters.
[[gnu::flatten]] void Block::run_round(Round& round) {
  progressed_ = yields_ = false;
  for (const u32 index : warp_order_) {
    Warp& warp = warps[index];
    if (!warp.can_run()) continue;
    round.any_ran = true;
    warp.run(*worker);
    for (const LaneGroup& group : warp.lane_groups) round.any_asleep |= group.state == LaneGroup::State::asleep;
  }
  round.progressed |= progressed_;
  round.yields |= yields_;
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
        hash = hash_rows(hash, frame->rows.data(), frame->function->register_rows + frame->local_words());
      }
    }
  }
  return hash;
}

}  // namespace warpgauge::engine
