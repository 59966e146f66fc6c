#include "engine/run/cluster.hpp"

#include "engine/findings/hang_faults.hpp"
#include "engine/run/warp_collectives.hpp"

namespace warpgauge::engine {
namespace {

// One idle round is not enough, because a barrier inside a spin-wait loop takes a round in which nothing else happens.
constexpr u32 idle_rounds_before_parking = 3;

}  // namespace

Cluster::Cluster(const Grid& launch) : grid(launch) {
  for (u32 rank = 0; rank < grid.blocks_per_cluster; ++rank) blocks.push_back(std::make_unique<Block>(*this, rank));
  for (Check* check : grid.checks) {
    check->observe_cluster(*this);
    for (const auto& block : blocks) check->observe(*block);
  }
}

void Cluster::start(u64 cluster_number) {
  async_copies_started = 0;
  barrier.reset();
  running_ = static_cast<u32>(low_mask(grid.blocks_per_cluster));
  const bool is_shuffled = grid.options.seed != 0 && blocks.size() > 1;
  first_to_run_ = is_shuffled ? mix(mix(grid.options.seed, cluster_number), 2) % blocks.size() : 0;
  for (const auto& block : blocks) block->start(cluster_number * blocks.size() + block->rank);
}

Cluster::Result Cluster::run(Worker& worker) {
  for (const auto& block : blocks) block->resume(worker);
  for (const unsigned rank : EachLane(running_)) blocks[rank]->observers.emit<event::BlockResume>(*blocks[rank]);
  for (u32 idle_rounds = 0;;) {
    Block::Round round;
    for (const unsigned turn : EachLane(std::rotr(running_, static_cast<int>(first_to_run_)))) {
      Block& block = *blocks[(turn + first_to_run_) % warp_size];
      block.run_round(round);
      if (block.live_warps == 0) running_ &= ~lane_bit(block.rank);
    }
    if (running_ == 0) return Result::finished;
    const bool is_stalled = round.any_asleep || !round.any_ran;
    idle_rounds = round.progressed ? 0 : idle_rounds + (is_stalled ? 1 : 0);
    if (is_stalled && !time_out_waits() && !round.any_ran) handle_deadlock();
    if (idle_rounds == idle_rounds_before_parking || round.yields) return Result::parked;
  }
}

bool Cluster::time_out_waits() {
  bool any = false;
  for (const unsigned rank : EachLane(running_)) any |= blocks[rank]->mbarriers.time_out_waits();
  return any;
}

// Every thread waits at a barrier or a warp collective that cannot complete.
void Cluster::handle_deadlock() {
  for (const auto& block : blocks) {
    for (Warp& warp : block->warps) {
      if (block->observers.handles<event::MissingLanes>() && release_stuck_collective(warp)) return;
    }
  }
  throw deadlock_fault(*this);
}

void Cluster::abandon() {
  for (const auto& block : blocks) {
    if (block->live_warps != 0) block->observers.emit<event::BlockEnd>(*block);
  }
}

u64 Cluster::fingerprint() const {
  u64 hash = 0;
  for (const auto& block : blocks) hash = mix(hash, block->fingerprint());
  return hash;
}

}  // namespace warpgauge::engine
