#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/cuda/core/status.hpp"
#include "model/engine_report.hpp"

namespace warpgauge::cuda {

/// What a program asks for with cudaLaunchKernelEx's attributes, or with those of a graph's kernel node.
struct LaunchAttributes {
  bool cooperative = false;
  std::optional<Dim3> cluster;
  std::optional<Dim3> preferred_cluster;
  /// Programmatic dependent launch: the kernel may start before the previous kernel of its stream has ended.
  bool may_start_early = false;
  /// A graph's node is given its attributes after it has been made, so a missing one is not yet an error.
  bool are_complete = true;

  /// The driver's attributes are laid out like the runtime's. Those that only tune scheduling or caches are ignored.
  void apply(std::span<const cudaLaunchAttribute> attributes);
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  std::uint64_t dynamic_shared_bytes = 0;
  LaunchAttributes attributes;
};

/// The attributes of a launch configuration of either API.
template <class Config>
std::span<const cudaLaunchAttribute> attributes_of(const Config& config) {
  static_assert(sizeof *config.attrs == sizeof(cudaLaunchAttribute));
  require(config.numAttrs == 0 || config.attrs != nullptr);
  return {reinterpret_cast<const cudaLaunchAttribute*>(config.attrs), config.numAttrs};
}

/// Why the modelled GPU would not start a launch.
struct Objection {
  cudaError_t status;
  std::string message;
  std::string hint;
};

/// "4 x 2 x 1"
std::string size_text(const Dim3& size);

}  // namespace warpgauge::cuda
