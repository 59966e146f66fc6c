#include "engine/vector/handlers.hpp"

namespace warpgauge::engine {

constinit const std::span<const VectorHandler> portable_handlers = handlers;

}  // namespace warpgauge::engine
