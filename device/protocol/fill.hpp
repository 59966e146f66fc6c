#pragma once

#include <cstdint>
#include <string>

#include "protocol/plan.hpp"

namespace warpgauge::protocol {

/// What a buffer holds before a launch. The runner and the judge each derive it, so inputs never travel.
/// Poison is a NaN in floats, and differs between even and odd seeds, so that no true output equals both.
std::string initial_content(const BufferPlan& buffer, std::uint64_t seed, std::uint64_t shift = 0);

/// How far a random buffer is rotated, in bytes, for a timed launch's `shift`. Rotating on the device is a cheap way
/// to give every timed launch inputs that it has not seen.
std::uint64_t rotation_bytes(const BufferPlan& buffer, std::uint64_t shift);

}  // namespace warpgauge::protocol
