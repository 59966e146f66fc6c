#include "base/quantities.hpp"

#include <fmt/format.h>

#include <vector>

namespace warpgauge {
namespace {

std::string scaled(double value, const std::vector<const char*>& units, double step = 1000) {
  std::size_t unit = 0;
  for (; value >= step - 0.05 && unit + 1 < units.size(); ++unit) value /= step;
  return fmt::format("{:.4g} {}", value, units[unit]);
}

}  // namespace

std::string duration_text(double nanoseconds) { return scaled(nanoseconds, {"ns", "µs", "ms", "s"}); }

std::string amount_text(double amount, const std::string& unit) {
  return scaled(amount, {"", "k", "M", "G", "T", "P"}) + unit;
}

std::string size_text(double bytes) { return scaled(bytes, {"B", "KiB", "MiB", "GiB", "TiB"}, 1024); }

std::string rate_text(double bytes_per_s) { return amount_text(bytes_per_s, "B/s"); }

}  // namespace warpgauge
