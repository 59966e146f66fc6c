// The runtime's and the driver's side of clusters, tensor maps and dependent launches. A case that makes calls fail on
// purpose lists, in comments, the findings that they give.

#include "../../../examples/async_ptx.cuh"
#include "cases.cuh"

__global__ void write_cluster_size(unsigned* out) { asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(out[blockIdx.x])); }
__global__ void __cluster_dims__(2) in_pairs(unsigned*) {}
__global__ void __cluster_dims__() in_any_cluster(unsigned*) {}
__global__ void __launch_bounds__(32, 1, 2) in_small_clusters(unsigned*) {}

struct ClusterLaunch {
  ClusterLaunch(unsigned grid, unsigned size, unsigned preferred = 0) : config{grid, 1, 0, nullptr, attributes, 2} {
    attributes[0].val.clusterDim = {size, size != 0, size != 0};
    attributes[1].val.preferredClusterDim = {preferred, preferred != 0, preferred != 0};
  }
  cudaError_t of(void (*kernel)(unsigned*), unsigned* out = nullptr) const {
    return cudaLaunchKernelEx(&config, kernel, out);
  }

  cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributeClusterDimension},
                                       {cudaLaunchAttributePreferredClusterDimension}};
  cudaLaunchConfig_t config;
};

int major_version() {
  int major = 0;
  OK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  return major;
}

CASE(cluster_size_from_each_source) {
  Buffer<unsigned> out(16);
  OK(ClusterLaunch(16, 8).of(write_cluster_size, out));
  EXPECT(out.at(15) == 8);
  OK(ClusterLaunch(16, 2, 4).of(write_cluster_size, out));
  EXPECT(out.at(15) == (major_version() >= 10 ? 4 : 2));

  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  unsigned* pointer = out;
  void* arguments[] = {&pointer};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(write_cluster_size), 6, 1, 0, arguments};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  const ClusterLaunch in_threes(6, 3);
  OK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &in_threes.attributes[0].val));
  OK(cudaGraphKernelNodeSetParams(node, &parameters));
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(out.at(5) == 3);

  OK(cudaFuncSetAttribute(write_cluster_size, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  OK(cudaFuncSetAttribute(write_cluster_size, cudaFuncAttributeRequiredClusterWidth, 16));
  OK(cudaFuncSetAttribute(write_cluster_size, cudaFuncAttributeRequiredClusterHeight, 1));
  OK(cudaFuncSetAttribute(write_cluster_size, cudaFuncAttributeRequiredClusterDepth, 1));
  write_cluster_size<<<16, 1>>>(out);
  EXPECT(out.at(0) == 16);
}

CASE(cluster_queries) {
  cudaFuncAttributes attributes;
  OK(cudaFuncGetAttributes(&attributes, in_pairs));
  EXPECT(attributes.requiredClusterWidth == 2 && attributes.requiredClusterDepth == 1);
  EXPECT(cudaFuncSetAttribute(in_pairs, cudaFuncAttributeRequiredClusterWidth, 4) == cudaErrorNotPermitted);

  ClusterLaunch launch(2, 2);
  int count = 0, multiprocessors = 0;
  OK(cudaOccupancyMaxPotentialClusterSize(&count, write_cluster_size, &launch.config));
  EXPECT(count == 8);
  OK(cudaOccupancyMaxPotentialClusterSize(&count, in_small_clusters, &launch.config));
  EXPECT(count == 2);
  launch.config.dynamicSmemBytes = 200 << 10;
  OK(cudaFuncSetAttribute(in_pairs, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10));
  OK(cudaOccupancyMaxActiveClusters(&count, in_pairs, &launch.config));
  OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  EXPECT(count == multiprocessors / 2);
}

#define REFUSED(...) EXPECT((__VA_ARGS__) == cudaErrorInvalidClusterSize)

CASE(invalid_clusters) {
  REFUSED(ClusterLaunch(16, 16).of(write_cluster_size));  // finding: NonPortableClusterSizeAllowed raises the limit
  REFUSED(ClusterLaunch(4, 4).of(in_pairs));              // finding: requires a cluster of 2 x 1 x 1
  REFUSED(ClusterLaunch(4, 0).of(in_any_cluster));        // finding: must be launched with a cluster size
  REFUSED(ClusterLaunch(4, 4).of(in_small_clusters));     // finding: 2 blocks that its __launch_bounds__ allow
}

CASE(invalid_tensor_maps) {
  Buffer<float> data(64);
  CUtensorMap map;
  const cuuint64_t sizes[] = {64, 1}, pitch = 256, odd_pitch = 260;
  const cuuint32_t box[] = {64, 1}, steps[] = {1, 1};
#define ENCODE(pitch, swizzle) \
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, data, sizes, &pitch, box, steps, {}, swizzle, {}, {})
  EXPECT(ENCODE(odd_pitch, {}) == CUDA_ERROR_INVALID_VALUE);                      // finding: is 260 bytes
  EXPECT(ENCODE(pitch, CU_TENSOR_MAP_SWIZZLE_128B) == CUDA_ERROR_INVALID_VALUE);  // finding: the swizzle's 128
  OK(ENCODE(pitch, {}));
  EXPECT(cuTensorMapReplaceAddress(&map, data + 1) == CUDA_ERROR_INVALID_VALUE);  // finding: aligned to 16 bytes
}

__global__ void load_first(const __grid_constant__ CUtensorMap map, int* out) {
  __shared__ alignas(128) int tile[4];
  __shared__ uint64_t full;
  mbarrier_init(&full, 1);
  mbarrier_arrive_expecting(&full, sizeof tile);
  tma_load(tile, &map, 0, 0, &full);
  mbarrier_wait(&full, 0);
  *out = tile[0];
}

CASE(map_with_a_replaced_address_and_the_bit_that_cutlass_clears) {
  Buffer<int> data(4, 7), out(1);
  CUtensorMap map = make_tensor_map<int>(nullptr, {1, 4}, {1, 4});
  OK(cuTensorMapReplaceAddress(&map, data));
  map.opaque[1] &= ~(1ull << 21);
  load_first<<<1, 1>>>(map, out);
  EXPECT(out.at(0) == 7);
}

__global__ void increment(int* value) { ++*value; }

CASE(dependent_of_a_kernel_that_never_triggers) {
  Buffer<int> value{0};
  Stream first, second;
  cudaEvent_t event;
  OK(cudaDeviceSynchronize());
  OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  cudaLaunchAttribute attributes[] = {{cudaLaunchAttributeProgrammaticStreamSerialization},
                                      {cudaLaunchAttributeProgrammaticEvent}};
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].val.programmaticEvent.event = event;
  const cudaLaunchConfig_t config{1, 1, 0, first, attributes, 2};
  for (int i = 0; i < 2; ++i) OK(cudaLaunchKernelEx(&config, increment, value.data()));
  OK(cudaStreamWaitEvent(second, event));
  increment<<<1, 1, 0, second>>>(value);
  OK(cudaDeviceSynchronize());
  EXPECT(value.at(0) == 3);
}
