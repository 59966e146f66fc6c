#include "target/ledger.hpp"

namespace warpgauge::target {

bool Ledger::start_meter(const std::string& name, double dollars_per_hour, Time time) {
  const std::lock_guard lock(mutex_);
  meters_[name] = {dollars_per_hour, Clock::now()};
  if (lasts_for(time)) return true;
  meters_.erase(name);
  return false;
}

void Ledger::reprice_meter(const std::string& name, double dollars_per_hour) {
  const std::lock_guard lock(mutex_);
  meters_.at(name).dollars_per_hour = dollars_per_hour;
}

void Ledger::stop_meter(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (meters_.contains(name)) meters_.at(name).stop = Clock::now();
}

void Ledger::drop_meter(const std::string& name) {
  const std::lock_guard lock(mutex_);
  meters_.erase(name);
}

bool Ledger::lasts_for(Time time) const {
  const std::lock_guard lock(mutex_);
  double dollars = 0;
  for (const auto& [name, meter] : meters_) {
    const Time billed = meter.stop ? Time(*meter.stop - meter.start) : Time(Clock::now() - meter.start) + time;
    dollars += meter.dollars_per_hour * billed.count() / 3600;
  }
  return !budget_dollars_ || dollars <= *budget_dollars_;
}

void Ledger::add(Bill bill) {
  const std::lock_guard lock(mutex_);
  bills_.push_back(std::move(bill));
}

std::vector<Bill> Ledger::bills() const {
  const std::lock_guard lock(mutex_);
  return bills_;
}

}  // namespace warpgauge::target
