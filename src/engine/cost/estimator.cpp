#include "engine/cost/estimator.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <tuple>
#include <utility>

#include "engine/cost/launch_time.hpp"
#include "engine/cost/layout_fixes.hpp"

namespace warpgauge::engine {
namespace {

// The time of an empty kernel on an H100, by tests/data/h100/timing-modes.tsv.
constexpr double stream_launch_ns = 3100, graph_launch_ns = 800;
constexpr u64 always_followed_launches = 8;
constexpr std::size_t max_remembered_shapes = 256;

/// Asks ptxas only if the count could limit occupancy, and if ptxas will not take long. Otherwise the count is guessed
/// from the values that are live at once.
RegisterUse register_use_of(const Grid& grid) {
  constexpr u32 harmless_rows = 40, harmless_registers = 32;
  constexpr std::size_t longest_quick_kernel = 4000;
  const u32 rows = grid.program.functions.front().register_rows;
  const bool is_worth_compiling = rows > harmless_rows && grid.program.sources.size() <= longest_quick_kernel;
  if (const auto& ask = grid.config.estimate->register_use) {
    if (const std::optional<RegisterUse> known = ask(is_worth_compiling)) return *known;
  }
  const u32 most = std::min(GpuModel::registers_per_multiprocessor / (grid.warps_per_block * warp_size),
                            GpuModel::max_registers_per_thread);
  return {std::min(rows > harmless_rows ? rows : harmless_registers, most), grid.kernel.local_bytes};
}

u64 digest_of(std::span<const SiteCounts> counts, bool is_in_graph) {
  u64 digest = is_in_graph ? 1 : 2;
  for (const SiteCounts& site : counts) digest = mix(mix(digest, site.executions), site.cost);
  return digest;
}

}  // namespace

struct Estimator::State {
  struct Shape {
    u64 launches = 0;
    AccessProfile profile;
    u64 digest = 0;  ///< Of the counts that `estimate` was made from.
    std::shared_ptr<const KernelEstimate> estimate;
  };
  struct KernelState {
    ProgramCosts costs;
    std::map<std::array<u32, 7>, Shape> shapes;
  };

  /// Keyed by owner, so that a new program at the address of an unloaded one is another key.
  std::map<std::weak_ptr<const Program>, KernelState, std::owner_less<>> kernels;
  KernelState* kernel = nullptr;
  Shape* shape = nullptr;
  std::optional<AccessMeter> meter;
};

Estimator::Estimator() : state_(std::make_unique<State>()) {}

Estimator::~Estimator() = default;

Check* Estimator::begin_launch(const Kernel& kernel, const LaunchConfig& config) {
  auto known = state_->kernels.find(kernel.program);
  if (known == state_->kernels.end()) {
    std::erase_if(state_->kernels, [](const auto& entry) { return entry.first.expired(); });
    known = state_->kernels.emplace(kernel.program, State::KernelState{ProgramCosts(*kernel.program)}).first;
  }
  state_->kernel = &known->second;
  auto& shapes = state_->kernel->shapes;
  if (shapes.size() > max_remembered_shapes) shapes.clear();
  const Dim3 &blocks = config.grid, &threads = config.block;
  state_->shape = &shapes[{blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z, config.dynamic_shared_bytes}];
  const u64 launches = ++state_->shape->launches;
  state_->meter.reset();
  return launches <= always_followed_launches || std::has_single_bit(launches) ? &state_->meter.emplace() : nullptr;
}

std::shared_ptr<const KernelEstimate> Estimator::end_launch(const Grid& grid, std::span<const SiteCounts> counts) {
  const EstimateRequest& request = *grid.config.estimate;
  State::Shape& shape = *state_->shape;
  const std::optional<AccessMeter>& meter = state_->meter;
  const u64 digest = digest_of(counts, request.is_in_graph);
  if (std::exchange(shape.digest, digest) == digest && !meter) return shape.estimate;
  if (meter) shape.profile = AccessProfile(meter->blocks());
  const LaunchFacts launch(grid, state_->kernel->costs, shape.profile, counts, register_use_of(grid),
                           request.has_cold_cache);
  KernelEstimate estimate = estimate_launch(launch, request.is_in_graph ? graph_launch_ns : stream_launch_ns);
  if (meter && shape.launches == 1) suggest_layout_fixes(launch, meter->blocks().front().shared_requests, estimate);
  return shape.estimate = std::make_shared<const KernelEstimate>(std::move(estimate));
}

}  // namespace warpgauge::engine
