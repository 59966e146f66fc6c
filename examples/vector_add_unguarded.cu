// Faulty on purpose: the last block's spare threads run past the end. A GPU usually lets that pass.
__global__ void vectorAdd(const float* A, const float* B, float* C, int N) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  C[i] = A[i] + B[i];
}
