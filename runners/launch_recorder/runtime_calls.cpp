// The calls of CUDA's runtime that are recorded instead of made. Nothing is computed, so copies are dropped too. Every
// other call, such as a query of the device, goes to the CPU engine.

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "launch_recorder/recording.hpp"

namespace warpgauge::recorder {
namespace {

using protocol::Record;

/// A loop that waits for a result would never end, since no kernel runs.
constexpr int most_launches = 1000;

int output = STDOUT_FILENO;

std::map<const void*, std::string>& kernel_symbols() {
  static std::map<const void*, std::string> symbols;
  return symbols;
}

double number_of(const void* address) { return static_cast<double>(reinterpret_cast<std::uintptr_t>(address)); }

std::vector<double> axes_of(dim3 size) { return {1.0 * size.x, 1.0 * size.y, 1.0 * size.z}; }

/// Only each kernel's largest launch is recorded. In a multi-pass algorithm such as a tree reduction, that launch
/// covers the whole problem.
cudaError_t record_launch(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                          bool cooperative, dim3 cluster = {}) {
  static int launches = 0;
  static std::map<const void*, double> most_blocks;
  if (++launches > most_launches) _exit(0);
  const auto sizes = parameter_sizes().find(kernel_symbols()[kernel]);
  const double blocks = 1.0 * grid.x * grid.y * grid.z;
  if (sizes == parameter_sizes().end() || blocks <= most_blocks[kernel]) return cudaSuccess;
  most_blocks[kernel] = blocks;
  Record record("launch");
  record.set("symbol", sizes->first).set_numbers("grid", axes_of(grid)).set_numbers("block", axes_of(block));
  record.set_number("shared_bytes", static_cast<double>(shared_bytes)).set_number("cooperative", cooperative);
  record.set_numbers("cluster", axes_of(cluster));
  for (std::size_t i = 0; i < sizes->second.size(); ++i)
    record.set(std::to_string(i), {static_cast<const char*>(arguments[i]), static_cast<std::size_t>(sizes->second[i])});
  send(record);
  return cudaSuccess;
}

cudaError_t record_configured_launch(const cudaLaunchConfig_t& config, const void* kernel, void** arguments) {
  bool cooperative = false;
  dim3 cluster;
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    const cudaLaunchAttribute& attribute = config.attrs[i];
    cooperative |= attribute.id == cudaLaunchAttributeCooperative && attribute.val.cooperative != 0;
    const auto& size = attribute.val.clusterDim;
    if (attribute.id == cudaLaunchAttributeClusterDimension) cluster = {size.x, size.y, size.z};
  }
  return record_launch(kernel, config.gridDim, config.blockDim, arguments, config.dynamicSmemBytes, cooperative,
                       cluster);
}

cudaError_t record_allocation(void** pointer, size_t bytes) {
  *pointer = reserve_memory(bytes + 1);
  if (*pointer == nullptr) return cudaErrorMemoryAllocation;
  send(Record("allocation").set_number("address", number_of(*pointer)).set_number("bytes", static_cast<double>(bytes)));
  return cudaSuccess;
}

cudaError_t record_fill(const void* pointer, int value) {
  if (value == 0) send(Record("zeroed").set_number("address", number_of(pointer)));
  return cudaSuccess;
}

}  // namespace

std::map<std::string, std::vector<double>>& parameter_sizes() {
  static std::map<std::string, std::vector<double>> sizes;
  return sizes;
}

void send_records_to(int descriptor) { output = descriptor; }

void send(const Record& record) {
  const std::string line = record.line();
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(output, rest.data(), rest.size());
    if (written < 0) _exit(1);
    rest.remove_prefix(written);
  }
}

void* reserve_memory(std::uint64_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

}  // namespace warpgauge::recorder

using namespace warpgauge::recorder;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name,
// readability-named-parameter)
extern "C" {

void __cudaRegisterFunction(void** library, const char* stub, char* code, const char* symbol, int limit, void* thread,
                            void* block, void* block_size, void* grid_size, int* warp_size) {
  static const auto in_engine = reinterpret_cast<decltype(&__cudaRegisterFunction)>(dlsym(RTLD_NEXT, __func__));
  kernel_symbols()[stub] = symbol;
  in_engine(library, stub, code, symbol, limit, thread, block, block_size, grid_size, warp_size);
}

cudaError_t __cudaGetKernel(const void** handle, const void* stub) {
  *handle = stub;
  return cudaSuccess;
}

/// Defines a function, and the name that it has where each thread has its own default stream.
#define RECORDED(name, per_thread_suffix, parameters, result) \
  cudaError_t name parameters { return result; }              \
  cudaError_t name##per_thread_suffix parameters { return result; }

#define LAUNCH_PARAMETERS \
  (const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes, cudaStream_t)
RECORDED(cudaLaunchKernel, _ptsz, LAUNCH_PARAMETERS, record_launch(kernel, grid, block, arguments, shared_bytes, false))
RECORDED(__cudaLaunchKernel, _ptsz, LAUNCH_PARAMETERS,
         record_launch(kernel, grid, block, arguments, shared_bytes, false))
RECORDED(cudaLaunchCooperativeKernel, _ptsz, LAUNCH_PARAMETERS,
         record_launch(kernel, grid, block, arguments, shared_bytes, true))
RECORDED(cudaLaunchKernelExC, _ptsz, (const cudaLaunchConfig_t* config, const void* kernel, void** arguments),
         record_configured_launch(*config, kernel, arguments))

RECORDED(cudaMallocAsync, _ptsz, (void** pointer, size_t bytes, cudaStream_t), record_allocation(pointer, bytes))
RECORDED(cudaFreeAsync, _ptsz, (void*, cudaStream_t), cudaSuccess)
RECORDED(cudaMemset, _ptds, (void* pointer, int value, size_t), record_fill(pointer, value))
RECORDED(cudaMemsetAsync, _ptsz, (void* pointer, int value, size_t, cudaStream_t), record_fill(pointer, value))
RECORDED(cudaMemcpy, _ptds, (void*, const void*, size_t, cudaMemcpyKind), cudaSuccess)
RECORDED(cudaMemcpyAsync, _ptsz, (void*, const void*, size_t, cudaMemcpyKind, cudaStream_t), cudaSuccess)
RECORDED(cudaMemcpy2D, _ptds, (void*, size_t, const void*, size_t, size_t, size_t, cudaMemcpyKind), cudaSuccess)

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return record_allocation(pointer, bytes); }
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) { return record_allocation(pointer, bytes); }
cudaError_t cudaFree(void*) { return cudaSuccess; }

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  constexpr size_t alignment = 512;
  *pitch = (width + alignment - 1) / alignment * alignment;
  return record_allocation(pointer, *pitch * height);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name,
// readability-named-parameter)
