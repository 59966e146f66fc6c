#pragma once

// What the substitutes for cuBLAS and cuBLASLt share. Their types are restated here and in those folders, because
// their headers come only with the whole 400 MB library. The tests are compiled against the real headers.

#include <library_types.h>

#include <vector>

#include "engine/cuda/core/runtime.hpp"

namespace warpgauge::cuda {

/// cublasStatus_t
enum class BlasStatus : int {
  success = 0,
  not_initialized = 1,
  allocation_failed = 3,
  invalid_value = 7,
  execution_failed = 13,
  not_supported = 15,
};

/// Runs the body of a cuBLAS or cuBLASLt function.
BlasStatus blas_call(ApiBody body);

const char* name_of(BlasStatus status);

/// The type in which a cublasComputeType_t accumulates. Older code passes a cudaDataType, which is returned as it is.
cudaDataType accumulator_type(int compute_type);

/// Whether sums of this type need double precision. A double holds every sum of 8-bit products exactly.
inline bool needs_double(cudaDataType accumulator) { return accumulator == CUDA_R_64F || accumulator == CUDA_R_32I; }

/// Whether a cublasOperation_t transposes a real matrix. Any other value fails the call.
bool transposes(int operation);

/// Fails the call with a `missing-dependency` finding if the machine has no BLAS library.
void require_blas_library();

/// How the factors of a product are stored, and summed.
struct FactorTypes {
  cudaDataType a, b;
  bool has_fast_accumulation = false;  ///< Whether FP8 products keep the tensor cores' own short sums throughout.
};

/// Computes c = alpha * a * b + beta * c, on packed column-major matrices of m x k, k x n and m x n. `Real` is float or
/// double. Factors of 16 bits, and of FP8 with fast accumulation, are summed as on the tensor cores, and others by the
/// machine's BLAS.
template <class Real>
void multiply_packed(const engine::Options& options, FactorTypes types, int m, int n, int k, double alpha,
                     const std::vector<Real>& a, const std::vector<Real>& b, double beta, std::vector<Real>& c);

}  // namespace warpgauge::cuda
