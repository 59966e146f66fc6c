// Prints the driver's answers to tensor maps and cluster shapes on both sides of each rule.
#include "tensor_maps.cuh"

#define TRY_MAP(...) \
  std::printf("output map %s: %d\n", #__VA_ARGS__, MAP_WITH(__VA_ARGS__).encode(&encoded, buffer.data))

void try_maps() {
  const DeviceWords buffer(1024);
  CUtensorMap encoded;
  TRY_MAP(map.rank = 5);
  TRY_MAP(map.rank = 0);
  TRY_MAP(map.rank = 6);
  TRY_MAP(map.offset = 8);
  TRY_MAP(map.sizes[1] = 0);
  TRY_MAP(map.sizes[2] = 1ull << 32);
  TRY_MAP(map.sizes[2] = (1ull << 32) + 1);
  TRY_MAP(map.strides[0] = 0);
  TRY_MAP(map.strides[0] = 152);
  TRY_MAP(map.strides[1] = 1ull << 40);
  TRY_MAP(map.box[0] = 4);
  TRY_MAP(map.box[1] = 256);
  TRY_MAP(map.box[1] = 257);
  TRY_MAP(map.steps[1] = 8);
  TRY_MAP(map.steps[1] = 9);
  TRY_MAP(map.steps[0] = 0);
  TRY_MAP(map.swizzle = CU_TENSOR_MAP_SWIZZLE_64B);
  TRY_MAP(map.swizzle = CU_TENSOR_MAP_SWIZZLE_128B);
  TRY_MAP(map.swizzle = 4);
  TRY_MAP(map.swizzle = 7);
  TRY_MAP(map.interleave = CU_TENSOR_MAP_INTERLEAVE_16B, map.rank = 2);
  TRY_MAP(map.interleave = CU_TENSOR_MAP_INTERLEAVE_32B);
  TRY_MAP(map.fills_nan = true, map.type = CU_TENSOR_MAP_DATA_TYPE_UINT16);
  TRY_MAP(map.type = static_cast<CUtensorMapDataType>(13));
  TRY_MAP(map.pixels = 1024);
  TRY_MAP(map.pixels = 1025);
  TRY_MAP(map.pixels = 8, map.rank = 2);
  TRY_MAP(map.pixels = 8, map.upper[0] = -6);
  TRY_MAP(map.pixels = 8, map.rank = 4, map.lower[1] = -128);
  TRY_MAP(map.pixels = 8, map.rank = 4, map.lower[1] = -129);
}

__global__ void any_cluster() {}
__global__ void __cluster_dims__(2) fixed_cluster() {}

void try_cluster(const char* name, void (*kernel)(), unsigned grid, unsigned size) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {size, 1, 1};
  const cudaLaunchConfig_t config{grid, 32, 0, nullptr, &attribute, 1};
  std::printf("output cluster %s, %u of %u: %s\n", name, size, grid,
              cudaGetErrorName(cudaLaunchKernelEx(&config, kernel)));
  // This depends on the chip, so it is recorded but not compared.
  int clusters = 0;
  if (cudaOccupancyMaxActiveClusters(&clusters, kernel, &config) == cudaSuccess)
    std::printf("fact resident clusters of %u: %d\n", size, clusters);
  cudaGetLastError();
}

int main() {
  try_maps();
  for (const unsigned size : {1, 3, 5, 8, 16}) try_cluster("portable", any_cluster, 48, size);
  cudaFuncSetAttribute(any_cluster, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  for (const unsigned size : {16, 24}) try_cluster("non-portable", any_cluster, 48, size);
  for (const unsigned size : {2, 4}) try_cluster("fixed", fixed_cluster, 48, size);
  print_end();
}
