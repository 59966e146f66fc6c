// Small programs whose accesses can be counted by hand, for the profiler. Usage: patterns CASE [NUMBER]
// A comment of the form `// @name` lets a test find a line.

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>
#include <warpgauge/range.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

// NVIDIA's wheel of the runtime lacks their header.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__device__ float table[256];

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];  // @add
}

__global__ void gather(const float* in, float* out, int stride) {
  out[threadIdx.x] = in[threadIdx.x * stride];  // @gather
}

__global__ void look_up(float* out) { out[threadIdx.x] = table[threadIdx.x]; }

// Two warps. Each thread reads a word that the other warp wrote, and all read `scale`.
__global__ void reverse(const float* in, const float* scale, float* out) {
  __shared__ float tile[64];
  tile[threadIdx.x] = in[threadIdx.x];  // @fill_tile
  __syncthreads();
  const float value = tile[63 - threadIdx.x];                     // @read_tile
  out[threadIdx.x % 32 * 2 + threadIdx.x / 32] = value * *scale;  // @interleave
}

// Block b makes b atomic additions in each thread.
__global__ void staircase(int* counts) {
#pragma unroll 1
  for (unsigned i = 0; i < blockIdx.x; ++i) atomicAdd(&counts[threadIdx.x], 1);  // @climb
}

__global__ void sgemm(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][16], right[16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    left[y][x] = a[row * n + base + x];
    right[y][x] = b[(base + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

struct Floats {
  explicit Floats(size_t count) { cudaMalloc(&data, count * sizeof(float)); }  // @floats
  ~Floats() { cudaFree(data); }
  operator float*() const { return data; }
  float* data = nullptr;
};

void vectors(int) {
  const Floats a(1000), b(1000), c(1000), wide(1 << 20);
  float host[1000] = {1, 2};
  cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice);  // @upload
  cudaMemset(b, 0, sizeof host);
  add<<<4, 256>>>(a, b, c, 1000);  // @first_add
  add<<<1, 128>>>(a, b, c, 100);
  gather<<<1, 256>>>(wide, a, 4096);
  look_up<<<1, 64>>>(b);
  cudaMemcpy(host, c, sizeof host, cudaMemcpyDeviceToHost);
  std::printf("%g %g\n", host[0], host[1]);
}

void tile(int) {
  const Floats in(64), scale(1), out(64);
  reverse<<<1, 64>>>(in, scale, out);
}

void uneven(int) {
  const Floats counts(32);
  staircase<<<4, 32>>>(reinterpret_cast<int*>(counts.data));
}

void product(int n) {
  const Floats a(n * n), b(n * n), c(n * n);
  sgemm<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(a, b, c, n);
}

void lifetimes(int) {
  float *early, *late, *unused, *busy;
  cudaMalloc(&early, 4 << 20);   // @early
  cudaMalloc(&late, 2 << 20);    // @late
  cudaMalloc(&unused, 3 << 20);  // @unused
  cudaMalloc(&busy, 1 << 20);    // @busy
  gather<<<1, 32>>>(early, busy, 1);
  for (int i = 0; i < 4; ++i) gather<<<1, 32>>>(busy + 32, busy, 1);
  gather<<<1, 32>>>(busy, late, 1);
  cudaFree(early), cudaFree(late), cudaFree(busy);
}

void managed(int) {
  constexpr int n = 1 << 18;
  float *weights, *out, *sparse;
  cudaMallocManaged(&weights, 4 * n);  // @weights
  cudaMallocManaged(&out, 4 * n);
  cudaMallocManaged(&sparse, 8 * n);
  for (int i = 0; i < 2; ++i) add<<<n / 256, 256>>>(weights, weights, out, n);
  gather<<<1, 32>>>(sparse, out, 1024);
  cudaFree(weights), cudaFree(out), cudaFree(sparse);
}

// Two branches, launched three times.
void graph(int) {
  const Floats a(1000), b(1000), c(1000), wide(1 << 13), narrow(32);
  cudaStream_t first, second;
  cudaEvent_t forked, joined;
  cudaGraph_t captured;
  cudaGraphExec_t executable;
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&forked), cudaEventCreate(&joined);
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  cudaEventRecord(forked, first), cudaStreamWaitEvent(second, forked);
  add<<<4, 256, 0, first>>>(a, b, c, 1000);
  gather<<<1, 32, 0, second>>>(wide, narrow, 256);
  cudaEventRecord(joined, second), cudaStreamWaitEvent(first, joined);
  if (cudaStreamEndCapture(first, &captured) != cudaSuccess) std::exit(1);
  cudaGraphInstantiate(&executable, captured);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, first);
  cudaDeviceSynchronize();
}

