#pragma once

#include <cstring>
#include <type_traits>

#include "engine/cuda/core/device.hpp"
#include "engine/cuda/runtime/api.hpp"

namespace warpgauge::cuda {

/// Fills the fields that CUDA 12's and 13's cudaDeviceProp both have, at different offsets.
template <class Properties>
void fill_properties(Runtime& runtime, Properties& properties, int device) {
  // The attributes of an array's elements are numbered in a row.
  const auto set = [&]<class Field>(Field& field, cudaDeviceAttr attribute) {
    if constexpr (std::is_array_v<Field>) {
      int number = attribute;
      for (int& element : field) element = device_attribute(static_cast<cudaDeviceAttr>(number++), device);
    } else {
      field = device_attribute(attribute, device);
    }
  };
  runtime.contexts.checked(device);
  std::memset(&properties, 0, sizeof properties);
  copy_text(device_name, properties.name, sizeof properties.name);
  properties.uuid = device_uuid(device);
  properties.totalGlobalMem = runtime.engine.memory().limit_bytes();
  set(properties.sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock);
  set(properties.regsPerBlock, cudaDevAttrMaxRegistersPerBlock);
  set(properties.warpSize, cudaDevAttrWarpSize);
  set(properties.memPitch, cudaDevAttrMaxPitch);
  set(properties.maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock);
  set(properties.maxThreadsDim, cudaDevAttrMaxBlockDimX);
  set(properties.maxGridSize, cudaDevAttrMaxGridDimX);
  set(properties.totalConstMem, cudaDevAttrTotalConstantMemory);
  set(properties.major, cudaDevAttrComputeCapabilityMajor);
  set(properties.minor, cudaDevAttrComputeCapabilityMinor);
  set(properties.textureAlignment, cudaDevAttrTextureAlignment);
  set(properties.texturePitchAlignment, cudaDevAttrTexturePitchAlignment);
  set(properties.multiProcessorCount, cudaDevAttrMultiProcessorCount);
  set(properties.canMapHostMemory, cudaDevAttrCanMapHostMemory);
  set(properties.maxTexture1D, cudaDevAttrMaxTexture1DWidth);
  set(properties.maxTexture1DMipmap, cudaDevAttrMaxTexture1DMipmappedWidth);
  set(properties.maxTexture2D, cudaDevAttrMaxTexture2DWidth);
  set(properties.maxTexture2DMipmap, cudaDevAttrMaxTexture2DMipmappedWidth);
  set(properties.maxTexture2DLinear, cudaDevAttrMaxTexture2DLinearWidth);
  set(properties.maxTexture2DGather, cudaDevAttrMaxTexture2DGatherWidth);
  set(properties.maxTexture3D, cudaDevAttrMaxTexture3DWidth);
  set(properties.maxTexture3DAlt, cudaDevAttrMaxTexture3DWidthAlt);
  set(properties.maxTextureCubemap, cudaDevAttrMaxTextureCubemapWidth);
  set(properties.maxTexture1DLayered, cudaDevAttrMaxTexture1DLayeredWidth);
  set(properties.maxTexture2DLayered, cudaDevAttrMaxTexture2DLayeredWidth);
  set(properties.maxTextureCubemapLayered, cudaDevAttrMaxTextureCubemapLayeredWidth);
  set(properties.maxSurface1D, cudaDevAttrMaxSurface1DWidth);
  set(properties.maxSurface2D, cudaDevAttrMaxSurface2DWidth);
  set(properties.maxSurface3D, cudaDevAttrMaxSurface3DWidth);
  set(properties.maxSurface1DLayered, cudaDevAttrMaxSurface1DLayeredWidth);
  set(properties.maxSurface2DLayered, cudaDevAttrMaxSurface2DLayeredWidth);
  set(properties.maxSurfaceCubemap, cudaDevAttrMaxSurfaceCubemapWidth);
  set(properties.maxSurfaceCubemapLayered, cudaDevAttrMaxSurfaceCubemapLayeredWidth);
  set(properties.surfaceAlignment, cudaDevAttrSurfaceAlignment);
  set(properties.pciBusID, cudaDevAttrPciBusId);
  set(properties.asyncEngineCount, cudaDevAttrAsyncEngineCount);
  set(properties.unifiedAddressing, cudaDevAttrUnifiedAddressing);
  set(properties.memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth);
  set(properties.l2CacheSize, cudaDevAttrL2CacheSize);
  set(properties.persistingL2CacheMaxSize, cudaDevAttrMaxPersistingL2CacheSize);
  set(properties.maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor);
  set(properties.streamPrioritiesSupported, cudaDevAttrStreamPrioritiesSupported);
  set(properties.globalL1CacheSupported, cudaDevAttrGlobalL1CacheSupported);
  set(properties.localL1CacheSupported, cudaDevAttrLocalL1CacheSupported);
  set(properties.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  set(properties.regsPerMultiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor);
  set(properties.managedMemory, cudaDevAttrManagedMemory);
  set(properties.concurrentManagedAccess, cudaDevAttrConcurrentManagedAccess);
  set(properties.computePreemptionSupported, cudaDevAttrComputePreemptionSupported);
  set(properties.canUseHostPointerForRegisteredMem, cudaDevAttrCanUseHostPointerForRegisteredMem);
  set(properties.cooperativeLaunch, cudaDevAttrCooperativeLaunch);
  set(properties.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  set(properties.maxBlocksPerMultiProcessor, cudaDevAttrMaxBlocksPerMultiprocessor);
  set(properties.accessPolicyMaxWindowSize, cudaDevAttrMaxAccessPolicyWindowSize);
  set(properties.reservedSharedMemPerBlock, cudaDevAttrReservedSharedMemoryPerBlock);
  set(properties.hostRegisterSupported, cudaDevAttrHostRegisterSupported);
  set(properties.hostRegisterReadOnlySupported, cudaDevAttrHostRegisterReadOnlySupported);
  set(properties.memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported);
  set(properties.memoryPoolSupportedHandleTypes, cudaDevAttrMemoryPoolSupportedHandleTypes);
  set(properties.ipcEventSupported, cudaDevAttrIpcEventSupport);
  set(properties.clusterLaunch, cudaDevAttrClusterLaunch);
}

}  // namespace warpgauge::cuda
