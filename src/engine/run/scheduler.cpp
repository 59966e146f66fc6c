#include "engine/run/scheduler.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "engine/run/cluster.hpp"
#include "engine/run/counters.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

constexpr std::size_t total_backlog_bytes = std::size_t{24} << 20;
constexpr std::size_t max_finished_bytes = std::size_t{16} << 20;
// A seed reorders blocks only within windows of this size, because single-pass scans rely on earlier blocks having
// started.
constexpr u64 reorder_window = 8;
constexpr int spins_before_sleep = 200;

// The chunk size must not depend on the number of workers, because parked blocks are resumed between chunks and the
// result would then vary.
u64 clusters_per_chunk(const Grid& grid) {
  constexpr u64 wanted_chunks = 256;
  constexpr u64 max_warps = 2048;
  // A cluster can cancel only those of its own chunk. With three, it uses both stages of a double buffer again. As on a
  // GPU, no more clusters start than there are SMs for, since CUTLASS keeps a workspace for each SM.
  if (grid.program.cancels_clusters) {
    const u64 first_wave = std::max(grid.options.gpu.multiprocessors / grid.blocks_per_cluster, 1U);
    return std::max<u64>(3, (grid.cluster_count() + first_wave - 1) / first_wave);
  }
  // A worker keeps the turn until the end of its chunk, so larger chunks would serialize such a kernel.
  if (grid.program.has_ordered_ops) return 1;
  return std::clamp<u64>(grid.cluster_count() / wanted_chunks, 1,
                         max_warps / (grid.warps_per_block * grid.blocks_per_cluster));
}

}  // namespace

Scheduler::Scheduler(const Grid& grid, unsigned workers, HangDetector& hang_detector, std::optional<GridPart> part)
    : grid_(grid),
      hang_detector_(hang_detector),
      part_(part),
      cluster_count_(part ? part->count : grid.cluster_count()),
      chunk_clusters_(part ? 1 : clusters_per_chunk(grid)),
      chunk_count_((cluster_count_ + chunk_clusters_ - 1) / chunk_clusters_),
      backlog_limit_(total_backlog_bytes / workers),
      parked_(grid) {
  total_.counts.resize(grid.program.sites.size());
}

Scheduler::~Scheduler() = default;

std::optional<u64> Scheduler::claim() {
  const u64 chunk = next_chunk_.fetch_add(1, std::memory_order_relaxed);
  if (chunk >= chunk_count_ || ended_.load(std::memory_order_relaxed)) return std::nullopt;
  return chunk;
}

std::pair<u64, u64> Scheduler::positions_of(u64 chunk) const {
  // With cancellation, the chunks take the grid's clusters in turn, so that each starts with one of the first wave.
  if (grid_.program.cancels_clusters)
    return {chunk * chunk_clusters_,
            chunk * chunk_clusters_ + (cluster_count_ - chunk + chunk_count_ - 1) / chunk_count_};
  return {chunk * chunk_clusters_, std::min((chunk + 1) * chunk_clusters_, cluster_count_)};
}

u64 Scheduler::cluster_at(u64 position) const {
  if (part_) return part_->first + position;
  if (grid_.program.cancels_clusters) return position % chunk_clusters_ * chunk_count_ + position / chunk_clusters_;
  if (grid_.options.seed == 0) return position;
  const u64 first = position / reorder_window * reorder_window;
  const u64 size = std::min(reorder_window, cluster_count_ - first);
  const u64 random = mix(mix(grid_.options.seed, first), 1);
  const u64 rotated = (position - first + (random >> 1)) % size;
  return first + ((random & 1) != 0 ? size - 1 - rotated : rotated);
}

void Scheduler::wait_for_turn(u64 chunk) {
  for (int spin = 0; spin < spins_before_sleep && !is_turn_of(chunk); ++spin) std::this_thread::yield();
  if (is_turn_of(chunk)) return;
  std::unique_lock lock(mutex_);
  turn_changed_.wait(lock, [&] { return is_turn_of(chunk) || ended_; });
  throw_if_ended();
}

void Scheduler::flush(ChunkResult& chunk_result) {
  Lanes<u64> unused{};
  for (const AtomicBatch& batch : chunk_result.deferred_atomics) batch.apply(batch, unused);
  chunk_result.deferred_atomics.clear();
  for (const auto& [check, log] : chunk_result.logs) log->commit(grid_);
}

