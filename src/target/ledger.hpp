#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "model/bill.hpp"

namespace warpgauge::target {

/// The money of one command, which all its targets share.
class Ledger {
 public:
  explicit Ledger(std::optional<double> budget_dollars = std::nullopt) : budget_dollars_(budget_dollars) {}

  [[nodiscard]] std::optional<double> budget_dollars() const { return budget_dollars_; }

  void add(Bill bill) {
    const std::lock_guard lock(mutex_);
    bills_.push_back(std::move(bill));
  }

  [[nodiscard]] std::vector<Bill> bills() const {
    const std::lock_guard lock(mutex_);
    return bills_;
  }

 private:
  std::optional<double> budget_dollars_;
  mutable std::mutex mutex_;
  std::vector<Bill> bills_;
};

}  // namespace warpgauge::target
