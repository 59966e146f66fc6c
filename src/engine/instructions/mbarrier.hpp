#pragma once

#include "engine/program/decoder.hpp"

namespace warpgauge::engine {

/// Declares an mbarrier's address and emits one arrival a lane. With `counts` false the arrival only orders memory.
void emit_mbarrier_arrival(Decoder& decoder, const ptx::Operand& address, bool counts);

}  // namespace warpgauge::engine
