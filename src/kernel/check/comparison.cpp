#include "kernel/check/comparison.hpp"

#include <algorithm>
#include <cmath>

namespace warpgauge::kernel {
namespace {

/// If the rounding mode changes a reference's result by more than this, the cause is a different branch and not
/// accumulated rounding error.
constexpr double widest_reference_error = 0.02;

/// How far `actual` is from what would be right; 0 for NaNs or infinities that match.
double error_of(double actual, double expected, double alternative) {
  if (std::isnan(actual) || std::isnan(expected)) return std::isnan(actual) == std::isnan(expected) ? 0 : INFINITY;
  if (std::isinf(actual) || std::isinf(expected)) return actual == expected ? 0 : INFINITY;
  if (!(std::abs(alternative - expected) <= widest_reference_error * std::abs(expected))) alternative = expected;
  return std::abs(actual - std::clamp(actual, std::min(expected, alternative), std::max(expected, alternative)));
}

}  // namespace

std::vector<OutputProfile> profile_fields(const protocol::Element& element, const std::vector<Observation>& launches,
                                          std::size_t buffer) {
  struct Sums {
    long double count = 0, values = 0, squares = 0;
  };
  std::vector<Sums> sums(element.fields.size());
  for (const Observation& launch : launches) {
    const Values expected(element, launch.expected[buffer]);
    for (std::size_t i = 0, size = expected.size(); i < size; ++i) {
      const long double value = expected[i];
      // A mask's "minus infinity", such as -FLT_MAX or -1e30, says nothing of the other values' scale.
      if (!(std::abs(value) < 1e29L)) continue;
      Sums& field = sums[expected.field(i)];
      field = {field.count + 1, field.values + value, field.squares + value * value};
    }
  }
  std::vector<OutputProfile> profiles;
  for (const Sums& field : sums) {
    const long double count = std::max(field.count, 1.0L), mean = field.values / count;
    profiles.push_back({static_cast<double>(std::sqrt(field.squares / count)),
                        static_cast<double>(std::sqrt(std::max(field.squares / count - mean * mean, 0.0L)))});
  }
  return profiles;
}

std::optional<Mismatch> compare(const Values& actual, const Values& expected, const Comparison& comparison) {
  Mismatch result{.of = expected.size()};
  double worst_excess = -1;
  for (std::size_t i = 0, size = expected.size(); i < size; ++i) {
    if (comparison.stops_at_first && result.elements != 0) break;
    if (actual.has_bits_of(expected, i) || (comparison.ignored && comparison.ignored(i))) continue;
    const Tolerance& tolerance = comparison.tolerances[expected.field(i)];
    const double got = actual[i], wanted = expected[i];
    const double allowed = std::isfinite(wanted) ? tolerance.atol + tolerance.rtol * std::abs(wanted) : 0;
    double error = error_of(got, wanted, comparison.alternative ? comparison.alternative(i) : wanted);
    // 64-bit integers that differ may be the same double.
    if (!is_float(expected.type(i))) error = std::max(error, 1.0);
    if (comparison.forbidden && comparison.forbidden(i)) error = INFINITY;
    if (error <= allowed) continue;
    ++result.elements;
    if (comparison.on_wrong) comparison.on_wrong(i);
    if (error - allowed <= worst_excess) continue;
    worst_excess = error - allowed;
    result = {result.elements, result.of, i, got, wanted, allowed};
  }
  return result.elements == 0 ? std::nullopt : std::optional(result);
}

}  // namespace warpgauge::kernel
