#pragma once

#include <memory>
#include <vector>

#include "engine/cuda/core/modules/library.hpp"
#include "engine/cuda/core/reporting/call_site.hpp"

namespace warpgauge::cuda {

/// A launch that has been checked, with its own copy of the arguments.
struct KernelLaunch {
  std::shared_ptr<engine::Module> module;
  const engine::Kernel* kernel = nullptr;
  LaunchShape shape;
  std::vector<std::byte> parameters;
  const void* key = nullptr;  ///< The handle or host stub by which the program named the kernel.
  CallSite site;
  std::shared_ptr<RegisterCounts> registers;  ///< Those of the module, for the kernels that this one launches.
  std::optional<Dim3> cluster;                ///< The size with which it runs, from whichever source gave one.
};

/// A Function as loaded on one device.
struct LoadedKernel {
  const void* key;
  Function& function;
  std::shared_ptr<engine::Module> module;
  const engine::Kernel& kernel;

  [[nodiscard]] std::uint32_t dynamic_shared_limit() const;
  /// Registers per thread. This may run ptxas.
  [[nodiscard]] std::uint32_t registers() const;
  /// The largest block that the launch bounds and the registers allow.
  [[nodiscard]] std::uint32_t max_threads() const;
  /// Without `counts_registers`, the two attributes that depend on registers are left 0.
  [[nodiscard]] cudaFuncAttributes attributes(bool counts_registers = true) const;
  /// The driver's attributes have the same numbers.
  void set_attribute(cudaFuncAttribute attribute, int value) const;
  [[nodiscard]] int resident_blocks(int threads, std::uint64_t dynamic_shared_bytes) const;
  /// The most dynamic shared memory with which this many blocks stay resident.
  [[nodiscard]] std::uint64_t available_shared_bytes(int blocks, int threads) const;
  /// The most clusters of this shape that are resident at once.
  [[nodiscard]] int resident_clusters(const LaunchShape& shape) const;
  /// The most blocks that a cluster of this shape's blocks can have.
  [[nodiscard]] int max_cluster_blocks(const LaunchShape& shape) const;
  [[nodiscard]] ClusterRules cluster_rules() const { return {kernel, function.clusters}; }
  [[nodiscard]] engine::KernelParameter parameter(std::size_t index) const;
};

LoadedKernel load_kernel(engine::Engine& engine, int device, const void* key);

/// Fails the call, with a `launch-error` finding, if the modelled GPU would not start this launch.
void check_shape(const engine::Kernel& kernel, RegisterCounts& registers, const LaunchShape& shape,
                 std::uint32_t dynamic_shared_limit, const ClusterSettings& clusters = {},
                 const CallSite* site = nullptr);

/// The arguments come one pointer each, or packed in the driver's `extra` list.
KernelLaunch prepare_launch(const LoadedKernel& loaded, const LaunchShape& shape, void** arguments,
                            void** extra = nullptr, const CallSite* site = nullptr);

/// Gives a graph's launch other attributes. It fails the call as check_shape() does, and then changes nothing.
void set_attributes(KernelLaunch& launch, const LaunchAttributes& attributes);

}  // namespace warpgauge::cuda
