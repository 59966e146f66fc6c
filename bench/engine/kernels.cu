// The benchmark's kernels. kernels.cl has the same ten, line for line.

#define TILE 16
#define GROUP 256

extern "C" __global__ void saxpy(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2.5f * x[i] + y[i];
}

extern "C" __global__ void sgemm(const float* a, const float* b, float* c, int n) {
  __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    tile_a[y][x] = a[row * n + start + x];
    tile_b[y][x] = b[(start + y) * n + column];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TILE; ++k) sum += tile_a[y][k] * tile_b[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

extern "C" __global__ void reduction(const float* in, float* sums, int n) {
  __shared__ float partial[GROUP];
  int t = threadIdx.x, i = blockIdx.x * GROUP + t;
  partial[t] = i < n ? in[i] : 0;
  __syncthreads();
#pragma unroll
  for (int step = GROUP / 2; step > 0; step /= 2) {
    if (t < step) partial[t] += partial[t + step];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

extern "C" __global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[TILE][TILE + 1];
  int x = threadIdx.x, y = threadIdx.y;
  int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  out[(left + y) * n + top + x] = tile[x][y];
}

extern "C" __global__ void stencil(const float* in, float* out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int i = y * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1) out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

extern "C" __global__ void histogram(const unsigned* in, unsigned* bins, int n) {
  __shared__ unsigned counts[GROUP];
  int t = threadIdx.x;
  counts[t] = 0;
  __syncthreads();
  for (int i = blockIdx.x * GROUP + t; i < n; i += gridDim.x * GROUP) atomicAdd(&counts[in[i] % GROUP], 1);
  __syncthreads();
  atomicAdd(&bins[t], counts[t]);
}

// The addresses and the branches of the last four depend on their data.

extern "C" __global__ void spmv(const int* starts, const int* columns, const float* values, const float* x, float* y,
                                int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
  y[row] = sum;
}

// One step of a breadth-first search. A vertex has level 0 if it is unvisited, and level 1 if it is in the frontier.
extern "C" __global__ void bfs(const int* starts, const int* neighbours, const int* levels, int* is_next, int n) {
  int vertex = blockIdx.x * blockDim.x + threadIdx.x;
  if (vertex >= n || levels[vertex] != 1) return;
  for (int i = starts[vertex]; i < starts[vertex + 1]; ++i) {
    if (levels[neighbours[i]] == 0) is_next[neighbours[i]] = 1;
  }
}

extern "C" __global__ void scatter(const unsigned* keys, unsigned* counts, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&counts[keys[i] * 2654435761u >> 16], 1);
}

extern "C" __global__ void collatz(const unsigned* in, unsigned* steps, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned count = 0;
  for (unsigned x = in[i]; x != 1; ++count) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  steps[i] = count;
}
