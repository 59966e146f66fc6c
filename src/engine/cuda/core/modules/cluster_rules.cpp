#include "engine/cuda/core/modules/cluster_rules.hpp"

#include "engine/cuda/core/device.hpp"

namespace warpgauge::cuda {
namespace {

bool divides(const Dim3& part, const Dim3& whole) {
  return whole.x % part.x == 0 && whole.y % part.y == 0 && whole.z % part.z == 0;
}

Objection invalid_cluster(std::string message, std::string hint = {}) {
  return {cudaErrorInvalidClusterSize, std::move(message), std::move(hint)};
}

/// The preferred size is a hint, which GPUs before Blackwell ignore.
std::optional<Dim3> preferred_size(const LaunchAttributes& attributes) {
  return attributes.cluster && modelled_gpu().architecture >= 100 ? attributes.preferred_cluster : std::nullopt;
}

}  // namespace

std::optional<Dim3> ClusterRules::required() const {
  if (kernel_.required_cluster) return kernel_.required_cluster;
  return settings_.required == Dim3{0, 0, 0} ? std::nullopt : std::optional(settings_.required);
}

std::uint32_t ClusterRules::max_blocks() const {
  const std::uint32_t of_device = modelled_gpu().max_cluster_blocks(settings_.allows_non_portable_size);
  return kernel_.max_cluster_blocks == 0 ? of_device : std::min(of_device, kernel_.max_cluster_blocks);
}

std::optional<Dim3> ClusterRules::size_for(const LaunchAttributes& attributes) const {
  if (required()) return required();
  return preferred_size(attributes) ? preferred_size(attributes) : attributes.cluster;
}

std::optional<Objection> ClusterRules::object_to_size(const std::string& what, const Dim3& size,
                                                      const Dim3& grid) const {
  const GpuModel& gpu = modelled_gpu();
  const std::string subject = "its " + what + " of " + size_text(size);
  if (size.x == 0 || size.y == 0 || size.z == 0) return invalid_cluster(subject + " is empty");
  // The product of three 32-bit numbers could overflow.
  const std::uint64_t blocks = std::max<std::uint64_t>({size.x, size.y, size.z, size.volume()});
  if (blocks > 1 && !gpu.has_clusters()) {
    return invalid_cluster(subject + " needs compute capability 9.0, and the " + gpu.name + " has no clusters");
  }
  if (kernel_.max_cluster_blocks != 0 && blocks > kernel_.max_cluster_blocks) {
    return invalid_cluster(subject + " has more than the " + std::to_string(kernel_.max_cluster_blocks) +
                           " blocks that its __launch_bounds__ allow");
  }
  if (blocks > max_blocks()) {
    const std::uint32_t most = gpu.max_cluster_blocks(true);
    return invalid_cluster(
        subject + " has more than " + std::to_string(max_blocks()) + " blocks",
        blocks > most ? ""
                      : "cudaFuncAttributeNonPortableClusterSizeAllowed raises the limit to " + std::to_string(most));
  }
  if (divides(size, grid)) return std::nullopt;
  return invalid_cluster(subject + " does not divide its grid of " + size_text(grid),
                         "round each dimension of the grid up to a multiple of the cluster's");
}

std::optional<Objection> ClusterRules::object_to(const LaunchShape& shape) const {
  const LaunchAttributes& attributes = shape.attributes;
  const std::optional<Dim3> fixed = required(), size = fixed ? fixed : attributes.cluster;
  if (!size) {
    if (!kernel_.needs_cluster || !attributes.are_complete) return std::nullopt;
    return invalid_cluster("it must be launched with a cluster size",
                           "pass cudaLaunchAttributeClusterDimension to cudaLaunchKernelEx");
  }
  if (attributes.cluster && attributes.cluster != size) {
    return invalid_cluster("it requires a cluster of " + size_text(*size) + ", but the launch asks for " +
                           size_text(*attributes.cluster));
  }
  if (auto objection = object_to_size("cluster", *size, shape.grid)) return objection;
  const std::optional<Dim3> preferred = preferred_size(attributes);
  if (!preferred) return std::nullopt;
  if (auto objection = object_to_size("preferred cluster", *preferred, shape.grid)) return objection;
  if (divides(*size, *preferred)) return std::nullopt;
  return invalid_cluster("its preferred cluster of " + size_text(*preferred) + " is not a multiple of its cluster of " +
                         size_text(*size));
}

}  // namespace warpgauge::cuda
