#pragma once

// The operands of the substitute math libraries. Those libraries compute on packed host copies of their operands, and
// every copy in or out goes through a LibraryCall, so all of them get the same bounds, initialization and race checks.

#include <library_types.h>

#include <optional>
#include <string>
#include <vector>

#include "engine/cuda/core/runtime.hpp"

namespace warpgauge::cuda {

/// The bytes in one element. A type that the engine lacks fails the call with an `unsupported` finding.
std::uint64_t size_of(cudaDataType type);
bool is_complex(cudaDataType type);

/// Fails the call with an `unsupported` finding if the type is complex.
void refuse_complex(cudaDataType type, const std::string& function);

/// Converts one real value, which the caller knows to be readable, to or from a double.
double read_scalar(const void* scalar, cudaDataType type);
void write_scalar(void* scalar, cudaDataType type, double value);

/// A matrix or a vector as it lies in device memory. Strides count elements, and may be negative.
struct DeviceMatrix {
  /// Returns the position of an element in an order that two strides cannot describe.
  using TiledOffset = std::int64_t (*)(std::int64_t row, std::int64_t column, std::int64_t leading_dimension);

  const void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  std::int64_t rows = 0;
  std::int64_t columns = 1;
  std::int64_t row_stride = 1;
  std::int64_t column_stride = 0;  ///< With `tiled_offset`, this is the leading dimension that it takes.
  TiledOffset tiled_offset = nullptr;
  bool is_transposed = false;  ///< Whether it is read and written as its transpose.

  [[nodiscard]] DeviceMatrix transposed_if(bool condition) const;
  /// The same layout, `elements` further on in memory.
  [[nodiscard]] DeviceMatrix advanced_by(std::int64_t elements) const;
};

/// A BLAS vector. With a negative increment, its first element is the last one in memory.
DeviceMatrix strided_vector(const void* data, cudaDataType type, std::int64_t count, std::int64_t increment = 1);

/// One call of a library function. It is made while the program is in that call, so that findings get the caller's
/// line, and is used later, when the stream reaches the call's work.
class LibraryCall {
 public:
  LibraryCall(std::string function, Runtime& runtime)
      : function_(std::move(function)),
        options_(&runtime.engine.options()),
        memory_(&runtime.engine.memory()),
        executor_(&runtime.executor),
        site_(CallSite::here()) {}

  [[nodiscard]] const engine::Options& engine_options() const { return *options_; }

  // In these, `name` is what the library's documentation calls the operand. Values are packed column by column, and a
  // complex element is two values. `Real` is float or double.

  template <class Real>
  [[nodiscard]] std::vector<Real> read(const std::string& name, const DeviceMatrix& matrix) const;
  template <class Real>
  void write(const std::string& name, const DeviceMatrix& matrix, const std::vector<Real>& values) const;

  [[nodiscard]] double read_device_scalar(const std::string& name, const void* scalar, cudaDataType type) const;
  /// Entry `index` of an array of pointers in device memory.
  [[nodiscard]] const void* read_pointer(const std::string& name, const void* pointers, std::int64_t index) const;
  void read_bytes(const std::string& name, void* destination, const void* source, std::uint64_t size) const;
  void write_bytes(const std::string& name, const void* destination, const void* source, std::uint64_t size) const;

  /// Fails with a finding unless the whole range lies in one live allocation.
  void check_bounds(const std::string& name, const void* data, std::uint64_t size) const;
  void check_bounds(const std::string& name, const DeviceMatrix& matrix) const;

 private:
  /// Reports the range's first unwritten byte, if it has one, and returns whether it has.
  bool report_unwritten(const std::string& name, const void* data, std::uint64_t size) const;

  void note_access(Use use, const DeviceMatrix& matrix) const;
  void note_access(Use use, const void* data, std::uint64_t size) const;

  std::string function_;
  const engine::Options* options_;
  engine::DeviceMemory* memory_;
  Executor* executor_;
  CallSite site_;
};

/// A factor such as alpha. One in host memory is read at the call, and one in device memory when the work runs.
class ScaleFactor {
 public:
  ScaleFactor(const char* name, const void* pointer, cudaDataType type, bool is_on_device);

  [[nodiscard]] double value(const LibraryCall& call) const;

 private:
  const char* name_;
  const void* pointer_;
  cudaDataType type_;
  std::optional<double> host_value_;
};

}  // namespace warpgauge::cuda
