#pragma once

#include <string_view>

#include "engine/program/decoder.hpp"

namespace warpgauge::engine {

using DecodeFunction = void (*)(Decoder&);

/// Null for an opcode that the engine lacks.
DecodeFunction find_decode_function(std::string_view opcode);

/// Emits what `bar.warp.sync mask` does, or only the waiting.
void emit_lane_sync(Decoder& decoder, const ptx::Operand& mask, bool orders_memory);

}  // namespace warpgauge::engine
