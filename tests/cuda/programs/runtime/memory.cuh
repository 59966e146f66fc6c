#pragma once

#include <unistd.h>

#include <string>

CASE(device_describes_itself) {
  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 0));
  EXPECT(std::strstr(properties.name, "CPU engine") != nullptr);
  EXPECT(properties.major == 9 && properties.warpSize == 32 && properties.sharedMemPerBlockOptin == 227 << 10);
  EXPECT(properties.maxThreadsDim[2] == 64 && properties.maxGridSize[1] == 65535);
  EXPECT(properties.maxTexture2DLinear[2] == 2097120 && properties.maxSurface2DLayered[2] == 2048);
  EXPECT(properties.clusterLaunch == 1);
}

CASE(occupancy_follows_threads_and_shared_memory) {
  int blocks = 0, grid = 0, block = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 32, 0));
  EXPECT(blocks == 32);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 700, 0));
  EXPECT(blocks == 2);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 128, 48 << 10));
  EXPECT(blocks == 4);
  OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
  EXPECT(block == 1024 && grid == 2 * 132);
  size_t bytes = 0;
  OK(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, add, 8, 128));
  EXPECT(bytes == (228 << 10) / 8 - 1024);
}

cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

CASE(kernels_reach_pinned_managed_and_registered_memory) {
  int *pinned, *managed, *mapped;
  std::vector<int> registered(32);
  OK(cudaMallocHost(&pinned, 128));
  OK(cudaMallocManaged(&managed, 128));
  OK(cudaHostRegister(registered.data(), 128, cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer(&mapped, registered.data(), 0));
  OK(cudaMemPrefetchAsync(managed, 128, {cudaMemLocationTypeDevice, 0}, 0));
  for (int* values : {pinned, managed, mapped}) {
    for (int i = 0; i < 32; ++i) values[i] = i;
    add<<<1, 32>>>(values, 5);
    OK(cudaDeviceSynchronize());
    EXPECT(values[31] == 36);
  }
  EXPECT(type_of(pinned) == cudaMemoryTypeHost && type_of(managed + 3) == cudaMemoryTypeManaged);
  EXPECT(type_of(Buffer<int>(1)) == cudaMemoryTypeDevice);
  OK(cudaHostUnregister(registered.data()));
  EXPECT(type_of(mapped) == cudaMemoryTypeUnregistered);
  OK(cudaMemcpy(managed, mapped, 128, cudaMemcpyDefault));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(managed));
}

CASE(pitched_copies_move_only_their_box) {
  cudaPitchedPtr volume;
  OK(cudaMalloc3D(&volume, {10, 4, 3}));
  OK(cudaMemset3D(volume, 99, {10, 4, 3}));
  std::vector<char> box = counting<char>(2 * 2 * 2), slice(40);
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {box.data(), 2, 2, 2};
  copy.dstPtr = volume;
  copy.dstPos = {3, 1, 1};
  copy.extent = {2, 2, 2};
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
  const char* last_slice = static_cast<char*>(volume.ptr) + 2 * 4 * volume.pitch;
  OK(cudaMemcpy2D(slice.data(), 10, last_slice, volume.pitch, 10, 4, cudaMemcpyDeviceToHost));
  std::vector<char> expected(40, 99);
  expected[13] = 4, expected[14] = 5, expected[23] = 6, expected[24] = 7;
  EXPECT(slice == expected);
  OK(cudaFree(volume.ptr));
}

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int weighted_total;
__managed__ int managed_scale = 10;
__global__ void weigh() { atomicAdd(&weighted_total, weights[threadIdx.x] * managed_scale); }

CASE(symbols_are_read_and_written_by_name) {
  const int weight = 100;
  int total = 0;
  size_t size = 0;
  EXPECT(managed_scale == 10);
  managed_scale = 2;
  OK(cudaMemcpyToSymbol(weights, &weight, sizeof weight, sizeof(int)));
  weigh<<<1, 4>>>();
  OK(cudaMemcpyFromSymbol(&total, weighted_total, sizeof total));
  OK(cudaGetSymbolSize(&size, weights));
  EXPECT(total == 216 && size == 16);
}

