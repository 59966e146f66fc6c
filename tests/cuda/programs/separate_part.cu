__device__ int offset = 100;

__device__ int shifted(int value) { return value + offset; }
