#include "engine/cuda/cublaslt/matmul.hpp"

#include <algorithm>

#include "engine/cuda/core/reporting/reporter.hpp"
#include "engine/cuda/math/blas.hpp"

namespace warpgauge::cuda {
namespace {

bool is_half_or_bfloat16(cudaDataType type) { return type == CUDA_R_16F || type == CUDA_R_16BF; }

/// Only FP8 products take scale factors, and on an H100 they need A transposed and B plain.
void validate_scaling(const Matmul& matmul) {
  const MatmulDescriptor& given = matmul.descriptor;
  if (given.d_out_scale != nullptr || std::ranges::any_of(given.scale_modes, [](int mode) { return mode != 0; }))
    refuse("the CPU engine's cublasLtMatmul does not implement vector or block scaling");
  if (is_fp8(matmul.a.layout.type)) {
    const auto has_contiguous_rows = [](const Operand& operand) {
      return operand.is_transposed != (operand.layout.order == Order::row_major);
    };
    require(has_contiguous_rows(matmul.a) && !has_contiguous_rows(matmul.b), cudaErrorNotSupported);
    return;
  }
  for (const void* pointer :
       {given.a_scale, given.b_scale, given.c_scale, given.d_scale, given.aux_scale, given.d_amax, given.aux_amax})
    require(pointer == nullptr);
}

class MatmulWork {
 public:
  MatmulWork(const Matmul& matmul, const void* alpha, const void* beta, LibraryCall call)
      : matmul_(matmul), call_(std::move(call)), alpha_vector_(alpha), beta_vector_(beta) {
    const PointerMode mode = matmul.descriptor.pointer_mode;
    const cudaDataType type = matmul.descriptor.scale_type;
    require(alpha != nullptr && (beta != nullptr || mode == PointerMode::alpha_vector_beta_zero));
    const bool are_scalars = mode == PointerMode::host || mode == PointerMode::device;
    if (are_scalars) alpha_.emplace("alpha", alpha, type, mode == PointerMode::device);
    if (are_scalars || mode == PointerMode::alpha_vector_beta_host)
      beta_.emplace("beta", beta, type, mode == PointerMode::device);
    if (mode == PointerMode::alpha_vector_beta_zero) beta_vector_ = nullptr;
  }

  void operator()() const {
    const bool is_wide = needs_double(accumulator_type(matmul_.descriptor.compute_type));
    for (int batch = 0; batch < matmul_.d.layout.batch_count; ++batch) {
      const DeviceMatrix d = matmul_.d.matrix(call_, batch);
      call_.check_bounds("D", d);
      std::vector<double> result = is_wide ? scaled_product<double>(batch) : scaled_product<float>(batch);
      add_scaled_c(batch, result);
      matmul_.epilogue.apply(call_, batch, result);
      write_scaled(call_, "D", d, std::move(result), matmul_.descriptor.d_scale, matmul_.descriptor.d_amax);
    }
  }

 private:
  /// Alpha or beta for each row of D. It is a scalar, or else a vector on the device, or else zero.
  [[nodiscard]] std::vector<double> row_factors(const char* name, const std::optional<ScaleFactor>& scalar,
                                                const void* vector, std::int64_t offset) const {
    const int rows = matmul_.d.rows();
    if (scalar || vector == nullptr) return std::vector<double>(rows, scalar ? scalar->value(call_) : 0);
    return call_.read<double>(name, strided_vector(vector, matmul_.descriptor.scale_type, rows).advanced_by(offset));
  }

  static bool are_zeros(const std::vector<double>& factors) {
    return std::ranges::all_of(factors, [](double factor) { return factor == 0; });
  }

  template <class Real>
  [[nodiscard]] std::vector<double> scaled_product(int batch) const {
    const MatmulDescriptor& given = matmul_.descriptor;
    const Epilogue& epilogue = matmul_.epilogue;
    const int m = matmul_.d.rows(), n = matmul_.d.columns(), k = matmul_.a.columns();
    const std::vector<double> alpha = row_factors("alpha", alpha_, alpha_vector_, batch * given.alpha_batch_stride);
    std::vector<double> result(static_cast<std::size_t>(m) * n);
    // As in BLAS, what a factor of 0 would multiply is never read.
    if (are_zeros(alpha) && !epilogue.sums_a() && !epilogue.sums_b()) return result;

    const DeviceMatrix b_matrix = matmul_.b.matrix(call_, batch);
    const std::vector<Real> a = call_.read<Real>("A", matmul_.a.matrix(call_, batch));
    const std::vector<Real> b = call_.read<Real>("B", b_matrix);
    if (epilogue.sums_a()) epilogue.write_bias(call_, batch, row_sums(a, m));
    if (epilogue.sums_b())
      epilogue.write_bias(call_, batch, row_sums(call_.read<Real>("B", b_matrix.transposed_if(true)), n));
    std::vector<Real> product(result.size());
    const FactorTypes types{matmul_.a.layout.type, b_matrix.type, given.fast_accumulation != 0};
    multiply_packed(call_.engine_options(), types, m, n, k, 1, a, b, 0, product);
    const double scale = read_scale(call_, "A", given.a_scale) * read_scale(call_, "B", given.b_scale);
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = alpha[i % m] * scale * product[i];
    return result;
  }

