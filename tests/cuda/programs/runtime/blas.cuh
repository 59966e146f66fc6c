#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <library_types.h>

#include "graphs.cuh"

// Declared here, as the set-up installs no cuBLAS.
using BlasHandle = struct cublasContext*;
extern "C" {
int cublasCreate_v2(BlasHandle*);
int cublasSetStream_v2(BlasHandle, cudaStream_t);
int cublasSetPointerMode_v2(BlasHandle, int);
int cublasSgemm_v2(BlasHandle, int, int, int, int, int, const float*, const float*, int, const float*, int,
                   const float*, float*, int);
int cublasDgemv_v2(BlasHandle, int, int, int, const double*, const double*, int, const double*, int, const double*,
                   double*, int);
int cublasDgemmBatched(BlasHandle, int, int, int, int, int, const double*, double* const*, int, double* const*, int,
                       const double*, double* const*, int, int);
int cublasGemmStridedBatchedEx(BlasHandle, int, int, int, int, int, const void*, const void*, cudaDataType, int,
                               long long, const void*, cudaDataType, int, long long, const void*, void*, cudaDataType,
                               int, long long, int, int, int);
}

BlasHandle new_blas() {
  BlasHandle handle;
  OK(cublasCreate_v2(&handle));
  return handle;
}

/// Small whole numbers, which every type holds and sums exactly.
template <class T>
std::vector<T> small_numbers(size_t count, unsigned seed) {
  std::vector<T> values;
  for (; values.size() < count; seed = seed * 1664525 + 1013904223)
    values.push_back(static_cast<T>(static_cast<int>(seed >> 24) % 5 - 2));
  return values;
}

/// Two products in a batch, in every combination of transposes, with padded columns.
template <class In, class Out, class Scalar>
void check_products(cudaDataType in_type, cudaDataType out_type, int compute_type) {
  constexpr int m = 5, n = 7, k = 6, leading = 9, stride = 70, batches = 2;
  const Scalar alpha = 2, beta = -3;
  const auto a = small_numbers<In>(batches * stride, 1), b = small_numbers<In>(batches * stride, 2);
  const auto c = small_numbers<Out>(batches * stride, 3);
  for (int transposes = 0; transposes < 4; ++transposes) {
    const int transpose_a = transposes & 1, transpose_b = transposes >> 1;
    Buffer<Out> out(c);
    OK(cublasGemmStridedBatchedEx(new_blas(), transpose_a, transpose_b, m, n, k, &alpha, Buffer<In>(a), in_type,
                                  leading, stride, Buffer<In>(b), in_type, leading, stride, &beta, out, out_type,
                                  leading, stride, batches, compute_type, -1));
    const std::vector<Out> result = out.read();
    for (int index = 0; index < batches * stride; ++index) {
      const int start = index / stride * stride, i = index % stride % leading, j = index % stride / leading;
      const bool inside = i < m && j < n;
      double sum = 0;
      for (int p = 0; inside && p < k; ++p) {
        sum += static_cast<double>(a[start + (transpose_a ? p + i * leading : i + p * leading)]) *
               static_cast<double>(b[start + (transpose_b ? j + p * leading : p + j * leading)]);
      }
      EXPECT(static_cast<double>(result[index]) == 2 * sum + (inside ? -3 : 1) * static_cast<double>(c[index]));
    }
  }
}

CASE(gemm_in_every_type) {
  check_products<half, half, half>(CUDA_R_16F, CUDA_R_16F, 64);
  check_products<half, float, float>(CUDA_R_16F, CUDA_R_32F, 68);
  check_products<nv_bfloat16, nv_bfloat16, float>(CUDA_R_16BF, CUDA_R_16BF, 68);
  check_products<float, float, float>(CUDA_R_32F, CUDA_R_32F, 77);
  check_products<double, double, double>(CUDA_R_64F, CUDA_R_64F, 70);
  check_products<signed char, int, int>(CUDA_R_8I, CUDA_R_32I, 72);
}

CASE(gemm_is_captured_with_scalars_on_the_device) {
  Buffer<float> a({1, 2, 3, 4}), c(4), scalars({10, 0});
  BlasHandle handle = new_blas();
  OK(cublasSetPointerMode_v2(handle, 1));
  cudaGraph_t graph = capture([&](cudaStream_t stream) {
    OK(cublasSetStream_v2(handle, stream));
    OK(cublasSgemm_v2(handle, 0, 0, 2, 2, 2, scalars, a, 2, a, 2, scalars + 1, c, 2));
  });
  OK(cudaGraphLaunch(instantiate(graph), nullptr));
  EXPECT(c.read() == std::vector<float>{70, 100, 150, 220});
  EXPECT(cublasSgemm_v2(handle, 0, 0, 2, 2, 2, scalars, a, 1, a, 2, scalars + 1, c, 2) == 7);
}

CASE(gemm_takes_arrays_of_pointers_and_gemv_takes_steps) {
  const double one = 1, zero = 0;
  Buffer<double> values({2, 3, 5, 7, 11, 13}), out(4, 0);
  Buffer<double*> a({values + 0, values + 3}), b({values + 1, values + 2}), c({out + 3, out + 1});
  OK(cublasDgemmBatched(new_blas(), 0, 0, 1, 1, 1, &one, a, 1, b, 1, &zero, c, 1, 2));
  EXPECT(out.read() == std::vector<double>{0, 35, 0, 6});
  OK(cublasDgemv_v2(new_blas(), 0, 2, 3, &one, values, 2, values, 2, &zero, out, 2));
  EXPECT(out.read() == std::vector<double>{150, 35, 184, 6});
  OK(cublasDgemv_v2(new_blas(), 1, 2, 3, &one, values, 2, values, 1, &zero, out, 1));
  EXPECT(out.read() == std::vector<double>{13, 31, 61, 6});
}
