#pragma once

#include <bit>

#include "engine/lanes.hpp"

namespace warpgauge::engine {

/// 2^x to about ten digits, for x in the range of a float's exponents. It has no branch and no call, so it
/// vectorizes, and gives the same on every host.
constexpr double power_of_two(double x) {
  constexpr double limit = 200;
  constexpr double shifter = 0x1.8p52;  // Adding it leaves the nearest integer in the low bits.
  constexpr double ln2 = 0.6931471805599453;
  const double bounded = x > limit ? limit : x < -limit ? -limit : x;
  const double shifted = bounded + shifter;
  const double t = (bounded - (shifted - shifter)) * ln2;
  const double series =
      1 + t * (1 + t * (1.0 / 2 +
                        t * (1.0 / 6 + t * (1.0 / 24 + t * (1.0 / 120 +
                                                            t * (1.0 / 720 + t * (1.0 / 5040 + t * (1.0 / 40320))))))));
  return series * std::bit_cast<double>((std::bit_cast<u64>(shifted) + 1023) << 52);
}

}  // namespace warpgauge::engine
