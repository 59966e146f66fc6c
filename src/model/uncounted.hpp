#pragma once

#include <cstdint>

namespace warpgauge {

/// What a counter holds when it is read from a run that was stored before the engine counted it. Results show null.
inline constexpr std::uint64_t uncounted = ~std::uint64_t{0};

}  // namespace warpgauge
