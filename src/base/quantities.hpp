#pragma once

#include <string>

namespace warpgauge {

/// "5.79 µs"
std::string duration_text(double nanoseconds);
/// "2.17 GFLOP/s" for the unit "FLOP/s".
std::string amount_text(double amount, const std::string& unit);
/// "2.17 TB/s"
std::string rate_text(double bytes_per_s);

/// "1.5 MiB"
std::string size_text(double bytes);

}  // namespace warpgauge
