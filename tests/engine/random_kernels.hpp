#pragma once

#include <random>
#include <string>

#include "engine/lanes.hpp"
#include "engine/launch.hpp"

namespace warpgauge::engine {

/// A kernel `k` of two buffers, which mixes the forms that the engine has fast paths for. Most are correct, and the
/// others have races, uninitialized values, divergent barriers or accesses out of bounds.
struct RandomKernel {
  /// Each block has this many bytes of each buffer to itself.
  static constexpr u32 bytes_per_block = 4096;

  explicit RandomKernel(std::mt19937& random);

  std::string ptx;
  Dim3 block;
  u32 blocks = 0;
  bool blocks_overlap = false;  ///< Blocks may race with each other, so the results depend on the host's threads.
};

}  // namespace warpgauge::engine
