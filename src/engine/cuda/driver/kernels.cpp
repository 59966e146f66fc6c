#include <algorithm>

#include "engine/cuda/driver/api.hpp"

using namespace warpgauge::cuda;

namespace {

CUresult launch(CUfunction function, const LaunchShape& shape, CUstream stream, void** arguments, void** extra) {
  return driver_call([&](Runtime& runtime) {
    runtime.streams.submit(stream, prepare_launch(runtime.kernel(function), shape, arguments, extra));
  });
}

LaunchShape shape_of(const CUlaunchConfig* config) {
  LaunchShape shape{{required(config).gridDimX, config->gridDimY, config->gridDimZ},
                    {config->blockDimX, config->blockDimY, config->blockDimZ},
                    config->sharedMemBytes};
  shape.attributes.apply(attributes_of(*config));
  return shape;
}

std::size_t value_of(const cudaFuncAttributes& attributes, CUfunction_attribute attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return attributes.maxThreadsPerBlock;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return attributes.sharedSizeBytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
      return attributes.constSizeBytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      return attributes.localSizeBytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return attributes.numRegs;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return attributes.ptxVersion;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return attributes.binaryVersion;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return attributes.maxDynamicSharedSizeBytes;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return attributes.preferredShmemCarveout;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
      return attributes.clusterDimMustBeSet;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
      return attributes.requiredClusterWidth;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
      return attributes.requiredClusterHeight;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      return attributes.requiredClusterDepth;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      return attributes.nonPortableClusterSizeAllowed;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      return attributes.clusterSchedulingPolicyPreference;
    default:
      require(static_cast<unsigned>(attribute) < CU_FUNC_ATTRIBUTE_MAX);
      return 0;
  }
}

}  // namespace

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void** extra) {
  return launch(function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}, stream, arguments,
                extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                   CUstream stream, void** arguments) {
  return launch(function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, {.cooperative = true}},
                stream, arguments, nullptr);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  return driver_call([&](Runtime& runtime) {
    KernelLaunch prepared = prepare_launch(runtime.kernel(function), shape_of(config), arguments, extra);
    runtime.streams.submit_launch(config->hStream, std::move(prepared), attributes_of(*config));
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return driver_call([&](Runtime& runtime) {
    const bool needs_registers =
        attribute == CU_FUNC_ATTRIBUTE_NUM_REGS || attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
    required(value) = static_cast<int>(value_of(runtime.kernel(function).attributes(needs_registers), attribute));
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return driver_call([&](Runtime& runtime) {
    runtime.kernel(function).set_attribute(static_cast<cudaFuncAttribute>(attribute), value);
  });
}

// A kernel and its function have the same handle, and all devices are alike.

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice /*device*/) {
  return cuFuncGetAttribute(value, attribute, reinterpret_cast<CUfunction>(kernel));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice /*device*/) {
  return cuFuncSetAttribute(reinterpret_cast<CUfunction>(kernel), attribute, value);
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return cuFuncGetName(name, reinterpret_cast<CUfunction>(kernel));
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  return cuFuncGetParamInfo(reinterpret_cast<CUfunction>(kernel), index, offset, size);
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache /*preference*/) {
  return driver_call([&](Runtime& runtime) { runtime.kernel(function); });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return driver_call([&](Runtime&) { required(name) = library_registry().function(function).name.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return driver_call([&](Runtime& runtime) {
    const auto parameter = runtime.kernel(function).parameter(index);
    required(offset) = parameter.offset;
    write_optional(size, parameter.size);
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return driver_call(
      [&](Runtime& runtime) { required(blocks) = runtime.kernel(function).resident_blocks(threads, shared_bytes); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function, int threads,
                                                              size_t shared_bytes, unsigned /*flags*/) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_of, size_t shared_bytes, int most_threads) {
  return driver_call([&](Runtime& runtime) {
    const LoadedKernel loaded = runtime.kernel(function);
    const int kernel_limit = static_cast<int>(loaded.max_threads());
    required(grid) = required(block) = 0;
    int most_resident = 0;
    for (int threads = most_threads > 0 ? std::min(most_threads, kernel_limit) : kernel_limit; threads > 0;
         threads = (threads - 1) / 32 * 32) {
      const int blocks =
          loaded.resident_blocks(threads, shared_bytes_of != nullptr ? shared_bytes_of(threads) : shared_bytes);
      if (blocks * threads <= most_resident) continue;
      most_resident = blocks * threads;
      *grid = blocks * device_attribute(cudaDevAttrMultiProcessorCount, runtime.device());
      *block = threads;
    }
  });
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction function, const CUlaunchConfig* config) {
  return driver_call(
      [&](Runtime& runtime) { required(clusters) = runtime.kernel(function).resident_clusters(shape_of(config)); });
}

CUresult cuOccupancyMaxPotentialClusterSize(int* blocks, CUfunction function, const CUlaunchConfig* config) {
  return driver_call(
      [&](Runtime& runtime) { required(blocks) = runtime.kernel(function).max_cluster_blocks(shape_of(config)); });
}
