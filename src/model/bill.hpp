#pragma once

#include <optional>
#include <string>

namespace warpgauge {

/// What one rented machine cost.
struct Bill {
  std::string target;
  std::string provider;
  std::string instance_id;
  std::optional<double> dollars_per_hour;
  double seconds = 0;         ///< From the create call until the machine was seen gone.
  std::string still_running;  ///< Why its end could not be confirmed; empty where it was.

  [[nodiscard]] std::optional<double> dollars() const {
    return dollars_per_hour ? std::optional(*dollars_per_hour * seconds / 3600) : std::nullopt;
  }
};

}  // namespace warpgauge
