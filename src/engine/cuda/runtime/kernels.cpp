#include <cuda_runtime_api.h>

#include "engine/cuda/runtime/api.hpp"

using namespace warpgauge::cuda;

namespace {

cudaError_t launch(const void* kernel, const LaunchShape& shape, void** arguments, cudaStream_t stream) {
  return call([&](Runtime& runtime) {
    runtime.streams.submit(stream, prepare_launch(runtime.kernel(kernel), shape, arguments));
  });
}

LaunchShape shape_of(const cudaLaunchConfig_t* config) {
  LaunchShape shape{to_dim3(required(config).gridDim), to_dim3(config->blockDim), config->dynamicSmemBytes};
  shape.attributes.apply(attributes_of(*config));
  return shape;
}

/// For hints to caches that the engine does not have.
cudaError_t check_kernel(const void* kernel) {
  return call([&](Runtime& runtime) { runtime.kernel(kernel); });
}

}  // namespace

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  return launch(kernel, {to_dim3(grid), to_dim3(block), shared_bytes}, arguments, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return launch(kernel, {to_dim3(grid), to_dim3(block), shared_bytes, {.cooperative = true}}, arguments, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  return call([&](Runtime& runtime) {
    KernelLaunch prepared = prepare_launch(runtime.kernel(kernel), shape_of(config), arguments);
    runtime.streams.submit_launch(config->stream, std::move(prepared), attributes_of(*config));
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return call([&](Runtime& runtime) { required(attributes) = runtime.kernel(kernel).attributes(); });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return call([&](Runtime& runtime) { runtime.kernel(kernel).set_attribute(attribute, value); });
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache /*preference*/) { return check_kernel(kernel); }

cudaError_t cudaFuncSetSharedMemConfig(const void* kernel, cudaSharedMemConfig /*banks*/) {
  return check_kernel(kernel);
}

cudaError_t cudaFuncGetName(const char** name, const void* kernel) {
  return call([&](Runtime&) { required(name) = library_registry().function(kernel).name.c_str(); });
}

cudaError_t cudaFuncGetParamInfo(const void* kernel, size_t index, size_t* offset, size_t* size) {
  return call([&](Runtime& runtime) {
    const auto parameter = runtime.kernel(kernel).parameter(index);
    required(offset) = parameter.offset;
    write_optional(size, parameter.size);
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* kernel) {
  return call(
      [&](Runtime&) { required(function) = reinterpret_cast<cudaFunction_t>(&library_registry().function(kernel)); });
}

cudaError_t cudaGetKernel(cudaKernel_t* handle, const void* kernel) {
  return call(
      [&](Runtime&) { required(handle) = reinterpret_cast<cudaKernel_t>(&library_registry().function(kernel)); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                          size_t shared_bytes) {
  return call(
      [&](Runtime& runtime) { required(blocks) = runtime.kernel(kernel).resident_blocks(threads, shared_bytes); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   size_t shared_bytes, unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* kernel, int blocks, int threads) {
  return call(
      [&](Runtime& runtime) { required(bytes) = runtime.kernel(kernel).available_shared_bytes(blocks, threads); });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* kernel, const cudaLaunchConfig_t* config) {
  return call(
      [&](Runtime& runtime) { required(clusters) = runtime.kernel(kernel).resident_clusters(shape_of(config)); });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* kernel, const cudaLaunchConfig_t* config) {
  return call(
      [&](Runtime& runtime) { required(blocks) = runtime.kernel(kernel).max_cluster_blocks(shape_of(config)); });
}
