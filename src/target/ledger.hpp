#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "model/bill.hpp"

namespace warpgauge::target {

/// Who pays, where that is not whoever gave the command.
struct Sponsor {
  /// At most what is wanted. It throws where there is nothing to give.
  std::function<double(std::optional<double> wanted_dollars)> grant;
  std::function<void(double left_dollars)> take_back;
};

/// From now on, every ledger of this process has only what the sponsor grants.
void set_sponsor(Sponsor sponsor);

/// The money of one command, which all its targets share. Each machine has a meter, by name.
class Ledger {
 public:
  using Time = std::chrono::duration<double>;

  explicit Ledger(std::optional<double> budget_dollars = std::nullopt) : budget_dollars_(budget_dollars) {}
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  /// It is first asked for when something is to be rented, and only then is the sponsor asked.
  [[nodiscard]] std::optional<double> budget_dollars();

  /// Refuses where the budget would not last for `time` with this meter running too.
  bool start_meter(const std::string& name, double dollars_per_hour, Time time);
  void reprice_meter(const std::string& name, double dollars_per_hour);
  void stop_meter(const std::string& name);
  /// For a machine that never came to be.
  void drop_meter(const std::string& name);
  /// Whether all meters can run for so much longer within the budget.
  [[nodiscard]] bool lasts_for(Time time) const;

  void add(Bill bill);
  [[nodiscard]] std::vector<Bill> bills() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Meter {
    double dollars_per_hour = 0;
    Clock::time_point start;
    std::optional<Clock::time_point> stop;
  };

  [[nodiscard]] double cost_after(Time time) const;

  std::optional<double> budget_dollars_;
  bool is_sponsored_ = false;
  mutable std::recursive_mutex mutex_;
  std::map<std::string, Meter> meters_;
  std::vector<Bill> bills_;
};

}  // namespace warpgauge::target