  void add_scaled_c(int batch, std::vector<double>& result) const {
    const std::vector<double> beta = row_factors("beta", beta_, beta_vector_, 0);
    if (are_zeros(beta)) return;
    const std::vector<double> c = call_.read<double>("C", matmul_.c.matrix(call_, batch));
    const double scale = read_scale(call_, "C", matmul_.descriptor.c_scale);
    for (std::size_t i = 0; i < result.size(); ++i) result[i] += beta[i % beta.size()] * scale * c[i];
  }

  Matmul matmul_;
  LibraryCall call_;
  std::optional<ScaleFactor> alpha_, beta_;
  const void* alpha_vector_;
  const void* beta_vector_;
};

}  // namespace

bool MatmulTypes::are_supported() const {
  const cudaDataType accumulator = accumulator_type(compute_type);
  if (is_fp8(a) && is_fp8(b)) {
    const bool fits_output = is_fp8(d) ? is_half_or_bfloat16(c) : c == d && (is_half_or_bfloat16(d) || d == CUDA_R_32F);
    return accumulator == CUDA_R_32F && scale == CUDA_R_32F && (a == CUDA_R_8F_E4M3 || b == CUDA_R_8F_E4M3) &&
           fits_output;
  }
  if (a != b || c != d) return false;
  if (accumulator == CUDA_R_32I)
    return a == CUDA_R_8I && ((d == CUDA_R_32I && scale == CUDA_R_32I) || (d == CUDA_R_8I && scale == CUDA_R_32F));
  if (scale != accumulator) return false;
  if (accumulator != CUDA_R_32F) return a == accumulator && d == accumulator;
  return is_half_or_bfloat16(a) ? d == a || d == CUDA_R_32F : (a == CUDA_R_32F || a == CUDA_R_8I) && d == CUDA_R_32F;
}

Matmul::Matmul(const MatmulDescriptor* matmul, const MatrixLayout* a_layout, const MatrixLayout* b_layout,
               const MatrixLayout* c_layout, const MatrixLayout* d_layout)
    : descriptor(required(matmul)),
      a{"A", nullptr, required(a_layout), transposes(descriptor.a_operation)},
      b{"B", nullptr, required(b_layout), transposes(descriptor.b_operation)},
      c{"C", nullptr, required(c_layout != nullptr ? c_layout : d_layout)},
      d{"D", nullptr, required(d_layout)},
      epilogue(descriptor, a.layout.type, d) {
  for (const Operand* operand : {&a, &b, &c, &d}) operand->validate(d.layout.batch_count);
  require(a.rows() == d.rows() && b.columns() == d.columns() && a.columns() == b.rows());
  require(c.rows() == d.rows() && c.columns() == d.columns());
  const PointerMode mode = descriptor.pointer_mode;
  require(mode >= PointerMode::host && mode <= PointerMode::alpha_vector_beta_host);
  require(mode != PointerMode::alpha_vector_beta_zero || descriptor.alpha_batch_stride == 0);
  require(!transposes(descriptor.c_operation) && c.layout.order == d.layout.order, cudaErrorNotSupported);
  const MatmulTypes types{descriptor.compute_type, descriptor.scale_type, a.layout.type,
                          b.layout.type,           c.layout.type,         d.layout.type};
  require(types.are_supported(), cudaErrorNotSupported);
  validate_scaling(*this);
}

HostCall prepare_matmul(const Matmul& matmul, const void* alpha, const void* beta, const LibraryCall& call) {
  matmul.epilogue.require_pointers();
  MatmulWork work(matmul, alpha, beta, call);
  if (matmul.d.rows() == 0 || matmul.d.columns() == 0) return {[] {}};
  require_blas_library();
  return {.function = std::move(work), .library_work = "cuBLASLt matmul"};
}

}  // namespace warpgauge::cuda
