#pragma once

// The counters say how many sectors a launch requests, but not how many of them a cache could serve. To learn that, the
// AccessMeter follows the addresses of a few blocks: the first, and those at distances of 1, 2, 4 and so on from it
// along each axis of the grid.
//
// The engine runs a block's warps one after another, and a GPU runs them side by side. So the meter does not simulate a
// cache. It takes each warp's own count of requests as the time, and notes how long ago a sector was last used.

#include <map>
#include <unordered_map>
#include <vector>

#include "engine/check.hpp"
#include "engine/memory/request.hpp"
#include "model/dim3.hpp"

namespace warpgauge::engine {

/// A block that the meter follows. It is `distance` clusters from the first along one axis.
struct Probe {
  u64 cluster = 0;
  u32 distance = 0;
  u32 extent = 1;  ///< The grid's size along that axis, in clusters.
};

/// The first block, and then the others from the nearest to the farthest in the order in which a GPU starts blocks.
std::vector<Probe> probes_of(const Grid& grid);

/// The accesses of one instruction to one kind of memory. Only its first few requests in each warp are examined.
struct AccessSample {
  static constexpr std::size_t age_classes = 16;

  double executions = 0;    ///< All of them, examined or not.
  double busiest_warp = 0;  ///< The executions of the warp that had most, summed over the blocks.
  double longest_warp = 0;  ///< The same, but the largest of any block.

  double requests = 0;  ///< Those that were examined. The remaining members are sums over them.
  double sectors = 0;
  double lines = 0;          ///< Cache lines, of 128 bytes.
  double passes = 0;         ///< Over the banks of L1. For shared memory, bank conflicts are left out.
  double repeats = 0;        ///< For an atomic, the most lanes on one address. For a constant, the distinct addresses.
  double new_sectors = 0;    ///< Those that the block had not used before.
  double cold_requests = 0;  ///< Requests for a sector that is new, or that another warp is still waiting for.
  /// The other sectors, by the number of bits in the time since their last use.
  std::array<double, age_classes> reuses{};
  Address buffer = 0;  ///< The allocation that it accessed last.
  u64 buffer_bytes = 0;

  void add(const AccessSample& other);
};

/// One request to a shared variable.
struct SharedRequest {
  u32 source = 0;
  u32 variable = 0;  ///< An index into Program::shared_variables.
  MemoryAccess access;
  LaneMask lanes = 0;
  Lanes<u32> offsets{};  ///< From the start of the variable.
};

/// What the meter saw of one block.
struct BlockAccesses {
  struct SectorUse {
    u32 first = 0, last = 0;  ///< Times.
    u32 warp = 0;             ///< The one that used it at the time `first`.
    u32 source = 0;
    u32 atomics = 0;  ///< The atomic operations on it that must run one after another.
  };
  struct Instruction {
    AccessSample sample;
    std::array<u32, 32> executions_by_warp{};
  };

  /// The key of `sectors`, which keeps reads and writes apart.
  static u64 sector_key(u64 sector, bool writes) { return 2 * sector + (writes ? 1 : 0); }

  Probe probe;
  bool has_run = false;
  std::unordered_map<u32, Instruction> global, shared;  ///< By index into Program::sources.
  std::unordered_map<u64, SectorUse> sectors;
  std::vector<SharedRequest> shared_requests;  ///< These are kept only for the first block.
  std::array<u32, 32> time_by_warp{};
};

class AccessMeter final : public Check {
 public:
  void begin_launch(const Grid& grid) override;
  void observe(Block& block) override;

  /// One entry for each probe. In a sampled launch, some have not run.
  [[nodiscard]] const std::vector<BlockAccesses>& blocks() const { return blocks_; }

 private:
  class Observer;

  std::vector<BlockAccesses> blocks_;
};

}  // namespace warpgauge::engine
