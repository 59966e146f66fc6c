#include "engine/vector/handlers.hpp"
#include "engine/vector/tensor_core.hpp"

namespace warpgauge::engine {

constinit const std::span<const VectorHandler> avx512_handlers = handlers;
constinit const matrix::TensorKernels matrix::avx512_tensor_kernels = tensor_kernels;

}  // namespace warpgauge::engine
