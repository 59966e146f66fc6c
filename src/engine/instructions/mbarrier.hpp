#pragma once

#include "engine/program/decoder.hpp"

namespace warpgauge::engine {

/// Declares the address of an mbarrier and emits one arrival per lane. If `counts` is false, the arrival only orders
/// memory.
void emit_mbarrier_arrival(Decoder& decoder, const ptx::Operand& address, ptx::Space space, bool counts);

}  // namespace warpgauge::engine
