// cuBLAS's real level-1 routines, and the others that need no matrix product: gemv, ger and geam. They compute in
// double precision. Parameters have cuBLAS's own names.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/cuda/cublas/api.hpp"

using namespace warpgauge::cuda;

namespace {

using Values = std::vector<double>;

/// One call of a routine, while the program is in it.
struct Routine {
  Runtime& runtime;
  const BlasContext& context;
  cudaDataType type;
  LibraryCall call;

  [[nodiscard]] ScaleFactor factor(const char* name, const void* pointer) const {
    return {name, pointer, type, context.has_scalars_on_device()};
  }
  [[nodiscard]] DeviceMatrix vector(const void* data, int count, int increment) const {
    return strided_vector(data, type, std::max(count, 0), increment);
  }
  /// A column-major matrix that has these rows and columns once `operation` is applied.
  [[nodiscard]] DeviceMatrix matrix(const void* data, int rows, int columns, int leading, int operation = 0) const {
    if (transposes(operation)) std::swap(rows, columns);
    require(rows >= 0 && columns >= 0 && leading >= std::max(1, rows));
    return DeviceMatrix{data, type, rows, columns, 1, leading}.transposed_if(transposes(operation));
  }

  WorkQueue::Ticket submit(std::function<void(const LibraryCall&)> work) const {
    const auto run = [call = call, work = std::move(work)] { work(call); };
    return runtime.streams.submit(context.stream, HostCall{.function = run, .library_work = "cuBLAS routine"});
  }

