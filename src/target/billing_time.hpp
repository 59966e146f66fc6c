#pragma once

#include <chrono>
#include <ctime>

namespace warpgauge::target {

/// A rented machine bills while this computer is suspended, and the steady clock then stands still. This time goes on,
/// so it compares only with itself.
inline std::chrono::steady_clock::time_point billing_time() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::steady_clock::time_point(std::chrono::seconds(now.tv_sec) +
                                               std::chrono::nanoseconds(now.tv_nsec));
}

}  // namespace warpgauge::target
