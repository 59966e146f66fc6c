#include "engine/run/grid.hpp"

#include <algorithm>
#include <cstring>

#include "engine/check.hpp"

namespace warpgauge::engine {
namespace {

Dim3 coordinates(u64 number, const Dim3& extent) {
  if (number < extent.x) return {static_cast<u32>(number), 0, 0};
  const u64 row = number / extent.x;
  return {static_cast<u32>(number % extent.x), static_cast<u32>(row % extent.y), static_cast<u32>(row / extent.y)};
}

u32 along(const Dim3& dim, u64 axis) { return axis == 0 ? dim.x : axis == 1 ? dim.y : dim.z; }

Dim3 clusters_of(const Grid& grid) {
  const Dim3 &blocks = grid.config.grid, &cluster = grid.cluster_size;
  return {blocks.x / cluster.x, blocks.y / cluster.y, blocks.z / cluster.z};
}

u32 shared_address(const Grid& grid, const Constant& constant, u64 block) {
  const SharedLayout& layout = grid.shared_layout;
  const auto rank = static_cast<u32>(block % grid.blocks_per_cluster);
  return layout.in_rank(layout.variables()[constant.value >> 32].address, rank) + static_cast<u32>(constant.value);
}

u64 uniform_value(const Grid& grid, const Constant& constant, u64 block) {
  using Kind = Constant::Kind;
  switch (constant.kind) {
    case Kind::parameter:
    case Kind::signed_parameter: {
      u64 bits = 0;
      std::memcpy(&bits, &grid.parameter_bytes[constant.value], constant.size);
      return constant.kind == Kind::parameter ? bits : static_cast<u64>(sign_extend(bits, constant.size * 8U));
    }
    case Kind::block_size:
      return along(grid.config.block, constant.value);
    case Kind::grid_size:
      return along(grid.config.grid, constant.value);
    case Kind::block_index:
      return along(grid.block_index(block), constant.value);
    case Kind::cluster_size:
      return along(grid.cluster_size, constant.value);
    case Kind::cluster_count:
      return along(clusters_of(grid), constant.value);
    case Kind::cluster_index:
      return along(coordinates(block / grid.blocks_per_cluster, clusters_of(grid)), constant.value);
    case Kind::index_in_cluster:
      return along(coordinates(block % grid.blocks_per_cluster, grid.cluster_size), constant.value);
    case Kind::cluster_rank:
      return block % grid.blocks_per_cluster;
    case Kind::cluster_blocks:
      return grid.blocks_per_cluster;
    case Kind::is_explicit_cluster:
      return grid.config.cluster || grid.kernel.required_cluster ? 1 : 0;
    case Kind::shared_address:
      return shared_address(grid, constant, block);
    case Kind::generic_shared_address:
      return window_base(Window::shared) + shared_address(grid, constant, block);
    case Kind::multiprocessor:
      return block % grid.options.gpu.multiprocessors;
    case Kind::dynamic_shared_bytes:
      return grid.config.dynamic_shared_bytes;
    case Kind::total_shared_bytes:
      return grid.config.dynamic_shared_bytes + grid.kernel.static_shared_bytes;
    case Kind::grid_workspace:
      return grid.workspace >> constant.value;
    default:
      return constant.value;
  }
}

LaneMask lanes_around(unsigned lane, u64 parts) {
  const LaneMask below = lane_bit(lane) - 1;
  const LaneMask above = ~below & ~lane_bit(lane);
  return ((parts & 1) != 0 ? below : 0) | ((parts & 2) != 0 ? lane_bit(lane) : 0) | ((parts & 4) != 0 ? above : 0);
}

}  // namespace

Grid::Grid(const Kernel& launched, const LaunchConfig& launch_config, const Options& engine_options,
           AllocationTable& allocation_table, std::vector<Check*> engine_checks, Address workspace_address)
    : kernel(launched),
      program(*launched.program),
      config(launch_config),
      options(engine_options),
      memory(allocation_table),

      checks(std::move(engine_checks)),
      workspace(workspace_address),
      threads_per_block(static_cast<u32>(config.block.volume())),
      warps_per_block((threads_per_block + warp_size - 1) / warp_size),
      cluster_size(program.needs_hardware_layout ? kernel.cluster_size(config.cluster) : Dim3{}),
      blocks_per_cluster(static_cast<u32>(cluster_size.volume())),
      shared_layout(program, config.dynamic_shared_bytes),
      parameter_bytes(config.parameters.begin(), config.parameters.end()),
      thread_index(std::size_t{warps_per_block} * thread_rows) {
  // Compilers read the end of a struct in words that may reach past it.
  parameter_bytes.resize(round_up(kernel.parameter_bytes, 16));
  parameters = {
      .base = parameters_address, .size = parameter_bytes.size(), .host = parameter_bytes.data(), .writable = false};
  for (u32 thread = 0; thread < warps_per_block * warp_size; ++thread) {
    const Dim3 at = thread_index_of(thread);
    const std::array<u32, thread_rows> values{at.x, at.y, at.z, thread / warp_size};
    for (unsigned row = 0; row < thread_rows; ++row) {
      thread_index[thread / warp_size * thread_rows + row].words[thread % warp_size] = values[row];
    }
  }
  for (const auto& entry : program.constants) {
    if (entry.first.varies_by_block()) block_constants.push_back(entry);
  }
}

Allocation* Grid::reach(Address address) const {
  Allocation* allocation = memory.find(address);
  if (allocation == nullptr || allocation->prepared_for.load(std::memory_order_acquire) == run_number)
    return allocation;
  const std::lock_guard lock(preparing_);
  if (allocation->prepared_for.load(std::memory_order_relaxed) != run_number) {
    allocation->region.is_watched = allocation->region.is_recorded = allocation->region.can_race = false;
    for (Check* check : checks) check->prepare(*this, *allocation);
    allocation->prepared_for.store(run_number, std::memory_order_release);
  }
  return allocation;
}

Dim3 Grid::block_index(u64 block) const {
  if (blocks_per_cluster == 1) return coordinates(block, config.grid);
  const Dim3 cluster = coordinates(block / blocks_per_cluster, clusters_of(*this));
  const Dim3 within = coordinates(block % blocks_per_cluster, cluster_size);
  return {cluster.x * cluster_size.x + within.x, cluster.y * cluster_size.y + within.y,
          cluster.z * cluster_size.z + within.z};
}

Dim3 Grid::thread_index_of(u32 thread) const { return coordinates(thread, config.block); }

[[gnu::flatten]] void Grid::fill(const Constant& constant, u64 block, std::byte* lanes) const {
  const u64 value = uniform_value(*this, constant, block);
  if (constant.width == Width::predicate) {
    *reinterpret_cast<LaneMask*>(lanes) = value != 0 ? all_lanes : 0;
  } else if (constant.width == Width::double_word) {
    reinterpret_cast<Lanes<u64>*>(lanes)->fill(value);
  } else if (constant.kind == Constant::Kind::lane_index || constant.kind == Constant::Kind::lane_mask) {
    auto& words = *reinterpret_cast<Lanes<u32>*>(lanes);
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      words[lane] = constant.kind == Constant::Kind::lane_index ? lane : lanes_around(lane, constant.value);
    }
  } else {
    reinterpret_cast<Lanes<u32>*>(lanes)->fill(static_cast<u32>(value));
  }
}

}  // namespace warpgauge::engine
