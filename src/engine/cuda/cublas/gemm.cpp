#include "engine/cuda/cublas/gemm.hpp"

#include <algorithm>

namespace warpgauge::cuda {
namespace {

class Product {
 public:
  Product(const Gemm& gemm, bool scalars_on_device, Runtime& runtime)
      : gemm_(gemm),
        call_(gemm.function, runtime),
        alpha_("alpha", gemm.scalars.alpha, gemm.scalars.type, scalars_on_device),
        beta_("beta", gemm.scalars.beta, gemm.scalars.type, scalars_on_device) {}

  void operator()() const {
    for (int batch = 0; batch < gemm_.batches; ++batch)
      needs_double(gemm_.scalars.type) ? multiply<double>(batch) : multiply<float>(batch);
  }

 private:
  /// One matrix of the batch, which has these rows and columns once its operation is applied.
  DeviceMatrix locate(const char* name, const MatrixBatch& operand, int batch, int rows, int columns,
                      int operation) const {
    if (transposes(operation)) std::swap(rows, columns);
    const void* data = operand.indirect ? call_.read_pointer(name, operand.data, batch) : operand.data;
    return DeviceMatrix{data, operand.type, rows, columns, 1, operand.leading_dimension}
        .advanced_by(batch * operand.stride)
        .transposed_if(transposes(operation));
  }

  template <class Real>
  void multiply(int batch) const {
    const auto [a_operation, b_operation, m, n, depth] = gemm_.shape;
    const double alpha = alpha_.value(call_), beta = beta_.value(call_);
    // As in BLAS, what a scalar of 0 would multiply is never read.
    const int k = alpha == 0 ? 0 : depth;
    std::vector<Real> a, b;
    if (k != 0) a = call_.read<Real>("A", locate("A", gemm_.a, batch, m, k, a_operation));
    if (k != 0) b = call_.read<Real>("B", locate("B", gemm_.b, batch, k, n, b_operation));
    const DeviceMatrix result = locate("C", gemm_.c, batch, m, n, 0);
    call_.check_bounds("C", result);
    std::vector<Real> c = beta != 0 ? call_.read<Real>("C", result) : std::vector<Real>(result.rows * result.columns);
    multiply_packed(call_.engine_options(), {gemm_.a.type, gemm_.b.type}, m, n, k, alpha, a, b, beta, c);
    call_.write("C", result, c);
  }

  Gemm gemm_;
  LibraryCall call_;
  ScaleFactor alpha_, beta_;
};

}  // namespace

HostCall prepare_gemm(const Gemm& gemm, bool scalars_on_device, Runtime& runtime) {
  const auto [a_operation, b_operation, m, n, k] = gemm.shape;
  require(std::min({m, n, k, gemm.batches}) >= 0);
  require(gemm.a.leading_dimension >= std::max(1, transposes(a_operation) ? k : m));
  require(gemm.b.leading_dimension >= std::max(1, transposes(b_operation) ? n : k));
  require(gemm.c.leading_dimension >= std::max(1, m));
  refuse_complex(gemm.c.type, gemm.function);
  require(size_of(gemm.a.type) <= size_of(gemm.c.type) && gemm.a.type == gemm.b.type, cudaErrorNotSupported);
  Product product(gemm, scalars_on_device, runtime);
  if (m == 0 || n == 0) return {[] {}};
  require_blas_library();
  return {.function = std::move(product), .library_work = "cuBLAS gemm"};
}

}  // namespace warpgauge::cuda
