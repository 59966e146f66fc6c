#include "ops/runs/limit_flags.hpp"

#include <cmath>

#include "base/text.hpp"

namespace warpgauge::ops {
namespace {

double read_limit(const std::optional<Given>& given, const std::string& flag, double fallback) {
  if (!given) return fallback;
  std::string_view text = trim(given->text);
  const bool has_sign = text.ends_with('%');
  const std::optional<double> percent = parse_number(trim(text.substr(0, text.size() - (has_sign ? 1 : 0))));
  // Without its sign, 0.05 could mean either 5% or 0.05%, so it is refused.
  if (percent && std::isfinite(*percent) && *percent >= 0 && (has_sign || *percent == 0 || *percent > 1))
    return *percent / 100;
  throw input_error(flag + " cannot be \"" + given->text + "\"", "give a percentage with its sign, such as 5%");
}

}  // namespace

Parameters LimitFlags::parameters() {
  return {{"max-slowdown", &slowdown, "PERCENT",
           "Fail if a time, a rate or a logged metric is worse by more than this (default: 5%)"},
          {"max-growth", &growth, "PERCENT",
           "With no GPU, fail if the estimated time grew by more than this, and by more than the cost model's error "
           "(default: 5%)"}};
}

kernel::Limits LimitFlags::limits() const {
  const kernel::Limits usual;
  return {read_limit(slowdown, "--max-slowdown", usual.slowdown), read_limit(growth, "--max-growth", usual.growth)};
}

}  // namespace warpgauge::ops
