// Built with -rdc beside separate_part.cu, and with a default stream per thread. Usage: separate CASE

#include "cases.cuh"

extern __device__ int offset;
__device__ int shifted(int value);

__global__ void shift(int* values) { values[threadIdx.x] = shifted(values[threadIdx.x]) + offset; }

CASE(objects_are_linked) {
  Buffer<int> values(counting<int>(32));
  shift<<<1, 32>>>(values);
  EXPECT(values.at(3) == 203);
}

CASE(the_default_stream_is_captured) {
  Buffer<int> values(32, 0);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  shift<<<1, 32>>>(values);
  OK(cudaStreamEndCapture(nullptr, &graph));
  EXPECT(values.at(0) == 0);
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(values.at(0) == 200);
}

__global__ void add_halves(int* values, int count) { values[0] += values[count / 2]; }

/// The tail launch must wait for both halves, and for all that they launch.
__global__ void sum_recursively(int* values, int count) {
  if (count == 1) return;
  if (threadIdx.x == 0) add_halves<<<1, 1, 0, cudaStreamTailLaunch>>>(values, count);
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  sum_recursively<<<1, 2, 0, stream>>>(values + threadIdx.x * count / 2, count / 2);
  cudaStreamDestroy(stream);
}

CASE(kernels_launch_kernels) {
  Buffer<int> values(counting<int>(64));
  sum_recursively<<<1, 2>>>(values, 64);
  EXPECT(values.at(0) == 63 * 64 / 2);
}