void Scheduler::finish(Worker& worker, u64 chunk, std::unique_ptr<ChunkResult>& chunk_result) {
  if (chunk_result->fault) next_chunk_.store(chunk_count_, std::memory_order_relaxed);
  std::unique_lock lock(mutex_);
  if (!is_turn_of(chunk) && finished_bytes_ + chunk_result->bytes() <= max_finished_bytes &&
      chunk_result->parked.empty()) {
    finished_bytes_ += chunk_result->bytes();
    finished_.emplace(chunk, std::move(chunk_result));
    return;
  }
  lock.unlock();
  wait_for_turn(chunk);
  for (;;) {
    commit(worker, chunk, *chunk_result);
    lock.lock();
    if (total_.fault) {
      ended_ = true;
      break;
    }
    auto next = finished_.extract(++chunk);
    turn_.store(chunk, std::memory_order_release);
    if (next.empty()) break;
    finished_bytes_ -= next.mapped()->bytes();
    spare_results_.push_back(std::exchange(chunk_result, std::move(next.mapped())));
    lock.unlock();
  }
  lock.unlock();
  turn_changed_.notify_all();
}

std::unique_ptr<ChunkResult> Scheduler::fresh_chunk_result() {
  const std::lock_guard lock(mutex_);
  if (spare_results_.empty()) {
    auto chunk_result = std::make_unique<ChunkResult>();
    chunk_result->counts.resize(grid_.program.sites.size());
    return chunk_result;
  }
  auto chunk_result = std::move(spare_results_.back());
  spare_results_.pop_back();
  return chunk_result;
}

void Scheduler::commit(Worker& worker, u64 chunk, ChunkResult& chunk_result) {
  flush(chunk_result);
  parked_.take_from(chunk_result);
  if (!chunk_result.fault && chunk + 1 != chunk_count_) parked_.resume_if_due(worker, chunk_result);
  flush(chunk_result);
  add_to_total(chunk_result);
}

void Scheduler::finish_parked_blocks(Worker& worker, const std::function<bool(Spin)>& suspend) {
  const std::unique_ptr<ChunkResult> chunk_result = fresh_chunk_result();
  parked_.run_until_fewer_than(1, worker, *chunk_result, suspend);
  flush(*chunk_result);
  add_to_total(*chunk_result);
}

void Scheduler::add_to_total(ChunkResult& chunk_result) {
  for (std::size_t i = 0; i < chunk_result.counts.size(); ++i) {
    const SiteCounts counts = std::exchange(chunk_result.counts[i], {});
    total_.counts[i].executions += counts.executions;
    total_.counts[i].amount += counts.amount;
    total_.counts[i].cost += counts.cost;
  }
  total_.findings.absorb(chunk_result.findings);
  if (!output_is_full()) total_.output += chunk_result.output;
  if (total_.output.size() > grid_.options.printf_limit_bytes) output_is_full_ = true;
  chunk_result.output.clear();
  total_.error_output += std::exchange(chunk_result.error_output, {});
  total_.fault = std::exchange(chunk_result.fault, std::nullopt);
}

void Scheduler::end_out_of_memory() {
  const std::lock_guard lock(mutex_);
  is_out_of_memory_ = true;
  ended_ = true;
  turn_changed_.notify_all();
}

void Scheduler::throw_if_ended() const {
  if (ended_.load(std::memory_order_relaxed)) throw Abandoned{};
}

void Scheduler::throw_if_over_budget(const ChunkResult& chunk_result) const {
  if (part_ && engine_work(grid_.program, chunk_result.counts) > part_->work_limit)
    throw Fault{LaunchStatus::timeout, out_of_time_finding("a single block runs for too long")};
}

bool Scheduler::past_deadline() const {
  if (grid_.config.ignores_deadline) return false;
  return grid_.options.deadline && std::chrono::steady_clock::now() >= *grid_.options.deadline;
}

ChunkResult& Scheduler::total() {
  if (is_out_of_memory_) {
    total_.fault = Fault{LaunchStatus::unsupported,
                         {.kind = FindingKind::unsupported,
                          .message = WARPGAUGE_ENGINE_OUT_OF_MEMORY,
                          .hint = "use a smaller size, or --checks bounds",
                          .kernel = grid_.kernel.name}};
  }
  return total_;
}

}  // namespace warpgauge::engine