  /// A result in host memory is ready when the call returns, and one in device memory when the stream reaches it.
  void reduce(void* result, cudaDataType result_type, const std::function<double(const LibraryCall&)>& compute) const {
    require(result != nullptr);
    if (context.has_scalars_on_device()) {
      submit([=](const LibraryCall& later) {
        later.write("result", {result, result_type, 1}, Values{compute(later)});
      });
      return;
    }
    runtime.streams.ticket_of(context.stream);  // Refuses a capturing stream, which cannot be waited for.
    runtime.wait(submit([=](const LibraryCall& later) { write_scalar(result, result_type, compute(later)); }));
  }
};

template <class Body>
BlasStatus routine(const char* function, cudaDataType type, cublasContext* handle, const Body& body) {
  return blas_call([&](Runtime& runtime) {
    body(Routine{runtime, context_of(handle), type, LibraryCall(function, runtime)});
  });
}

/// As in BLAS, an operand that is multiplied by 0 is never read.
Values read_scaled(const LibraryCall& call, const char* name, const DeviceMatrix& operand, double factor) {
  if (factor == 0) return Values(operand.rows * operand.columns);
  Values values = call.read<double>(name, operand);
  for (double& value : values) value *= factor;
  return values;
}

Values sum_of(Values a, const Values& b) {
  std::ranges::transform(a, b, a.begin(), std::plus());
  return a;
}

void axpy(const Routine& routine, const ScaleFactor& alpha, const DeviceMatrix& x, const DeviceMatrix& y) {
  routine.submit([=](const LibraryCall& call) {
    const Values scaled = read_scaled(call, "x", x, alpha.value(call));
    call.write("y", y, sum_of(call.read<double>("y", y), scaled));
  });
}

void scal(const Routine& routine, const ScaleFactor& alpha, const DeviceMatrix& x) {
  routine.submit([=](const LibraryCall& call) {
    call.check_bounds("x", x);
    call.write("x", x, read_scaled(call, "x", x, alpha.value(call)));
  });
}

void copy(const Routine& routine, const DeviceMatrix& x, const DeviceMatrix& y) {
  routine.submit([=](const LibraryCall& call) { call.write("y", y, call.read<double>("x", x)); });
}

void exchange(const Routine& routine, const DeviceMatrix& x, const DeviceMatrix& y) {
  routine.submit([=](const LibraryCall& call) {
    const Values old_x = call.read<double>("x", x);
    call.write("x", x, call.read<double>("y", y));
    call.write("y", y, old_x);
  });
}

void dot(const Routine& routine, const DeviceMatrix& x, const DeviceMatrix& y, void* result) {
  routine.reduce(result, routine.type, [=](const LibraryCall& call) {
    const Values a = call.read<double>("x", x), b = call.read<double>("y", y);
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  });
}

/// The routines that reduce one vector take it as empty unless its increment is positive.
void reduce_vector(const Routine& routine, int n, const void* x, int incx, void* result, cudaDataType result_type,
                   double (*reduce)(const Values&)) {
  const DeviceMatrix vector = routine.vector(x, incx > 0 ? n : 0, incx);
  routine.reduce(result, result_type, [=](const LibraryCall& call) { return reduce(call.read<double>("x", vector)); });
}

double euclidean_norm(const Values& x) {
  // The wider exponent of a long double keeps the squares from overflowing.
  long double squares = 0;
  for (const long double value : x) squares += value * value;
  return static_cast<double>(std::sqrt(squares));
}

double sum_of_magnitudes(const Values& x) {
  return std::accumulate(x.begin(), x.end(), 0.0, [](double sum, double value) { return sum + std::abs(value); });
}

double magnitude(double value) { return std::abs(value); }

// These count from 1, as Fortran does.

double position_of_largest(const Values& x) {
  return x.empty() ? 0 : static_cast<double>(std::ranges::max_element(x, {}, magnitude) - x.begin() + 1);
}

double position_of_smallest(const Values& x) {
  return x.empty() ? 0 : static_cast<double>(std::ranges::min_element(x, {}, magnitude) - x.begin() + 1);
}

void gemv(const Routine& routine, const ScaleFactor& alpha, const DeviceMatrix& a, const DeviceMatrix& x,
          const ScaleFactor& beta, const DeviceMatrix& y) {
  require(x.row_stride != 0 && y.row_stride != 0);
  if (x.rows == 0 || y.rows == 0) return;
  require_blas_library();
  routine.submit([=](const LibraryCall& call) {
    call.check_bounds("y", y);
    Values result = read_scaled(call, "y", y, beta.value(call));
    if (const double factor = alpha.value(call); factor != 0) {
      const Values matrix = call.read<double>("A", a), vector = call.read<double>("x", x);
      multiply_packed(call.engine_options(), {CUDA_R_64F, CUDA_R_64F}, static_cast<int>(y.rows), 1,
                      static_cast<int>(x.rows), factor, matrix, vector, 1, result);
    }
    call.write("y", y, result);
  });
}

void ger(const Routine& routine, const ScaleFactor& alpha, const DeviceMatrix& x, const DeviceMatrix& y,
         const DeviceMatrix& a) {
  require(x.row_stride != 0 && y.row_stride != 0);
  routine.submit([=](const LibraryCall& call) {
    const Values column = read_scaled(call, "x", x, alpha.value(call)), row = call.read<double>("y", y);
    Values result = call.read<double>("A", a);
    for (std::size_t i = 0; i < result.size(); ++i) result[i] += column[i % column.size()] * row[i / column.size()];
    call.write("A", a, result);
  });
}

void geam(const Routine& routine, const ScaleFactor& alpha, const DeviceMatrix& a, const ScaleFactor& beta,
          const DeviceMatrix& b, const DeviceMatrix& c) {
  // C may be A or B only where each element stays in its place.
  for (const DeviceMatrix& input : {a, b})
    require(input.data != c.data || (!input.is_transposed && input.column_stride == c.column_stride));
  routine.submit([=](const LibraryCall& call) {
    call.check_bounds("C", c);
    const Values scaled_a = read_scaled(call, "A", a, alpha.value(call));
    call.write("C", c, sum_of(read_scaled(call, "B", b, beta.value(call)), scaled_a));
  });
}

}  // namespace

