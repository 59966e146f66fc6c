#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernel/check/observation.hpp"
#include "kernel/check/tolerance.hpp"
#include "kernel/check/values.hpp"
#include "model/finding.hpp"

namespace warpgauge::kernel {

/// Over the finite expected values of a buffer in all launches, one for each field.
std::vector<OutputProfile> profile_fields(const protocol::Element& element, const std::vector<Observation>& launches,
                                          std::size_t buffer);

struct Comparison {
  std::vector<Tolerance> tolerances;  ///< One for each field.
  /// Another value that the reference's own rounding could as well have given.
  std::function<double(std::size_t)> alternative;
  /// Values to pass over, and values that are wrong whatever they hold.
  std::function<bool(std::size_t)> ignored, forbidden;
};

/// Null where all values are right. NaN and infinity must match in place. Counts and indexes are of values.
std::optional<Mismatch> compare(const Values& actual, const Values& expected, const Comparison& comparison);

}  // namespace warpgauge::kernel
