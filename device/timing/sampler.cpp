#include "timing/sampler.hpp"

#include <algorithm>
#include <numeric>
#include <random>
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
                 const std::function<void()>& launch_empty, std::size_t contenders)
    : stopwatch_(stopwatch),
      plan_(std::move(plan)),
      batch_(batch),
      rule_(plan_.runs, plan_.budget_s),
      monitor_(device_uuid(current_device())),
      heat_up_left_ns_(plan_.mode == "sustained" ? heat_up_ns : 0),
      samples_ns_(contenders),
      circumstances_(contenders),
      order_(contenders) {
  std::iota(order_.begin(), order_.end(), 0);
  std::shuffle(order_.begin(), order_.end(), std::random_device());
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
  if (heat_up_left_ns_ > 0 || position_ != 0) return true;
  const double elapsed_s = std::chrono::duration<double>(Clock::now() - began_).count();
  auto verdict = rule_.verdict_on_rounds(samples_ns_, tick_ns_, elapsed_s);
  if (!verdict && (dropped_ >= most_dropped + plan_.runs || (dropped_ > kept_rounds_ && elapsed_s > plan_.budget_s))) {
    verdict = "disturbed";
  }
  stopped_by_ = verdict.value_or("");
  return !verdict;
}

void Sampler::start() {
  if (plan_.mode == "cold") stopwatch_.flush_cache();
  stopwatch_.start(blocked_);
}

bool Sampler::stop() {
  const Stopwatch::Reading reading = stopwatch_.stop();
  last_ = turn();
  const bool is_kept = add(reading, std::exchange(conditions_, monitor_.read()));
  this_round_.lost = !is_kept;
  if (++position_ == order_.size()) end_round();
  return is_kept;
}

bool Sampler::add(const Stopwatch::Reading& reading, const Conditions& before) {
  if (reading.stalled) {
    // The work waits for the GPU, so it cannot be queued ahead. Samples taken both ways must not be mixed.
    blocked_ = false;
    keep_rounds(0);
    return false;
  }
  if (heat_up_left_ns_ > 0) {
    heat_up_left_ns_ -= reading.elapsed_ns;
    began_ = Clock::now();
    return false;
  }
  this_round_.throttled |= before.throttled == true || conditions_.throttled == true;
  this_round_.shared |= before.shared == true || conditions_.shared == true;
  if (this_round_.lost || (!plan_.keep_disturbed && (this_round_.throttled || this_round_.shared))) return false;
  samples_ns_[last_].push_back(reading.elapsed_ns / batch_);
  circumstances_[last_].push_back({reading.tail_ns, conditions_});
  return true;
}

void Sampler::keep_rounds(std::size_t count) {
  kept_rounds_ = count;
  for (auto& series : samples_ns_) series.resize(count);
  for (auto& series : circumstances_) series.resize(count);
}

void Sampler::end_round() {
  const auto [throttled, shared, lost] = std::exchange(this_round_, {});
  throttled_ += throttled ? 1 : 0;
  shared_ += shared ? 1 : 0;
  dropped_ += lost && (throttled || shared) && !plan_.keep_disturbed ? 1 : 0;
  keep_rounds(kept_rounds_ + (lost ? 0 : 1));
  position_ = 0;
  ++round_;
  std::shuffle(order_.begin(), order_.end(), std::random_device());
}

protocol::Record Sampler::result(std::size_t contender) const {
  std::vector<double> tails_ns, clocks_mhz;
  double power_capped = 0;
  for (const auto& [tail_ns, conditions] : circumstances_.at(contender)) {
    tails_ns.push_back(tail_ns);
    if (conditions.sm_clock_mhz) clocks_mhz.push_back(*conditions.sm_clock_mhz);
    if (conditions.power_capped == true) ++power_capped;
  }
  protocol::Record record("timing");
  record.set("mode", plan_.mode)
      .set("stopped_by", stopped_by_)
      .set_number("batch", batch_)
      .set_number("blocked", blocked_)
      .set_number("tick_ns", tick_ns_)
      .set_number("dropped", dropped_)
      .set_numbers("samples_ns", samples_ns_[contender])
      .set_numbers("tails_ns", tails_ns)
      .set_numbers("empty_ns", empty_ns_)
      .set_numbers("empty_tails_ns", empty_tails_ns_)
      .set_numbers("clocks_mhz", clocks_mhz);
  if (conditions_.throttled) record.set_number("throttled", throttled_).set_number("power_capped", power_capped);
  if (conditions_.shared) record.set_number("shared", shared_);
  return record;
}

}  // namespace warpgauge::device
