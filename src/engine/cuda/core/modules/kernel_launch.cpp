#include "engine/cuda/core/modules/kernel_launch.hpp"

#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "base/symbols/demangle.hpp"
#include "engine/cuda/core/device.hpp"
#include "engine/cuda/core/reporting/reporter.hpp"

namespace warpgauge::cuda {
namespace {

/// Stands in for a count that is unknown. It is the largest that never limits a launch or occupancy.
constexpr std::uint32_t nominal_registers = 32;

std::optional<Objection> object_to_size(const std::string& what, const Dim3& size, const Dim3& most) {
  if (size.x == 0 || size.y == 0 || size.z == 0) {
    return Objection{cudaErrorInvalidConfiguration, "its " + what + " of " + size_text(size) + " is empty",
                     "round the size up, and skip the launch when there is no work"};
  }
  if (size.x <= most.x && size.y <= most.y && size.z <= most.z) return std::nullopt;
  return Objection{cudaErrorInvalidConfiguration,
                   "its " + what + " of " + size_text(size) + " exceeds " + size_text(most)};
}

std::optional<Objection> object_to_registers(const engine::Kernel& kernel, RegisterCounts& counts,
                                             std::uint64_t threads) {
  // ptxas keeps a kernel's registers within its launch bounds.
  const bool has_launch_bounds = kernel.max_threads < engine::limits::threads_per_block;
  if (has_launch_bounds || threads <= threads_within_registers(GpuModel::max_registers_per_thread)) return std::nullopt;
  const std::uint32_t registers = counts.of(kernel.name).value_or(nominal_registers);
  const std::uint32_t most = threads_within_registers(registers);
  if (threads <= most) return std::nullopt;
  return Objection{cudaErrorLaunchOutOfResources,
                   "its block has " + std::to_string(threads) + " threads of " + std::to_string(registers) +
                       " registers each, and an SM of the " + modelled_gpu().name + " has registers for only " +
                       std::to_string(most),
                   "use a smaller block, or make the compiler use fewer registers with __launch_bounds__(" +
                       std::to_string(threads) + ")"};
}

Objection objection_to_shared(const engine::Kernel& kernel, const LaunchShape& shape, std::uint32_t limit) {
  const GpuModel& gpu = modelled_gpu();
  const std::string most = std::to_string(gpu.shared_bytes_per_block >> 10) + " KiB per block";
  const bool could_fit = shape.dynamic_shared_bytes <=
                         gpu.shared_bytes_per_block - std::min(gpu.shared_bytes_per_block, kernel.static_shared_bytes);
  return {cudaErrorInvalidValue,
          "it asks for " + std::to_string(shape.dynamic_shared_bytes) +
              " bytes of dynamic shared memory, and its limit is " + std::to_string(limit),
          could_fit
              ? "cudaFuncAttributeMaxDynamicSharedMemorySize raises the limit, up to " + most
              : std::string("use less: the ") + gpu.name + " has at most " + most + ", static shared memory included"};
}

std::optional<Objection> object_to_cooperative_grid(const engine::Kernel& kernel, RegisterCounts& counts,
                                                    const LaunchShape& shape) {
  const GpuModel& gpu = modelled_gpu();
  const auto resident_with = [&](std::uint32_t registers) {
    return std::uint64_t{gpu.multiprocessors} *
           gpu.resident_blocks(shape.block.volume(), registers,
                               kernel.static_shared_bytes + shape.dynamic_shared_bytes);
  };
  if (shape.grid.volume() <= resident_with(GpuModel::max_registers_per_thread)) return std::nullopt;
  const std::uint64_t resident = resident_with(counts.of(kernel.name).value_or(nominal_registers));
  if (shape.grid.volume() <= resident) return std::nullopt;
  return Objection{cudaErrorCooperativeLaunchTooLarge,
                   "its cooperative grid has " + std::to_string(shape.grid.volume()) + " blocks, and only " +
                       std::to_string(resident) + " fit at once on the " + gpu.name,
                   "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor"};
}

std::optional<Objection> object_to(const engine::Kernel& kernel, RegisterCounts& registers, const LaunchShape& shape,
                                   std::uint32_t shared_limit, const ClusterSettings& clusters) {
  if (auto objection = object_to_size("grid", shape.grid, {0x7fffffff, 65535, 65535})) return objection;
  if (auto objection = object_to_size("block", shape.block, {1024, 1024, 64})) return objection;
  const std::uint64_t threads = shape.block.volume();
  if (threads > kernel.max_threads) {
    const bool past_device = threads > engine::limits::threads_per_block;
    return Objection{past_device ? cudaErrorInvalidConfiguration : cudaErrorInvalidValue,
                     "its block has " + std::to_string(threads) + " threads, and " +
                         (past_device ? "the device allows " + std::to_string(engine::limits::threads_per_block)
                                      : "its __launch_bounds__ allow " + std::to_string(kernel.max_threads))};
  }
  if (kernel.required_threads && *kernel.required_threads != shape.block) {
    return Objection{cudaErrorInvalidValue, "it requires a block of " + size_text(*kernel.required_threads)};
  }
  if (shape.dynamic_shared_bytes > shared_limit) return objection_to_shared(kernel, shape, shared_limit);
  if (auto objection = object_to_registers(kernel, registers, threads)) return objection;
  if (auto objection = ClusterRules(kernel, clusters).object_to(shape)) return objection;
  return shape.attributes.cooperative ? object_to_cooperative_grid(kernel, registers, shape) : std::nullopt;
}

void set_cluster_attribute(const engine::Kernel& kernel, ClusterSettings& settings, cudaFuncAttribute attribute,
                           int value) {
  require(value >= 0);
  if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) {
    settings.allows_non_portable_size = value != 0;
  } else if (attribute == cudaFuncAttributeClusterSchedulingPolicyPreference) {
    require(value <= cudaClusterSchedulingPolicyLoadBalancing);
    settings.scheduling_policy = value;
  } else {
    require(attribute >= cudaFuncAttributeRequiredClusterWidth && attribute <= cudaFuncAttributeRequiredClusterDepth);
    require(!kernel.required_cluster, cudaErrorNotPermitted);
    const std::array axes{&settings.required.x, &settings.required.y, &settings.required.z};
    *axes.at(attribute - cudaFuncAttributeRequiredClusterWidth) = value;
  }
}

std::span<const std::byte> packed_arguments(void** extra) {
  const void* buffer = nullptr;
  const std::size_t* size = nullptr;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    require(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER || extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = extra[1];
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = static_cast<const std::size_t*>(extra[1]);
  }
  return {&required(static_cast<const std::byte*>(buffer)), required(size)};
}

}  // namespace

