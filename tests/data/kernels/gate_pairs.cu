// Kernels in two versions each. With -DCHANGED, those named slower_* get slower in an ordinary way, and those named
// same_* are refactored without changing their speed.

#ifdef CHANGED
#define EITHER(before, after) after
#else
#define EITHER(before, after) before
#endif

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void slower_by_doubles(const float* in, float* out, int n) {
  const int i = INDEX;
  if (i >= n) return;
  EITHER(float, double) x = in[i] / 16, sum = 0;
#pragma unroll
  for (int k = 0; k < 200; ++k) sum = sum * x + 1;
  out[i] = sum;
}

__global__ void slower_by_divisions(const float* in, float* out, int n) {
  const int i = INDEX;
  if (i >= n) return;
  const float divisor = 2 + fabsf(in[i]), factor = 1 / divisor;
  float value = 1;
#pragma unroll
  for (int k = 0; k < 32; ++k) value = EITHER(value * factor, value / divisor) + 1;
  out[i] = value;
}

__global__ void slower_by_contention(const float* in, float* total, int n) {
  const int i = INDEX;
  float value = i < n ? in[i] : 0;
  for (int step = EITHER(16, 0); step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
  if (EITHER(threadIdx.x % 32 == 0, true)) atomicAdd(total, value);
}

__global__ void slower_by_columns(const float* in, float* out, int rows, int cols) {
  const int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < cols && y < rows) out[EITHER(y * cols + x, x * rows + y)] = in[EITHER(y * cols + x, x * rows + y)];
}

__global__ void slower_by_bank_conflicts(const float* in, float* out, int n) {
  __shared__ float table[32][EITHER(33, 32)];
  for (int k = threadIdx.x; k < 1024; k += blockDim.x) table[k / 32][k % 32] = k;
  __syncthreads();
  const int i = INDEX;
  if (i >= n) return;
  float sum = in[i];
  for (int k = 0; k < 32; k += 4) sum += table[threadIdx.x % 32][k];
  out[i] = sum;
}

__global__ void __launch_bounds__(256, EITHER(1, 8)) slower_by_spills(const float* in, float* out, int n) {
  const int i = INDEX;
  if (i >= n) return;
  float state[80];
#pragma unroll
  for (int k = 0; k < 80; ++k) state[k] = in[i] * k / 1024;
#pragma unroll 1
  for (int round = 0; round < 6; ++round) {
#pragma unroll
    for (int k = 0; k < 80; ++k) state[k] = state[k] * state[(k + 3) % 80] + 0.01f;
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 80; ++k) sum += state[k];
  out[i] = sum;
}

__global__ void slower_by_divergence(const float* in, float* out, int n) {
  const int i = INDEX;
  if (i >= n) return;
  float value = in[i];
  const int rounds = EITHER(i / 32, i) % 16 == 0 ? 400 : 4;
  for (int k = 0; k < rounds; ++k) value = value * 0.5f + 1;
  out[i] = value;
}

// warpgauge: --block 256 --grid 'ceil(n/256)' --arg 'in=[n]' --arg 'out=[n]'
__global__ void slower_by_one_thread(const float* in, float* out, int n) {
  const int first = blockIdx.x * blockDim.x, end = min(first + int(blockDim.x), n);
  if (EITHER(false, threadIdx.x != 0)) return;
  for (int i = first + threadIdx.x; i < end; i += EITHER(blockDim.x, 1)) out[i] = 2 * in[i];
}

// The refactorings of one elementwise kernel.
#define ELEMENTWISE(name, ...)                                                     \
  __global__ void name(const float* a, const float* b, float* out, int n) {        \
    EITHER(const int i = INDEX; if (i < n) out[i] = 2 * a[i] + b[i];, __VA_ARGS__) \
  }

__device__ float scaled_sum(float x, float y) { return 2 * x + y; }
__device__ __noinline__ float called_sum(float x, float y) { return 2 * x + y; }

ELEMENTWISE(same_early_return, const int i = INDEX; if (i >= n) return; out[i] = 2 * a[i] + b[i];)
ELEMENTWISE(same_wide_index, const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
            if (i < n) out[i] = 2 * a[i] + b[i];)
