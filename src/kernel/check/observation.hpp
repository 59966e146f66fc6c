#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpgauge::kernel {

/// The bytes of each buffer of a trial.
using Contents = std::vector<std::string>;

/// One checked launch.
struct Observation {
  std::uint64_t seed = 0;
  std::uint64_t shift = 0;
  Contents initial;
  Contents actual;
  Contents expected;  ///< Empty without a reference.
  /// The reference again, rounding up and rounding down; taken only to explain a mismatch in a long sum.
  Contents rounded_up, rounded_down;
};

}  // namespace warpgauge::kernel
