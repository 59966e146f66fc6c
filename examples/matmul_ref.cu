__global__ void reference(const float* A, const float* B, float* C, int M, int N, int K) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= M || column >= N) return;
  double sum = 0;
  for (int k = 0; k < K; ++k) sum += static_cast<double>(A[row * K + k]) * B[k * N + column];
  C[row * N + column] = sum;
}
