#include "engine/vector/handlers.hpp"
#include "engine/vector/tensor_core.hpp"

namespace warpgauge::engine {

constinit const std::span<const VectorHandler> portable_handlers = handlers;
constinit const matrix::TensorKernels matrix::portable_tensor_kernels = tensor_kernels;

}  // namespace warpgauge::engine
