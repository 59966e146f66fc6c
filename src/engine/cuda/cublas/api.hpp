#pragma once

// cuBLAS's types are restated here, as its header comes only with the whole 400 MB library.

#include "engine/cuda/core/runtime.hpp"

struct cublasContext;

namespace warpgauge::cuda {

enum class BlasStatus : int {
  success = 0,
  not_initialized = 1,
  allocation_failed = 3,
  invalid_value = 7,
  execution_failed = 13,
  not_supported = 15,
};

struct BlasContext {
  cudaStream_t stream = nullptr;
  int pointer_mode = 0;  ///< 1 where alpha and beta are in device memory.
  int math_mode = 0;     ///< Kept, and ignored: sums are never less exact than single precision.
};

BlasContext& context_of(cublasContext* handle);

/// Runs the body of a cuBLAS function.
BlasStatus blas_call(ApiBody body);

}  // namespace warpgauge::cuda
