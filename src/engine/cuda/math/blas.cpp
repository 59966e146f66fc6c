#include "engine/cuda/math/blas.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <optional>

#include "engine/cuda/core/reporting/reporter.hpp"
#include "engine/cuda/core/tensor_core_gemm.hpp"

namespace warpgauge::cuda {
namespace {

/// Fortran's interface, which every BLAS has. The lengths of the two strings come last.
template <class Real>
using BlasGemm = void(const char*, const char*, const int*, const int*, const int*, const Real*, const Real*,
                      const int*, const Real*, const int*, const Real*, Real*, const int*, std::size_t, std::size_t);

template <class Real>
BlasGemm<Real>* blas_gemm() {
  static auto* const function = []() -> BlasGemm<Real>* {
    for (const char* name : {"libopenblas.so.0", "libblas.so.3"}) {
      if (void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL)) {
        return reinterpret_cast<BlasGemm<Real>*>(dlsym(library, std::is_same_v<Real, float> ? "sgemm_" : "dgemm_"));
      }
    }
    return nullptr;
  }();
  if (function != nullptr) return function;
  report({.kind = FindingKind::missing_dependency,
          .message = "the CPU engine computes matrix products with a BLAS library, and this machine has none",
          .place = CallSite::here().place(),
          .hint = "install the package libopenblas0"});
  throw ApiFailure{cudaErrorNotSupported};
}

/// The element as which the tensor cores sum a factor, or nothing if the machine's BLAS is to sum it.
std::optional<engine::matrix::Element> tensor_core_element(cudaDataType type, bool has_fast_accumulation) {
  using enum engine::matrix::Element;
  if (type == CUDA_R_16F) return f16;
  if (type == CUDA_R_16BF) return bf16;
  if (has_fast_accumulation && type == CUDA_R_8F_E4M3) return e4m3;
  if (has_fast_accumulation && type == CUDA_R_8F_E5M2) return e5m2;
  return std::nullopt;
}

}  // namespace

BlasStatus blas_call(ApiBody body) {
  switch (run_api_call(Precondition::primary_context, body)) {
    case cudaSuccess:
      return BlasStatus::success;
    case cudaErrorInitializationError:
    case cudaErrorNoDevice:
      return BlasStatus::not_initialized;
    case cudaErrorMemoryAllocation:
      return BlasStatus::allocation_failed;
    case cudaErrorInvalidValue:
    case cudaErrorInvalidPitchValue:
      return BlasStatus::invalid_value;
    case cudaErrorNotSupported:
      return BlasStatus::not_supported;
    default:
      return BlasStatus::execution_failed;
  }
}

const char* name_of(BlasStatus status) {
  switch (status) {
    case BlasStatus::success:
      return "CUBLAS_STATUS_SUCCESS";
    case BlasStatus::not_initialized:
      return "CUBLAS_STATUS_NOT_INITIALIZED";
    case BlasStatus::allocation_failed:
      return "CUBLAS_STATUS_ALLOC_FAILED";
    case BlasStatus::invalid_value:
      return "CUBLAS_STATUS_INVALID_VALUE";
    case BlasStatus::execution_failed:
      return "CUBLAS_STATUS_EXECUTION_FAILED";
    case BlasStatus::not_supported:
      return "CUBLAS_STATUS_NOT_SUPPORTED";
  }
  return "<unknown>";
}

cudaDataType accumulator_type(int compute_type) {
  constexpr int half = 64, single = 68, wide = 70, integer = 72, emulated_wide = 79;
  if (compute_type < half || compute_type > emulated_wide) return static_cast<cudaDataType>(compute_type);
  if (compute_type < single) return CUDA_R_16F;
  if (compute_type == wide || compute_type == wide + 1 || compute_type == emulated_wide) return CUDA_R_64F;
  return compute_type == integer || compute_type == integer + 1 ? CUDA_R_32I : CUDA_R_32F;
}

bool transposes(int operation) {
  constexpr int plain = 0, conjugate_transpose = 2;
  require(operation >= plain && operation <= conjugate_transpose);
  return operation != plain;
}

void require_blas_library() { blas_gemm<float>(); }

template <class Real>
void multiply_packed(const engine::Options& options, FactorTypes types, int m, int n, int k, double alpha,
                     const std::vector<Real>& a, const std::vector<Real>& b, double beta, std::vector<Real>& c) {
  const auto real_alpha = static_cast<Real>(alpha), real_beta = static_cast<Real>(beta);
  if constexpr (std::is_same_v<Real, float>) {
    const std::optional a_type = tensor_core_element(types.a, types.has_fast_accumulation);
    const std::optional b_type = tensor_core_element(types.b, types.has_fast_accumulation);
    if (a_type && b_type) {
      const std::vector<float> product = multiply_on_tensor_cores(options, *a_type, *b_type, m, n, k, a, b);
      for (std::size_t i = 0; i < c.size(); ++i) c[i] = real_alpha * product[i] + real_beta * c[i];
      return;
    }
  }
  const int b_rows = std::max(1, k);
  blas_gemm<Real>()("N", "N", &m, &n, &k, &real_alpha, a.data(), &m, b.data(), &b_rows, &real_beta, c.data(), &m, 1, 1);
}

template void multiply_packed(const engine::Options&, FactorTypes, int, int, int, double, const std::vector<float>&,
                              const std::vector<float>&, double, std::vector<float>&);
template void multiply_packed(const engine::Options&, FactorTypes, int, int, int, double, const std::vector<double>&,
                              const std::vector<double>&, double, std::vector<double>&);

}  // namespace warpgauge::cuda