ELEMENTWISE(same_helper, const int i = INDEX; if (i < n) out[i] = scaled_sum(a[i], b[i]);)
ELEMENTWISE(same_call, const int i = INDEX; if (i < n) out[i] = called_sum(a[i], b[i]);)
ELEMENTWISE(same_read_only_loads, const int i = INDEX; if (i < n) out[i] = 2 * __ldg(a + i) + __ldg(b + i);)
ELEMENTWISE(same_pointers, const int i = INDEX; a += i; b += i; out += i; if (i < n) * out = *b + *a + *a;)
ELEMENTWISE(same_more_guards, const int i = INDEX; if (a != nullptr && i >= 0 && i < n) out[i] = 2 * a[i] + b[i];)
ELEMENTWISE(same_clamp, const int i = INDEX; if (i < n) out[i] = fminf(fmaxf(2 * a[i] + b[i], -1e9f), 1e9f);)
ELEMENTWISE(same_unsigned_index, const unsigned i = INDEX; if (i < n) out[i] = fmaf(2, a[i], b[i]);)
ELEMENTWISE(same_loop, for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) out[i] = 2 * a[i] + b[i];)

__global__ void same_stencil_order(const float* in, float* out, int n) {
  const int i = INDEX;
  if (i >= n) return;
  const float left = in[max(i - 1, 0)], right = in[min(i + 1, n - 1)];
  out[i] = EITHER(left + in[i] + right, right + left + in[i]);
}

__global__ void same_stencil_edges(const float* in, float* out, int n) {
  const int i = INDEX;
  if (i < n) out[i] = in[i] + EITHER(in[max(i - 1, 0)], (i > 0 ? in[i - 1] : in[0]));
}

__global__ void same_exponential(const float* in, float* out, int n) {
  const int i = INDEX;
  if (i < n) out[i] = EITHER(1 / (1 + expf(-in[i])), 0.5f + 0.5f * tanhf(in[i] / 2));
}

__global__ void same_shuffle(const float* in, float* out, int n) {
  const int i = INDEX;
  float value = i < n ? in[i] : 0;
  for (int step = 16; step > 0; step /= 2) value += EITHER(__shfl_down_sync, __shfl_xor_sync)(~0u, value, step);
  if (i < n) out[i] = value;
}

__global__ void same_flat_index(const float* in, float* out, int rows, int cols) {
  const int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (EITHER(x < cols && y < rows, y < rows && unsigned(x) < cols))
    out[y * cols + x] = in[EITHER(y * cols + x, size_t(y) * cols + x)];
}

// The refactorings of one tiled product.
enum Change { none, spare_row, right_tile_first, two_sums, extra_barrier, reversed_sum };

template <Change change>
__device__ void product(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][16], right[change == spare_row ? 17 : 16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0, other_sum = 0;
  for (int base = 0; base < n; base += 16) {
    if (change == right_tile_first) right[y][x] = base + y < n && column < n ? b[(base + y) * n + column] : 0;
    left[y][x] = row < n && base + x < n ? a[row * n + base + x] : 0;
    if (change != right_tile_first) right[y][x] = base + y < n && column < n ? b[(base + y) * n + column] : 0;
    if (change == extra_barrier) __syncwarp();
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      const int at = change == reversed_sum ? 15 - k : k;
      (change == two_sums && k % 2 ? other_sum : sum) += left[y][at] * right[at][x];
    }
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum + other_sum;
}

// warpgauge: --block 16,16 --grid 'ceil(n/16),ceil(n/16)' --arg 'a=[n*n]' --arg 'b=[n*n]' --arg 'c=[n*n]' --arg n=256
__global__ void same_larger_tile(const float* a, const float* b, float* c, int n) {
  product<EITHER(none, spare_row)>(a, b, c, n);
}
// warpgauge: --block 16,16 --grid 'ceil(n/16),ceil(n/16)' --arg 'a=[n*n]' --arg 'b=[n*n]' --arg 'c=[n*n]' --arg n=256
__global__ void same_load_order(const float* a, const float* b, float* c, int n) {
  product<EITHER(none, right_tile_first)>(a, b, c, n);
}
// warpgauge: --block 16,16 --grid 'ceil(n/16),ceil(n/16)' --arg 'a=[n*n]' --arg 'b=[n*n]' --arg 'c=[n*n]' --arg n=256
__global__ void same_two_sums(const float* a, const float* b, float* c, int n) {
  product<EITHER(none, two_sums)>(a, b, c, n);
}
// warpgauge: --block 16,16 --grid 'ceil(n/16),ceil(n/16)' --arg 'a=[n*n]' --arg 'b=[n*n]' --arg 'c=[n*n]' --arg n=256
__global__ void same_warp_barrier(const float* a, const float* b, float* c, int n) {
  product<EITHER(none, extra_barrier)>(a, b, c, n);
}
// warpgauge: --block 16,16 --grid 'ceil(n/16),ceil(n/16)' --arg 'a=[n*n]' --arg 'b=[n*n]' --arg 'c=[n*n]' --arg n=256
__global__ void same_reversed_sum(const float* a, const float* b, float* c, int n) {
  product<EITHER(none, reversed_sum)>(a, b, c, n);
}
