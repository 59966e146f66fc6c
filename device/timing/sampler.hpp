#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "protocol/plan.hpp"
#include "stats/stopping_rule.hpp"
#include "timing/monitor.hpp"
#include "timing/stopwatch.hpp"

namespace warpgauge::device {

/// Takes the samples of one measurement, and drops the disturbed ones. Its owner drives it:
/// `while (sampler.wants_more()) { sampler.start(); launch(); sampler.stop(); }`
class Sampler {
 public:
  /// Each sample is of `batch` launches. `launch_empty` queues as many empty kernels, in the way that the work will be.
  Sampler(Stopwatch& stopwatch, protocol::TimingPlan plan, unsigned batch, const std::function<void()>& launch_empty);

  [[nodiscard]] bool wants_more();
  void start();
  /// Returns whether the sample was kept.
  bool stop();

  [[nodiscard]] std::size_t kept() const { return samples_ns_.size(); }
  [[nodiscard]] protocol::Record result() const;

 private:
  bool keeps(const Conditions& before, const Conditions& after);

  Stopwatch& stopwatch_;
  protocol::TimingPlan plan_;
  unsigned batch_;
  stats::StoppingRule rule_;
  Monitor monitor_;
  Conditions conditions_;
  std::chrono::steady_clock::time_point began_;
  double heat_up_left_ns_ = 0;
  double tick_ns_ = 0;
  bool blocked_ = true;
  const char* stopped_by_ = "";
  std::vector<double> samples_ns_, tails_ns_, clocks_mhz_, empty_ns_, empty_tails_ns_;
  std::size_t throttled_ = 0, shared_ = 0, dropped_ = 0, power_capped_ = 0;
};

}  // namespace warpgauge::device
