// warpgauge: --kernel 'matmul<16>' --reference matmul_ref.cu
template <int TILE>
__global__ void matmul(const float* __restrict__ A, const float* __restrict__ B, float* C, int M, int N, int K) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int base = 0; base < K; base += TILE) {
    left[y][x] = row < M && base + x < K ? A[row * K + base + x] : 0;
    right[y][x] = base + y < K && column < N ? B[(base + y) * N + column] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();  // No tile is overwritten while it is read.
  }
  if (row < M && column < N) C[row * N + column] = sum;
}
