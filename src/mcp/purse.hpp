#pragma once

#include <mutex>
#include <optional>

#include "base/json.hpp"

namespace warpgauge::mcp {

/// The money for renting, which all calls of the server's life share. A call takes its part before it rents and returns
/// what it did not spend, so one that is killed counts as having spent all of it.
class Purse {
 public:
  explicit Purse(std::optional<double> budget_dollars) : left_dollars_(budget_dollars) {}

  /// To a worker's request or notice. `held_dollars` is what that worker has.
  Json answer(const Json& request, double& held_dollars);

 private:
  std::mutex mutex_;
  std::optional<double> left_dollars_;
};

}  // namespace warpgauge::mcp
