#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "model/run.hpp"

namespace warpgauge::analyzers {

/// A run's files, where they lie.
struct RunFiles {
  fs::path folder;
  std::vector<Artifact> artifacts;

  /// The paths of those whose names end as the glob does: "*.neff" finds one at any depth, and "logs/*" one in logs.
  [[nodiscard]] std::vector<std::string> matching(const std::string& pattern) const;

  /// A line for each, with its size.
  [[nodiscard]] std::string inventory() const;
};

}  // namespace warpgauge::analyzers
