#include "engine/run/hang_detector.hpp"

#include <ctime>

namespace warpgauge::engine {

void HangDetector::note_launch() { last_event_ = Clock::now(); }

void HangDetector::note_finished_block() {
  // Small blocks finish so often that a write for each would make the workers contend for this cache line. Even reading
  // the exact time would show, so the test uses the coarse form of the same clock, which lags by a few milliseconds.
  timespec coarse{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
  const Clock::time_point roughly_now(std::chrono::seconds(coarse.tv_sec) + std::chrono::nanoseconds(coarse.tv_nsec));
  const Clock::time_point last = last_event_.load(std::memory_order_relaxed);
  if (roughly_now - last < std::chrono::milliseconds(1)) return;
  const Clock::time_point now = Clock::now();
  const Clock::duration wait = now - last;
  last_event_.store(now, std::memory_order_relaxed);
  Clock::duration longest = longest_wait_.load();
  while (wait > longest && !longest_wait_.compare_exchange_weak(longest, wait)) {
  }
}

bool HangDetector::has_stalled(const Options& options) const {
  const Clock::duration wait = Clock::now() - last_event_.load();
  return options.deadline && wait >= (*options.deadline - options.start) / 3 && wait > 4 * longest_wait_.load();
}

}  // namespace warpgauge::engine