LoadedKernel load_kernel(engine::Engine& engine, int device, const void* key) {
  Function& function = library_registry().function(key);
  const auto& module = function.library->on_device(engine, device);
  const engine::Kernel* kernel = module->find_kernel(function.name);
  if (kernel == nullptr) {
    const std::string architecture = std::to_string(modelled_gpu().architecture);
    refuse("the program has no PTX for the kernel " + kernel_display_name(function.name),
           "build every object with -gencode arch=compute_" + architecture + ",code=compute_" + architecture);
  }
  return {key, function, module, *kernel};
}

std::uint32_t LoadedKernel::dynamic_shared_limit() const {
  return function.dynamic_shared_limit.value_or(default_shared_bytes -
                                                std::min(default_shared_bytes, kernel.static_shared_bytes));
}

std::uint32_t LoadedKernel::registers() const {
  return function.library->registers()->of(kernel.name).value_or(nominal_registers);
}

std::uint32_t LoadedKernel::max_threads() const {
  return std::min(kernel.max_threads, threads_within_registers(registers()));
}

cudaFuncAttributes LoadedKernel::attributes(bool counts_registers) const {
  cudaFuncAttributes attributes{};
  attributes.sharedSizeBytes = kernel.static_shared_bytes;
  for (const engine::Symbol& symbol : module->symbols()) {
    if (symbol.kind == engine::MemoryKind::constant) attributes.constSizeBytes += symbol.size;
  }
  attributes.localSizeBytes = kernel.local_bytes;
  if (counts_registers) {
    attributes.maxThreadsPerBlock = static_cast<int>(max_threads());
    attributes.numRegs = static_cast<int>(registers());
  }
  attributes.ptxVersion = module->source().architecture();
  attributes.binaryVersion = modelled_gpu().architecture;
  attributes.maxDynamicSharedSizeBytes = static_cast<int>(dynamic_shared_limit());
  attributes.preferredShmemCarveout = function.shared_carveout;
  const Dim3 cluster = cluster_rules().required().value_or(Dim3{0, 0, 0});
  attributes.clusterDimMustBeSet = kernel.needs_cluster ? 1 : 0;
  attributes.requiredClusterWidth = static_cast<int>(cluster.x);
  attributes.requiredClusterHeight = static_cast<int>(cluster.y);
  attributes.requiredClusterDepth = static_cast<int>(cluster.z);
  attributes.clusterSchedulingPolicyPreference = function.clusters.scheduling_policy;
  attributes.nonPortableClusterSizeAllowed = function.clusters.allows_non_portable_size ? 1 : 0;
  return attributes;
}

void LoadedKernel::set_attribute(cudaFuncAttribute attribute, int value) const {
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    require(value >= 0 && value + std::uint64_t{kernel.static_shared_bytes} <= modelled_gpu().shared_bytes_per_block);
    function.dynamic_shared_limit = value;
  } else if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) {
    require(value >= -1 && value <= 100);
    function.shared_carveout = value;
  } else {
    set_cluster_attribute(kernel, function.clusters, attribute, value);
  }
}

