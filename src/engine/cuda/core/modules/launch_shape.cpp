#include "engine/cuda/core/modules/launch_shape.hpp"

namespace warpgauge::cuda {
namespace {

/// A cluster size of all zeros means that there is none.
std::optional<Dim3> cluster_unless_zero(unsigned x, unsigned y, unsigned z) {
  return (x | y | z) == 0 ? std::nullopt : std::optional(Dim3{x, y, z});
}

}  // namespace

void LaunchAttributes::apply(std::span<const cudaLaunchAttribute> attributes) {
  for (const cudaLaunchAttribute& attribute : attributes) {
    const cudaLaunchAttributeValue& value = attribute.val;
    if (attribute.id == cudaLaunchAttributeCooperative) {
      cooperative = value.cooperative != 0;
    } else if (attribute.id == cudaLaunchAttributeClusterDimension) {
      cluster = cluster_unless_zero(value.clusterDim.x, value.clusterDim.y, value.clusterDim.z);
    } else if (attribute.id == cudaLaunchAttributePreferredClusterDimension) {
      const auto& size = value.preferredClusterDim;
      preferred_cluster = cluster_unless_zero(size.x, size.y, size.z);
    } else if (attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization) {
      may_start_early = value.programmaticStreamSerializationAllowed != 0;
    }
  }
}

std::string size_text(const Dim3& size) {
  return std::to_string(size.x) + " x " + std::to_string(size.y) + " x " + std::to_string(size.z);
}

}  // namespace warpgauge::cuda
