#include "engine/cuda/cublas/gemm.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <dlfcn.h>

#include <algorithm>

#include "engine/cuda/core/reporter.hpp"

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
  if (function == nullptr) refuse("cuBLAS on the CPU engine needs a BLAS library", "install the package libopenblas0");
  return function;
}

/// Calls `visit` with a null pointer to the C++ type of the elements.
template <class Visit>
auto with_type(cudaDataType type, Visit visit) {
  switch (type) {
    case CUDA_R_16F:
      return visit(static_cast<__half*>(nullptr));
    case CUDA_R_16BF:
      return visit(static_cast<__nv_bfloat16*>(nullptr));
    case CUDA_R_32F:
      return visit(static_cast<float*>(nullptr));
    case CUDA_R_64F:
      return visit(static_cast<double*>(nullptr));
    case CUDA_R_8I:
      return visit(static_cast<std::int8_t*>(nullptr));
    case CUDA_R_32I:
      return visit(static_cast<std::int32_t*>(nullptr));
    default:
      refuse("the CPU engine's cuBLAS does not implement data type " + std::to_string(type));
  }
}

std::uint64_t size_of(cudaDataType type) {
  return with_type(type, [](auto* element) { return sizeof *element; });
}

double read_scalar(const void* scalar, cudaDataType type) {
  return with_type(type, [&]<class T>(T*) { return static_cast<double>(*static_cast<const T*>(scalar)); });
}

/// One matrix as it lies in memory.
struct Matrix {
  std::byte* data;
  cudaDataType type;
  std::uint64_t rows, columns, leading_dimension;

  [[nodiscard]] std::byte* column(std::uint64_t index) const {
    return data + index * leading_dimension * size_of(type);
  }
  [[nodiscard]] std::uint64_t column_bytes() const { return rows * size_of(type); }

  template <class Real>
  [[nodiscard]] std::vector<Real> read() const {
    std::vector<Real> values(rows * columns);
    with_type(type, [&]<class T>(T*) {
      for (std::uint64_t j = 0; j < columns; ++j) {
        const T* elements = reinterpret_cast<T*>(column(j));
        std::transform(elements, elements + rows, values.begin() + j * rows,
                       [](T value) { return static_cast<Real>(value); });
      }
    });
    return values;
  }

  template <class Real>
  void write(const std::vector<Real>& values) const {
    with_type(type, [&]<class T>(T*) {
      // Integers wrap.
      using Wide = std::conditional_t<std::is_integral_v<T>, std::int64_t, Real>;
      for (std::uint64_t j = 0; j < columns; ++j) {
        std::transform(values.begin() + j * rows, values.begin() + (j + 1) * rows, reinterpret_cast<T*>(column(j)),
                       [](Real value) { return static_cast<T>(static_cast<Wide>(value)); });
      }
    });
  }
};

class Product {
 public:
  Product(const Gemm& gemm, bool scalars_on_device, engine::DeviceMemory& memory)
      : gemm_(gemm), scalars_on_device_(scalars_on_device), memory_(&memory), site_(CallSite::here()) {
    if (!scalars_on_device) read_scalars();
  }

  void operator()() {
    if (scalars_on_device_) {
      check_range(*memory_, gemm_.scalars.alpha, size_of(gemm_.scalars.type), part("alpha"), &site_);
      check_range(*memory_, gemm_.scalars.beta, size_of(gemm_.scalars.type), part("beta"), &site_);
      read_scalars();
    }
    // A double holds every sum of 8-bit products exactly.
    const bool wide = gemm_.scalars.type == CUDA_R_64F || gemm_.scalars.type == CUDA_R_32I;
    for (int batch = 0; batch < gemm_.batches; ++batch) wide ? multiply<double>(batch) : multiply<float>(batch);
  }

 private:
  void read_scalars() {
    alpha_ = read_scalar(gemm_.scalars.alpha, gemm_.scalars.type);
    beta_ = read_scalar(gemm_.scalars.beta, gemm_.scalars.type);
  }

  [[nodiscard]] std::string part(const std::string& name) const { return name + " of " + gemm_.function; }

