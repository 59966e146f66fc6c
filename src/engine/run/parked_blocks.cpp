#include "engine/run/parked_blocks.hpp"

#include <algorithm>
#include <thread>

#include "engine/findings/hang_faults.hpp"
#include "engine/run/cluster.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

constexpr std::size_t min_parked_blocks = 16;
// Hashing the state of every block is expensive, so it starts only after several passes in which nothing was written.
constexpr u32 quiet_passes_before_hashing = 4;
constexpr std::size_t longest_cycle = 64;
// A spin-wait may also write, as one that counts its attempts does.
constexpr u32 busy_passes_before_suspending = 4096;

std::size_t resident_clusters(const Grid& grid) {
  const GpuModel& gpu = grid.options.gpu;
  const u32 by_threads = gpu.threads_per_multiprocessor / (grid.warps_per_block * warp_size);
  return std::size_t{gpu.multiprocessors} * std::min(by_threads, gpu.blocks_per_multiprocessor) /
         grid.blocks_per_cluster;
}

// Returns a number that grows whenever global memory may have changed.
u64 global_writes(const Grid& grid, const Worker& worker, const ChunkResult& chunk_result) {
  u64 writes = worker.memory_changes;
  for (std::size_t i = 0; i < chunk_result.counts.size(); ++i) {
    const CounterSite::Kind kind = grid.program.sites[i].kind;
    if (kind == CounterSite::Kind::global_store || kind == CounterSite::Kind::bulk_store)
      writes += chunk_result.counts[i].executions;
  }
  return writes;
}

}  // namespace

ParkedBlocks::ParkedBlocks(const Grid& grid)
    : grid_(grid), resident_clusters_(resident_clusters(grid)), due_at_(min_parked_blocks) {}

ParkedBlocks::~ParkedBlocks() = default;

void ParkedBlocks::take_from(ChunkResult& chunk_result) {
  for (auto& cluster : chunk_result.parked) clusters_.push_back(std::move(cluster));
  chunk_result.parked.clear();
}

void ParkedBlocks::resume_if_due(Worker& worker, ChunkResult& chunk_result) {
  if (clusters_.size() >= resident_clusters_) return run_until_fewer_than(resident_clusters_, worker, chunk_result);
  if (clusters_.size() < due_at_) return;
  while (run_pass(worker, chunk_result) && !chunk_result.fault) {
  }
  due_at_ = std::max(min_parked_blocks, 2 * clusters_.size());
}

bool ParkedBlocks::run_pass(Worker& worker, ChunkResult& chunk_result) {
  for (auto& cluster : clusters_) {
    if (!chunk_result.fault && worker.resume(*cluster, chunk_result)) cluster.reset();
  }
  return std::erase(clusters_, nullptr) != 0;
}

// A deadlock is proved when the state of all blocks repeats with no write to memory in between.
void ParkedBlocks::run_until_fewer_than(std::size_t count, Worker& worker, ChunkResult& chunk_result,
                                        const std::function<bool(Spin)>& suspend) {
  std::vector<u64> states;
  u32 passes = 0, waiting_passes = 0, quiet_passes = 0;
  bool has_written = true;
  while (clusters_.size() >= count) {
    const u64 writes = global_writes(grid_, worker, chunk_result);
    worker.polled_host_memory = false;
    const bool finished = run_pass(worker, chunk_result);
    if (chunk_result.fault) return;
    const bool wrote = finished || global_writes(grid_, worker, chunk_result) != writes;
    has_written |= wrote;
    passes = finished ? 0 : passes + 1;
    waiting_passes = finished || (wrote && !worker.polled_host_memory) ? 0 : waiting_passes + 1;
    quiet_passes = wrote || worker.polled_host_memory ? 0 : quiet_passes + 1;
    if (worker.polled_host_memory) std::this_thread::yield();

    bool is_deadlocked = false;
    if (quiet_passes == 0 || states.size() == longest_cycle) states.clear();
    if (quiet_passes > quiet_passes_before_hashing) {
      const u64 state = fingerprint();
      is_deadlocked = std::ranges::count(states, state) != 0;
      states.push_back(state);
    }
    const bool is_spinning = waiting_passes > quiet_passes_before_hashing ||
                             (passes > busy_passes_before_suspending && !grid_.config.cooperative);
    if (suspend && is_spinning && suspend({std::exchange(has_written, false), is_deadlocked})) {
      quiet_passes = 0;
    } else if (is_deadlocked) {
      chunk_result.fault = deadlock_fault(*clusters_.front(), count > 1);
      return;
    }
  }
}

u64 ParkedBlocks::fingerprint() const {
  u64 hash = 0;
  for (const auto& cluster : clusters_) hash = mix(hash, cluster->fingerprint());
  return hash;
}

}  // namespace warpgauge::engine
