#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/check.hpp"
#include "engine/launch.hpp"
#include "engine/memory/allocation_table.hpp"
#include "engine/memory/shared_layout.hpp"
#include "engine/module.hpp"
#include "engine/options.hpp"
#include "engine/program/program.hpp"

namespace warpgauge::engine {

/// What all the blocks of one launch have in common. It does not change while they run.
struct Grid {
  Grid(const Kernel& launched, const LaunchConfig& launch_config, const Options& engine_options,
       AllocationTable& allocation_table, std::vector<Check*> engine_checks, Address workspace_address);
  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;

  /// These convert the number of a block or a thread to its x, y and z. Blocks are numbered cluster by cluster.
  [[nodiscard]] Dim3 block_index(u64 block) const;
  [[nodiscard]] Dim3 thread_index_of(u32 thread) const;

  [[nodiscard]] u64 cluster_count() const { return config.grid.volume() / blocks_per_cluster; }

  /// Returns the allocation at a global address that a thread is about to access, or null. The checks prepare each
  /// allocation when it is first reached, so a launch costs nothing for the allocations that it does not use.
  [[nodiscard]] Allocation* reach(Address address) const;
  /// Writes the 32 lanes of a constant, with the value that it has in this block.
  void fill(const Constant& constant, u64 block, std::byte* lanes) const;

  const Kernel& kernel;
  const Program& program;
  const LaunchConfig& config;
  const Options& options;
  AllocationTable& memory;
  const std::vector<Check*> checks;
  const Address workspace;  ///< Where grid.sync() counts arrivals. Null unless the launch is cooperative.
  const u32 threads_per_block;
  const u32 warps_per_block;
  /// A kernel that cannot tell how it is clustered runs with one block in each cluster.
  const Dim3 cluster_size;
  const u32 blocks_per_cluster;
  const SharedLayout shared_layout;

  std::vector<std::byte> parameter_bytes;
  Region parameters;
  std::vector<RegisterRow> thread_index;  ///< OperandBank::thread_index of each warp.
  /// The constants that differ from block to block.
  std::vector<std::pair<Constant, Slot>> block_constants;
  /// Differs between launches, and changes when a suspended launch continues.
  u64 run_number = memory.next_run_number();

 private:
  mutable std::mutex preparing_;
};

}  // namespace warpgauge::engine
