#pragma once

constexpr Bf16Bits bf16_one = 0x3f80, bf16_two = 0x4000;

/// Operands for the tensor cores. All elements are equal, so their layout does not matter.
template <int rows, int columns>
struct alignas(1024) Operands {
  Bf16Bits a[rows * 64], b[columns * 64];

  /// Every thread of the block calls this. A product over 16 columns is then 16 times `value`.
  __device__ void fill(Bf16Bits value) {
    for (int i = threadIdx.x; i < rows * 64; i += blockDim.x) a[i] = bf16_one;
    for (int i = threadIdx.x; i < columns * 64; i += blockDim.x) b[i] = value;
  }
};
