#pragma once

// Which thread block clusters a kernel may be launched with. A size can come from three places: __cluster_dims__, the
// function's attributes, and the launch's attributes. Those that give one must agree.

#include "engine/cuda/core/modules/launch_shape.hpp"
#include "engine/module.hpp"

namespace warpgauge::cuda {

/// What cudaFuncSetAttribute has said about a kernel's clusters.
struct ClusterSettings {
  Dim3 required{0, 0, 0};  ///< Each axis is set by its own call, and is 0 until then.
  bool allows_non_portable_size = false;
  int scheduling_policy = 0;
};

class ClusterRules {
 public:
  ClusterRules(const engine::Kernel& kernel, const ClusterSettings& settings) : kernel_(kernel), settings_(settings) {}

  /// The size that every launch of the kernel has, if there is one.
  [[nodiscard]] std::optional<Dim3> required() const;
  /// The most blocks that a cluster of this kernel may have on the modelled GPU.
  [[nodiscard]] std::uint32_t max_blocks() const;
  /// The size with which a launch runs. A GPU may mix the preferred size with the regular one, but the engine uses the
  /// preferred size throughout.
  [[nodiscard]] std::optional<Dim3> size_for(const LaunchAttributes& attributes) const;
  [[nodiscard]] std::optional<Objection> object_to(const LaunchShape& shape) const;

 private:
  [[nodiscard]] std::optional<Objection> object_to_size(const std::string& what, const Dim3& size,
                                                        const Dim3& grid) const;

  const engine::Kernel& kernel_;
  const ClusterSettings& settings_;
};

}  // namespace warpgauge::cuda
