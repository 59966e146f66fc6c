#pragma once

#include "engine/cost/access_meter.hpp"

namespace warpgauge::engine {

/// The reads, or the writes, of one allocation.
struct BufferStream {
  Address buffer = 0;
  bool writes = false;

  friend auto operator<=>(const BufferStream&,
                          const BufferStream&) = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// What the blocks that an AccessMeter followed say about all the blocks of their launch.
struct AccessProfile {
  AccessProfile() = default;
  explicit AccessProfile(const std::vector<BlockAccesses>& blocks);

  /// One probe's step, from a group of blocks to a group that is up to twice as large.
  struct Doubling {
    double growth = 2;
    /// The share of the added blocks' sectors that the earlier blocks use too.
    std::map<BufferStream, double> overlap;
  };

  std::unordered_map<u32, AccessSample> global, shared;  ///< By index into Program::sources.
  std::vector<Doubling> doublings;
  /// The launch's atomic operations on its busiest sector, as a share of the operations that any one request repeats.
  double hottest_sector_share = 0;
};

}  // namespace warpgauge::engine
