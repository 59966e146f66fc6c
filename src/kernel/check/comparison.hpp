#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernel/check/observation.hpp"
#include "kernel/check/tolerance.hpp"
#include "kernel/check/values.hpp"
#include "model/finding.hpp"

namespace warpgauge::kernel {

/// Computes statistics of a buffer's finite expected values over all launches. Returns one profile per field.
std::vector<OutputProfile> profile_fields(const protocol::Element& element, const std::vector<Observation>& launches,
                                          std::size_t buffer);

struct Comparison {
  std::vector<Tolerance> tolerances;  ///< One for each field.
  /// Returns a second acceptable value for an index: the reference's result with different rounding.
  std::function<double(std::size_t)> alternative;
  /// These select the indexes to skip, and the indexes that count as wrong regardless of their value.
  std::function<bool(std::size_t)> ignored, forbidden;
  std::function<void(std::size_t)> on_wrong;  ///< If set, it receives the index of each wrong value.
  bool stops_at_first = false;                ///< Set if it only matters whether any value is wrong.
};

/// Returns null if all values match. NaNs and infinities must be at the same positions. Counts and indexes refer to
/// scalar values, not to elements, so a float4 counts as four.
std::optional<Mismatch> compare(const Values& actual, const Values& expected, const Comparison& comparison);

}  // namespace warpgauge::kernel
