#pragma once

#include "engine/memory/request.hpp"

namespace warpgauge::engine {

/// The general handler of atom and red, whose operand 0 is the address.
const Op* atomic_anywhere(Warp& warp, const Op* op);

/// The rest of that handler, for lanes that have been counted and checked.
void perform_atomic(Warp& warp, const Op& op, const Request& request);

}  // namespace warpgauge::engine
