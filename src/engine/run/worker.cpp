#include "engine/run/worker.hpp"

#include <algorithm>
#include <cfenv>

#include "engine/findings/hang_faults.hpp"
#include "engine/run/cluster.hpp"
#include "engine/run/scheduler.hpp"

namespace warpgauge::engine {
namespace {

// The host program may have changed the rounding mode, or turned subnormals off.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

// Catches a Fault and stores it in the chunk's result.
template <class Run>
void catch_fault(ChunkResult& chunk_result, const Run& run) {
  try {
    run();
  } catch (Fault& fault) {
    chunk_result.fault = std::move(fault);
  }
}

}  // namespace

std::vector<AccessPattern>* PatternCaches::take(std::size_t sites) {
  std::vector<AccessPattern>& cache = caches_.at(taken_++);
  cache.assign(std::min<std::size_t>(sites + 1, pattern_cache_size), {});
  return &cache;
}

Worker::Worker(const Grid& grid, Scheduler& scheduler, PatternCaches& caches)
    : grid_(grid), scheduler_(scheduler), caches_(caches) {}

Worker::~Worker() = default;

void Worker::work() {
  const DefaultFloatEnvironment environment;
  std::unique_ptr<ChunkResult> chunk_result;
  while (const auto chunk = scheduler_.claim()) {
    chunk_ = *chunk;
    has_turn_ = false;
    deferred_ranges_.clear();
    try {
      if (patterns_ == nullptr) patterns_ = caches_.take(grid_.program.sites.size());
      if (!chunk_result) chunk_result = scheduler_.fresh_chunk_result();
      chunk_result_ = chunk_result.get();
      catch_fault(*chunk_result, [&] { run_chunk(); });
      scheduler_.finish(*this, chunk_, chunk_result);
    } catch (const Scheduler::Abandoned&) {
      return;
    } catch (const std::bad_alloc&) {
      // The chunk's result or a check's state may be half written, so nothing more is committed.
      return scheduler_.end_out_of_memory();
    }
  }
}

void Worker::finish_parked_blocks(const std::function<bool(Spin)>& suspend) try {
  if (!scheduler_.has_parked_blocks()) return;
  const DefaultFloatEnvironment environment;
  if (patterns_ == nullptr) patterns_ = caches_.take(grid_.program.sites.size());
  scheduler_.finish_parked_blocks(*this, [&](Spin spin) {
    const bool has_changed = suspend(spin);
    // The allocations that the patterns point to may have been freed.
    for (AccessPattern& pattern : *patterns_) pattern.forget_region();
    return has_changed;
  });
} catch (const std::bad_alloc&) {
  scheduler_.end_out_of_memory();
}

void Worker::run_chunk() {
  unstarted_ = scheduler_.positions_of(chunk_);
  while (const std::optional<u64> number = take_next_cluster()) {
    if (!cluster_) cluster_ = std::make_unique<Cluster>(grid_);
    cluster_->start(*number);
    const auto& deadline = grid_.options.deadline;
    if (deadline && scheduler_.hang_detector().has_reached(*deadline) && scheduler_.past_deadline()) {
      throw timeout_fault(*cluster_->blocks.front(), {grid_.program.functions.front().ops.data(), 0});
    }
    try {
      if (!run_to_end(*cluster_)) chunk_result_->parked.push_back(std::move(cluster_));
    } catch (const Fault&) {
      cluster_->abandon();
      cluster_.reset();
      throw;
    }
  }
}

std::optional<u64> Worker::take_next_cluster() {
  if (unstarted_.first == unstarted_.second) return std::nullopt;
  return scheduler_.cluster_at(unstarted_.first++);
}

bool Worker::run_to_end(Cluster& cluster) {
  if (cluster.run(*this) == Cluster::Result::parked) return false;
  scheduler_.hang_detector().note_finished_block();
  return true;
}

bool Worker::resume(Cluster& cluster, ChunkResult& chunk_result) {
  chunk_result_ = &chunk_result;
  has_turn_ = true;
  unstarted_ = {};
  deferred_ranges_.clear();
  bool finished = false;
  catch_fault(chunk_result, [&] { finished = run_to_end(cluster); });
  return finished;
}

void Worker::wait_for_turn() {
  if (has_turn_) return;
  scheduler_.wait_for_turn(chunk_);
  has_turn_ = true;
  scheduler_.flush(*chunk_result_);
  deferred_ranges_.clear();
}

AtomicBatch& Worker::defer_atomic(const Region& region, Address low, Address high) {
  const auto range = std::find_if(deferred_ranges_.begin(), deferred_ranges_.end(),
                                  [&](const DeferredRange& known) { return known.region == &region; });
  if (range == deferred_ranges_.end()) {
    deferred_ranges_.push_back({&region, low, high});
  } else {
    *range = {&region, std::min(range->low, low), std::max(range->high, high)};
  }
  return chunk_result_->deferred_atomics.emplace_back();
}

void Worker::apply_overlapping_atomics(Address low, Address high) {
  const auto overlaps = [&](const DeferredRange& range) { return low < range.high && range.low < high; };
  if (std::any_of(deferred_ranges_.begin(), deferred_ranges_.end(), overlaps)) wait_for_turn();
}

void Worker::limit_backlog() {
  // A worker that holds the turn can commit at no cost, so it does so before the logs outgrow the CPU's cache.
  constexpr std::size_t cache_bytes = 256 * 1024;
  const std::size_t backlog = chunk_result_->backlog_bytes();
  if (backlog < cache_bytes) return;
  if (has_turn_) {
    scheduler_.flush(*chunk_result_);
  } else if (backlog > scheduler_.backlog_limit() || scheduler_.is_turn_of(chunk_)) {
    wait_for_turn();
  }
}

void Worker::check_stop(const Warp& warp, const Op& op) {
  scheduler_.throw_if_ended();
  scheduler_.throw_if_over_budget(*chunk_result_);
  if (scheduler_.past_deadline())
    throw timeout_fault(warp.block, {&warp.user_op(op), warp.thread(first_lane(warp.active))});
}

bool Worker::output_is_full() const {
  return scheduler_.output_is_full() || chunk_result_->output.size() > grid_.options.printf_limit_bytes;
}

}  // namespace warpgauge::engine
