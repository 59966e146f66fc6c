#ifndef PAD
#define PAD 1  // Puts a column's elements in different banks.
#endif

// A tile turns in shared memory, so that both the reads and the writes go along rows.
// warpgauge: --block 32,8 --grid 'ceil(cols/32),ceil(rows/32)'
__global__ void transpose(const float* in, float* out, int rows, int cols) {
  __shared__ float tile[32][32 + PAD];
  const int left = blockIdx.x * 32, top = blockIdx.y * 32, lane = threadIdx.x;
  for (int i = threadIdx.y; i < 32; i += 8) {
    if (top + i < rows && left + lane < cols) tile[i][lane] = in[(top + i) * cols + left + lane];
  }
  __syncthreads();
  for (int i = threadIdx.y; i < 32; i += 8) {
    if (left + i < cols && top + lane < rows) out[(left + i) * rows + top + lane] = tile[lane][i];
  }
}
