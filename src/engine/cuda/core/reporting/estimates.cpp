#include "engine/cuda/core/reporting/estimates.hpp"

#include <atomic>

#include "base/locations.hpp"
#include "engine/cost/copy_time.hpp"
#include "engine/cuda/core/device.hpp"
#include "engine/cuda/core/reporting/reporter.hpp"

namespace warpgauge::cuda {
namespace {

using engine::CopyRoute;

/// It is read at the first launch or copy.
const std::string& estimate_mode() {
  static const std::string mode = environment_variable(engine_variable::estimate).value_or("");
  return mode;
}

bool estimates_everything() { return estimate_mode() == "program" && reports_launches(); }

void report_copy(CopyRoute route, std::uint64_t bytes) {
  if (bytes != 0) report(CopyEstimate{1, engine::copy_time_ns(modelled_gpu(), route, bytes)});
}

enum class Side { pageable, pinned, device };

Side side_of(const Region& region, const engine::DeviceMemory& memory) {
  if (region.place == Region::Place::host) return Side::pageable;
  const auto allocation = memory.find(address_of(region.data));
  const bool is_pinned =
      allocation && (allocation->kind == MemoryKind::pinned || allocation->kind == MemoryKind::registered);
  return is_pinned ? Side::pinned : Side::device;
}

}  // namespace

std::optional<engine::EstimateRequest> request_estimate(const KernelLaunch& launch, bool is_in_graph) {
  static std::atomic<bool> has_launched = false;
  const std::string& mode = estimate_mode();
  if (mode.empty() || !reports_launches() || (mode != "program" && has_launched.exchange(true))) return std::nullopt;
  return engine::EstimateRequest{mode == "cold", is_in_graph || mode == "graph", [&launch](bool may_run_ptxas) {
                                   return launch.registers->use_of(launch.kernel->name, may_run_ptxas);
                                 }};
}

void estimate_transfer(const Copy& copy, const engine::DeviceMemory& memory) {
  if (!estimates_everything()) return;
  const Side from = side_of(copy.source, memory), to = side_of(copy.destination, memory);
  if (from != Side::device && to != Side::device) return;
  report_copy(from == to               ? CopyRoute::within_device
              : from == Side::pageable ? CopyRoute::from_pageable
              : to == Side::pageable   ? CopyRoute::to_pageable
                                       : CopyRoute::pinned,
              copy.box.bytes());
}

void estimate_transfer(const Fill& fill) {
  if (estimates_everything()) report_copy(CopyRoute::memset, fill.box.bytes());
}

void note_not_estimated(const char* function) {
  if (estimates_everything()) report_not_estimated(function);
}

}  // namespace warpgauge::cuda