extern "C" {

// A macro, since a template cannot give its instances C names. P is S or D, and p is the same letter in lower case.
#define DEFINE_ROUTINES(P, p, type)                                                                                    \
  BlasStatus cublas##P##axpy_v2(cublasContext* handle, int n, const void* alpha, const void* x, int incx, void* y,     \
                                int incy) {                                                                            \
    return routine(__func__, type, handle, [&](const Routine& r) {                                                     \
      axpy(r, r.factor("alpha", alpha), r.vector(x, n, incx), r.vector(y, n, incy));                                   \
    });                                                                                                                \
  }                                                                                                                    \
  BlasStatus cublas##P##scal_v2(cublasContext* handle, int n, const void* alpha, void* x, int incx) {                  \
    return routine(__func__, type, handle,                                                                             \
                   [&](const Routine& r) { scal(r, r.factor("alpha", alpha), r.vector(x, incx > 0 ? n : 0, incx)); }); \
  }                                                                                                                    \
  BlasStatus cublas##P##copy_v2(cublasContext* handle, int n, const void* x, int incx, void* y, int incy) {            \
    return routine(__func__, type, handle,                                                                             \
                   [&](const Routine& r) { copy(r, r.vector(x, n, incx), r.vector(y, n, incy)); });                    \
  }                                                                                                                    \
  BlasStatus cublas##P##swap_v2(cublasContext* handle, int n, void* x, int incx, void* y, int incy) {                  \
    return routine(__func__, type, handle,                                                                             \
                   [&](const Routine& r) { exchange(r, r.vector(x, n, incx), r.vector(y, n, incy)); });                \
  }                                                                                                                    \
  BlasStatus cublas##P##dot_v2(cublasContext* handle, int n, const void* x, int incx, const void* y, int incy,         \
                               void* result) {                                                                         \
    return routine(__func__, type, handle,                                                                             \
                   [&](const Routine& r) { dot(r, r.vector(x, n, incx), r.vector(y, n, incy), result); });             \
  }                                                                                                                    \
  DEFINE_REDUCTION(cublas##P##nrm2_v2, type, type, euclidean_norm)                                                     \
  DEFINE_REDUCTION(cublas##P##asum_v2, type, type, sum_of_magnitudes)                                                  \
  DEFINE_REDUCTION(cublasI##p##amax_v2, type, CUDA_R_32I, position_of_largest)                                         \
  DEFINE_REDUCTION(cublasI##p##amin_v2, type, CUDA_R_32I, position_of_smallest)                                        \
  BlasStatus cublas##P##gemv_v2(cublasContext* handle, int trans, int m, int n, const void* alpha, const void* a,      \
                                int lda, const void* x, int incx, const void* beta, void* y, int incy) {               \
    return routine(__func__, type, handle, [&](const Routine& r) {                                                     \
      if (transposes(trans)) std::swap(m, n);                                                                          \
      gemv(r, r.factor("alpha", alpha), r.matrix(a, m, n, lda, trans), r.vector(x, n, incx), r.factor("beta", beta),   \
           r.vector(y, m, incy));                                                                                      \
    });                                                                                                                \
  }                                                                                                                    \
  BlasStatus cublas##P##ger_v2(cublasContext* handle, int m, int n, const void* alpha, const void* x, int incx,        \
                               const void* y, int incy, void* a, int lda) {                                            \
    return routine(__func__, type, handle, [&](const Routine& r) {                                                     \
      ger(r, r.factor("alpha", alpha), r.vector(x, m, incx), r.vector(y, n, incy), r.matrix(a, m, n, lda));            \
    });                                                                                                                \
  }                                                                                                                    \
  BlasStatus cublas##P##geam(cublasContext* handle, int transa, int transb, int m, int n, const void* alpha,           \
                             const void* a, int lda, const void* beta, const void* b, int ldb, void* c, int ldc) {     \
    return routine(__func__, type, handle, [&](const Routine& r) {                                                     \
      geam(r, r.factor("alpha", alpha), r.matrix(a, m, n, lda, transa), r.factor("beta", beta),                        \
           r.matrix(b, m, n, ldb, transb), r.matrix(c, m, n, ldc));                                                    \
    });                                                                                                                \
  }

#define DEFINE_REDUCTION(name, type, result_type, reduce)                                                 \
  BlasStatus name(cublasContext* handle, int n, const void* x, int incx, void* result) {                  \
    return routine(__func__, type, handle,                                                                \
                   [&](const Routine& r) { reduce_vector(r, n, x, incx, result, result_type, reduce); }); \
  }

DEFINE_ROUTINES(S, s, CUDA_R_32F)
DEFINE_ROUTINES(D, d, CUDA_R_64F)

}  // extern "C"
