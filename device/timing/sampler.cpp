#include "timing/sampler.hpp"

#include <algorithm>
#include <utility>

#include "stats/summary.hpp"

namespace warpgauge::device {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int empty_samples = 30;
constexpr std::size_t most_dropped = 500;
/// The finest step of any GPU's event clock.
constexpr double finest_tick_ns = 32;
/// Clocks settle under the power cap in about a second.
constexpr double heat_up_ns = 2e9;

}  // namespace

Sampler::Sampler(Stopwatch& stopwatch, protocol::TimingPlan plan, unsigned batch,
                 const std::function<void()>& launch_empty)
    : stopwatch_(stopwatch),
      plan_(std::move(plan)),
      batch_(batch),
      rule_(plan_.runs, plan_.budget_s),
      monitor_(device_uuid(current_device())),
      heat_up_left_ns_(plan_.mode == "sustained" ? heat_up_ns : 0) {
  launch_empty();
  std::vector<double> whole_ns;
  for (int i = 0; i < empty_samples; ++i) {
    start();
    launch_empty();
    const Stopwatch::Reading reading = stopwatch_.stop();
    if (reading.stalled) {  // Every launch is synchronous here, as under a debugger.
      blocked_ = false;
      continue;
    }
    whole_ns.push_back(reading.elapsed_ns);
    empty_ns_.push_back(reading.elapsed_ns / batch_);
    empty_tails_ns_.push_back(reading.tail_ns);
  }
  tick_ns_ = std::clamp(stats::smallest_step(whole_ns, finest_tick_ns), finest_tick_ns, 1024.0) / batch_;
  conditions_ = monitor_.read();
  began_ = Clock::now();
}

bool Sampler::wants_more() {
  if (heat_up_left_ns_ > 0) return true;
  const double elapsed_s = std::chrono::duration<double>(Clock::now() - began_).count();
  auto verdict = rule_.verdict(samples_ns_, tick_ns_, elapsed_s);
  if (!verdict && (dropped_ >= most_dropped + plan_.runs || (dropped_ > kept() && elapsed_s > plan_.budget_s))) {
    verdict = "disturbed";
  }
  stopped_by_ = verdict.value_or("");
  return !verdict;
}

void Sampler::start() {
  if (plan_.mode == "cold") stopwatch_.flush_cache();
  stopwatch_.start(blocked_);
}

bool Sampler::keeps(const Conditions& before, const Conditions& after) {
  const bool throttled = before.throttled == true || after.throttled == true;
  const bool shared = before.shared == true || after.shared == true;
  throttled_ += throttled ? 1 : 0;
  shared_ += shared ? 1 : 0;
  if (plan_.keep_disturbed || (!throttled && !shared)) return true;
  ++dropped_;
  return false;
}

bool Sampler::stop() {
  const Stopwatch::Reading reading = stopwatch_.stop();
  const Conditions before = std::exchange(conditions_, monitor_.read());
  if (reading.stalled) {
    // The work waits for the GPU, so it cannot be queued ahead. Samples taken both ways must not be mixed.
    blocked_ = false;
    for (auto* series : {&samples_ns_, &tails_ns_, &clocks_mhz_}) series->clear();
    power_capped_ = 0;
    return false;
  }
  if (heat_up_left_ns_ > 0) {
    heat_up_left_ns_ -= reading.elapsed_ns;
    began_ = Clock::now();
    return false;
  }
  if (!keeps(before, conditions_)) return false;
  samples_ns_.push_back(reading.elapsed_ns / batch_);
  tails_ns_.push_back(reading.tail_ns);
  if (conditions_.sm_clock_mhz) clocks_mhz_.push_back(*conditions_.sm_clock_mhz);
  if (conditions_.power_capped == true) ++power_capped_;
  return true;
}

protocol::Record Sampler::result() const {
  protocol::Record record("timing");
  record.set("mode", plan_.mode)
      .set("stopped_by", stopped_by_)
      .set_number("batch", batch_)
      .set_number("blocked", blocked_)
      .set_number("tick_ns", tick_ns_)
      .set_number("dropped", dropped_)
      .set_numbers("samples_ns", samples_ns_)
      .set_numbers("tails_ns", tails_ns_)
      .set_numbers("empty_ns", empty_ns_)
      .set_numbers("empty_tails_ns", empty_tails_ns_)
      .set_numbers("clocks_mhz", clocks_mhz_);
  if (conditions_.throttled) record.set_number("throttled", throttled_).set_number("power_capped", power_capped_);
  if (conditions_.shared) record.set_number("shared", shared_);
  return record;
}

}  // namespace warpgauge::device