CASE(each_device_has_its_own_symbols) {
  int count = 0, total = -1, can_access = 0;
  OK(cudaGetDeviceCount(&count));
  EXPECT(count == 2);
  Buffer<int> first(32, 1);
  OK(cudaSetDevice(1));
  Buffer<int> second(32);
  OK(cudaDeviceCanAccessPeer(&can_access, 1, 0));
  OK(cudaDeviceEnablePeerAccess(0, 0));
  EXPECT(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
  add<<<1, 32>>>(first, 1);
  OK(cudaMemcpyPeer(second, 1, first, 0, 128));
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, second));
  EXPECT(can_access == 1 && attributes.device == 1 && second.at(31) == 2);
  managed_scale = 3;
  weigh<<<1, 4>>>();
  OK(cudaMemcpyFromSymbol(&total, weighted_total, sizeof total));
  EXPECT(total == 30);
  OK(cudaSetDevice(0));
  OK(cudaMemcpyFromSymbol(&total, weighted_total, sizeof total));
  EXPECT(total == 0);
  weigh<<<1, 2>>>();
  OK(cudaMemcpyFromSymbol(&total, weighted_total, sizeof total));
  EXPECT(total == 9);
}

CASE(pools_count_their_bytes) {
  cudaMemPool_t pool;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  int* values;
  OK(cudaMallocAsync(&values, 4096, nullptr));
  OK(cudaMemsetAsync(values, 0, 4096));
  add<<<4, 256>>>(values, 1);
  OK(cudaFreeAsync(values, nullptr));
  OK(cudaStreamSynchronize(nullptr));
  uint64_t used = 1, most = 0;
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most));
  EXPECT(used == 0 && most == 4096);
}

CASE(an_allocation_past_the_limit_fails_and_others_go_on) {
  size_t free = 0, total = 0;
  void* pointer;
  OK(cudaMemGetInfo(&free, &total));
  // This is more than an H100 has too, so the program is not warned of the engine's limit.
  EXPECT(cudaMalloc(&pointer, total + (size_t{80} << 30)) == cudaErrorMemoryAllocation);
  EXPECT(cudaMalloc(&pointer, SIZE_MAX) == cudaErrorMemoryAllocation);
  EXPECT(cudaMallocPitch(&pointer, &free, SIZE_MAX / 2, 4) == cudaErrorMemoryAllocation);
  EXPECT(Buffer<int>(1, 7).at(0) == 7);
}

CASE(reset_frees_everything) {
  void* pointer;
  size_t before = 0, after = 0, total = 0;
  OK(cudaMemGetInfo(&before, &total));
  OK(cudaMalloc(&pointer, 1 << 20));
  OK(cudaDeviceReset());
  OK(cudaMemGetInfo(&after, &total));
  EXPECT(after == before && type_of(pointer) == cudaMemoryTypeUnregistered);
}

// The case starts this program again, and passes it the handle through a pipe on its stdin.
CASE(another_process_writes_shared_memory) {
  cudaIpcMemHandle_t handle;
  if (std::getenv("IS_IMPORTER") != nullptr) {
    void* values;
    EXPECT(read(STDIN_FILENO, &handle, sizeof handle) == sizeof handle);
    OK(cudaIpcOpenMemHandle(&values, handle, cudaIpcMemLazyEnablePeerAccess));
    add<<<1, 32>>>(static_cast<int*>(values), 100);
    OK(cudaIpcCloseMemHandle(values));
    return;
  }
  Buffer<int> values(counting<int>(32));
  OK(cudaIpcGetMemHandle(&handle, values));
  const std::string command =
      "IS_IMPORTER=1 /proc/" + std::to_string(getpid()) + "/exe another_process_writes_shared_memory";
  FILE* importer = popen(command.c_str(), "w");
  std::fwrite(&handle, sizeof handle, 1, importer);
  OK(pclose(importer));
  EXPECT(values.at(31) == 131);
}
