#pragma once

#include "kernel/request.hpp"

namespace warpgauge::kernel {

/// The flags whose only purpose is to sweep over several values. `--arg N=1024,4096` and `--nvcc-flag=-DTILE=16,32`
/// also define sweeps, and so does `--gpu a100,h100`.
struct Sweep {
  std::optional<Given> blocks;
  std::vector<Given> defines;
  bool times_all = false;

  Parameters parameters();

  /// Returns one request per file and combination of values, with each swept flag set to a single value. Problem sizes
  /// are the outermost loop.
  [[nodiscard]] std::vector<FileRequest> expand(const std::vector<FileRequest>& files, Settings flags) const;
};

}  // namespace warpgauge::kernel