  Matrix locate(const char* name, const MatrixBatch& operand, int batch, int rows, int columns, int operation) const {
    if (operation != 0) std::swap(rows, columns);
    auto* data = static_cast<std::byte*>(const_cast<void*>(operand.data));
    if (operand.indirect) {
      check_range(*memory_, data, (batch + 1) * sizeof data, part(std::string("the pointers to ") + name), &site_);
      data = reinterpret_cast<std::byte**>(data)[batch];
    } else {
      data += batch * operand.stride * static_cast<std::int64_t>(size_of(operand.type));
    }
    const Matrix matrix{data, operand.type, static_cast<std::uint64_t>(rows), static_cast<std::uint64_t>(columns),
                        static_cast<std::uint64_t>(operand.leading_dimension)};
    const std::uint64_t elements = (matrix.columns - 1) * matrix.leading_dimension + matrix.rows;
    check_range(*memory_, data, checked_product(elements, size_of(operand.type)), part(name), &site_);
    return matrix;
  }

  template <class Real>
  std::vector<Real> input(const char* name, const Matrix& matrix) const {
    for (std::uint64_t j = 0; j < matrix.columns; ++j) {
      if (!memory_->first_uninitialized(address_of(matrix.column(j)), matrix.column_bytes())) continue;
      const engine::AllocationInfo info = memory_->find(address_of(matrix.data)).value();
      report({.kind = "uninitialized-read",
              .message = "column " + std::to_string(j) + " of " + part(name) + ", in " + describe(info) +
                         ", was never written",
              .place = site_.place(),
              .buffer = info.name});
      break;
    }
    return matrix.read<Real>();
  }

  template <class Real>
  void multiply(int batch) const {
    const auto [a_operation, b_operation, m, n, depth] = gemm_.shape;
    // As in BLAS, what a scalar of 0 would multiply is never read.
    const int k = alpha_ == 0 ? 0 : depth;
    std::vector<Real> a, b, c;
    if (k != 0) a = input<Real>("A", locate("A", gemm_.a, batch, m, k, a_operation));
    if (k != 0) b = input<Real>("B", locate("B", gemm_.b, batch, k, n, b_operation));
    const Matrix result = locate("C", gemm_.c, batch, m, n, 0);
    c = beta_ != 0 ? input<Real>("C", result) : std::vector<Real>(result.rows * result.columns);
    const auto alpha = static_cast<Real>(alpha_), beta = static_cast<Real>(beta_);
    const int a_rows = std::max(1, a_operation != 0 ? k : m), b_rows = std::max(1, b_operation != 0 ? n : k);
    blas_gemm<Real>()(a_operation != 0 ? "T" : "N", b_operation != 0 ? "T" : "N", &m, &n, &k, &alpha, a.data(), &a_rows,
                      b.data(), &b_rows, &beta, c.data(), &m, 1, 1);
    result.write(c);
    for (std::uint64_t j = 0; j < result.columns; ++j)
      memory_->mark_initialized(address_of(result.column(j)), result.column_bytes());
  }

  Gemm gemm_;
  bool scalars_on_device_;
  engine::DeviceMemory* memory_;
  CallSite site_;
  double alpha_ = 0;
  double beta_ = 0;
};

}  // namespace

HostCall prepare_gemm(const Gemm& gemm, bool scalars_on_device, engine::DeviceMemory& memory) {
  const auto [a_operation, b_operation, m, n, k] = gemm.shape;
  require(std::min({m, n, k, gemm.batches, a_operation, b_operation}) >= 0 && std::max(a_operation, b_operation) <= 2);
  require(gemm.scalars.alpha != nullptr && gemm.scalars.beta != nullptr);
  require(gemm.a.leading_dimension >= std::max(1, a_operation != 0 ? k : m));
  require(gemm.b.leading_dimension >= std::max(1, b_operation != 0 ? n : k));
  require(gemm.c.leading_dimension >= std::max(1, m));
  require(size_of(gemm.a.type) <= size_of(gemm.c.type) && gemm.a.type == gemm.b.type, cudaErrorNotSupported);
  if (m == 0 || n == 0) return {[] {}};
  blas_gemm<float>();
  return {.function = Product(gemm, scalars_on_device, memory), .library_work = "cuBLAS gemm"};
}

}  // namespace warpgauge::cuda
