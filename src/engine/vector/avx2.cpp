#include "engine/vector/handlers.hpp"

namespace warpgauge::engine {

constinit const std::span<const VectorHandler> avx2_handlers = handlers;

}  // namespace warpgauge::engine
