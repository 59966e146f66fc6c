#pragma once

#include <optional>
#include <vector>

#include "base/parameters.hpp"
#include "base/process/process.hpp"
#include "protocol/plan.hpp"

namespace warpgauge::kernel {

/// How to test a kernel or a program. A setting that is null is inferred or has a default.
struct Settings {
  std::optional<Given> type;
  std::vector<Given> kernels;
  std::vector<Given> arguments;
  std::vector<Given> assumptions;
  std::optional<Given> grid, block, shared;
  std::optional<Given> reference;
  std::optional<double> rtol, atol;
  std::optional<std::int64_t> seed;
  std::vector<Given> nvcc_flags;
  std::optional<Given> gpu;
  std::optional<Given> checks;
  std::optional<Given> sampling;
  std::optional<Given> mode;
  std::optional<std::int64_t> runs, warmup;
  std::optional<double> timeout_s;
  bool keep_disturbed = false;
  bool estimate = false;
  std::optional<double> slowdown_limit;  ///< The gate sets this, so that the timing is fine enough to resolve it.

  /// Returns the command-line parameters for all settings, bound to this object.
  Parameters parameters();

  /// Returns these settings overridden by `stronger`. Lists are concatenated, and the later of two `--arg` settings for
  /// one name wins.
  [[nodiscard]] Settings overridden_by(Settings stronger) const;

  [[nodiscard]] Seconds timeout() const { return Seconds(timeout_s.value_or(120)); }

  /// These use the `type` setting if it is set, and otherwise the file name.
  [[nodiscard]] bool always_samples() const { return sampling && sampling->text == "always"; }
  [[nodiscard]] bool never_samples() const { return sampling && sampling->text == "never"; }

  [[nodiscard]] bool is_python(const std::string& path) const;
  [[nodiscard]] bool is_hip(const std::string& path) const;

  /// Returns the checks in the engine's format: "all", or a comma-separated list.
  [[nodiscard]] std::string engine_check_list() const;
};

/// Resolves a reference's path. A path in a comment or a config is relative to that file. Throws an input error if the
/// reference does not exist.
std::string reference_path(const Given& reference);

protocol::TimingPlan timing_plan(const Settings& settings);

}  // namespace warpgauge::kernel
