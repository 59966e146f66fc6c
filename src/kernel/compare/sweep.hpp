#pragma once

#include "kernel/request.hpp"

namespace warpgauge::kernel {

/// The flags that exist only to give several values. `--arg N=1024,4096` and `--nvcc-flag=-DTILE=16,32` do so too.
struct Sweep {
  std::optional<Given> blocks;
  std::vector<Given> defines;

  Parameters parameters();

  /// Each file once for every combination, with `flags` made definite. Problems change slowest.
  [[nodiscard]] std::vector<FileRequest> expand(const std::vector<FileRequest>& files, Settings flags) const;
};

}  // namespace warpgauge::kernel