// The calls that were made while an H100's callbacks were recorded.
void recorded(int) {
  const Floats a(256), b(256), c(256);
  float host[32] = {};
  cudaMemset(a, 0, 1024), cudaMemset(b, 0, 1024);
  cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice);
  add<<<1, 32>>>(a, b, c, 32);
  cudaStream_t stream;
  cudaGraph_t captured;
  cudaGraphExec_t executable;
  cudaStreamCreate(&stream), cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  add<<<1, 32, 0, stream>>>(a, b, c, 32);
  sgemm<<<1, dim3(16, 16), 0, stream>>>(a, b, c, 16);
  cudaStreamEndCapture(stream, &captured), cudaGraphInstantiate(&executable, captured),
      cudaGraphLaunch(executable, stream);
  cudaDeviceSynchronize();
}

// Launch number k reads 8 k floats.
void ranges(int) {
  const Floats in(256), out(256);
  gather<<<1, 8>>>(in, out, 1);
  {
    const warpgauge::ScopedRange range("own");
    gather<<<1, 16>>>(in, out, 1);
  }
  nvtxRangePushA("<nvtx>");
  gather<<<1, 24>>>(in, out, 1);
  nvtxRangePop();
  cudaProfilerStart();
  gather<<<1, 32>>>(in, out, 1);
  cudaProfilerStop();
  gather<<<1, 40>>>(in, out, 1);
}

void two_gpus(int) {
  for (int device = 0; device < 2; ++device) {
    cudaSetDevice(device);
    const Floats in(256 << device), out(256);
    for (int i = 0; i <= device; ++i) gather<<<1, 32>>>(in, out, 1);
  }
}

void many(int launches) {
  const Floats in(32), out(32);
  for (int i = 0; i < launches; ++i) gather<<<1, 32>>>(in, out, 1);
}

// Raises this signal, or with 0 says that it is ready and waits for SIGUSR1.
void dies(int signal) {
  std::signal(SIGUSR1, [](int) { _exit(42); });
  const Floats in(32), out(32);
  gather<<<1, 32>>>(in, out, 1);
  cudaDeviceSynchronize();
  usleep(500'000);
  if (signal != 0) std::raise(signal);
  std::puts("ready"), std::fflush(stdout);
  pause();
}

void faults(int) {
  const Floats in(32), out(32);
  gather<<<1, 32>>>(in, out, 1);
  add<<<1, 32>>>(in, in, nullptr, 32);
  std::exit(cudaDeviceSynchronize() == cudaSuccess ? 0 : 7);
}

// Prints the microseconds of a launch of a tiny, a memory-bound and a compute-bound kernel.
void timed(int side) {
  const int n = 16 * side * side;
  const Floats a(n), b(n), c(n);
  const auto loop = [](int count, auto launch) {
    launch(), cudaDeviceSynchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) launch();
    cudaDeviceSynchronize();
    std::printf("%.3f ",
                std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / count);
  };
  loop(5 * side, [&] { add<<<1, 32>>>(a, b, c, 32); });
  loop(side / 10, [&] { add<<<n / 256, 256>>>(a, b, c, n); });
  loop(side / 16, [&] { sgemm<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(a, b, c, side); });
  std::puts("");
}

int main(int argc, char** argv) {
#define CASE(name) \
  if (argc > 1 && std::strcmp(argv[1], #name) == 0) return name(argc > 2 ? std::atoi(argv[2]) : 0), 0;
  // clang-format off
  CASE(vectors) CASE(tile) CASE(uneven) CASE(product) CASE(lifetimes) CASE(managed) CASE(graph) CASE(recorded)
  CASE(ranges) CASE(two_gpus) CASE(many) CASE(dies) CASE(faults) CASE(timed)
  return 2;
  // clang-format on
}
