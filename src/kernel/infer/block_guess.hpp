#pragma once

#include <optional>

#include "kernel/infer/index_trace.hpp"

namespace warpgauge::kernel {

struct BlockGuess {
  Dim3 size;
  bool is_required = false;  ///< The code was written for it, as a tile's is; else any size should do.
};

BlockGuess guess_block(const IndexTrace& trace, const ptx::Function& kernel, int wave_size);

}  // namespace warpgauge::kernel