int LoadedKernel::resident_blocks(int threads, std::uint64_t dynamic_shared_bytes) const {
  if (threads > static_cast<int>(kernel.max_threads) || dynamic_shared_bytes > dynamic_shared_limit()) return 0;
  require(threads > 0);
  return static_cast<int>(
      modelled_gpu().resident_blocks(threads, registers(), kernel.static_shared_bytes + dynamic_shared_bytes));
}

std::uint64_t LoadedKernel::available_shared_bytes(int blocks, int threads) const {
  require(blocks > 0 && resident_blocks(threads, 0) >= blocks);
  std::uint64_t bytes = 0;
  for (std::uint64_t step = 1 << 17; step != 0; step /= 2) {
    if (resident_blocks(threads, bytes + step) >= blocks) bytes += step;
  }
  return bytes;
}

int LoadedKernel::resident_clusters(const LaunchShape& shape) const {
  const std::optional<Dim3> size = cluster_rules().size_for(shape.attributes);
  require(size.has_value(), cudaErrorInvalidClusterSize);
  // The grid does not matter here, and programs often leave it unset.
  require(!cluster_rules().object_to({*size, shape.block, 0, shape.attributes}), cudaErrorInvalidClusterSize);
  const int blocks = resident_blocks(static_cast<int>(shape.block.volume()), shape.dynamic_shared_bytes);
  return static_cast<int>(modelled_gpu().resident_clusters(size->volume(), blocks));
}

int LoadedKernel::max_cluster_blocks(const LaunchShape& shape) const {
  if (resident_blocks(static_cast<int>(shape.block.volume()), shape.dynamic_shared_bytes) == 0) return 0;
  const std::optional<Dim3> size = cluster_rules().required();
  return static_cast<int>(size ? size->volume() : cluster_rules().max_blocks());
}

engine::KernelParameter LoadedKernel::parameter(std::size_t index) const {
  require(index < kernel.parameters.size());
  return kernel.parameters[index];
}

void check_shape(const engine::Kernel& kernel, RegisterCounts& registers, const LaunchShape& shape,
                 std::uint32_t dynamic_shared_limit, const ClusterSettings& clusters, const CallSite* site) {
  const auto objection = object_to(kernel, registers, shape, dynamic_shared_limit, clusters);
  if (!objection) return;
  report({.kind = FindingKind::launch_error,
          .message = kernel_display_name(kernel.name) + " was not launched: " + objection->message,
          .place = (site != nullptr ? *site : CallSite::here()).place(),
          .hint = objection->hint,
          .kernel = kernel.name});
  throw ApiFailure{objection->status};
}

KernelLaunch prepare_launch(const LoadedKernel& loaded, const LaunchShape& shape, void** arguments, void** extra,
                            const CallSite* site) {
  const engine::Kernel& kernel = loaded.kernel;
  const std::shared_ptr<RegisterCounts>& registers = loaded.function.library->registers();
  if (kernel.required_cluster &&
      loaded.module->source().find_function(kernel.name)->directives.contains("blocksareclusters"))
    refuse("the CPU engine does not implement .blocksareclusters, with which a grid counts clusters");
  check_shape(kernel, *registers, shape, loaded.dynamic_shared_limit(), loaded.function.clusters, site);
  KernelLaunch launch{loaded.module, &kernel,
                      shape,         std::vector<std::byte>(kernel.parameter_bytes),
                      loaded.key,    site != nullptr ? *site : CallSite::here(),
                      registers,     loaded.cluster_rules().size_for(shape.attributes)};
  if (kernel.parameters.empty()) return launch;
  require((arguments == nullptr) != (extra == nullptr));
  if (extra != nullptr) {
    const auto packed = packed_arguments(extra);
    require(packed.size() >= kernel.parameters.back().offset + kernel.parameters.back().size);
    std::copy_n(packed.begin(), std::min(packed.size(), launch.parameters.size()), launch.parameters.begin());
    return launch;
  }
  for (const engine::KernelParameter& parameter : kernel.parameters) {
    require(*arguments != nullptr);
    std::memcpy(launch.parameters.data() + parameter.offset, *arguments++, parameter.size);
  }
  return launch;
}

void set_attributes(KernelLaunch& launch, const LaunchAttributes& attributes) {
  const Function& function = library_registry().function(launch.key);
  LaunchShape shape = launch.shape;
  shape.attributes = attributes;
  check_shape(*launch.kernel, *launch.registers, shape, shape.dynamic_shared_bytes, function.clusters);
  launch.shape = shape;
  launch.cluster = ClusterRules(*launch.kernel, function.clusters).size_for(attributes);
}

}  // namespace warpgauge::cuda
