// warpgauge: --reference vector_add_ref.cpp
__global__ void vectorAdd(const float* A, const float* B, float* C, int N) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < N) C[i] = A[i] + B[i];
}
