#pragma once

#include "engine/program/decoder.hpp"

namespace warpgauge::engine {

/// Decodes the rest of a cp.async.bulk or a cp.reduce.async.bulk, whose `async` and `bulk` have been taken.
void decode_bulk_copy(Decoder& decoder);

/// Decodes st.async and red.async, whose `async` has been taken.
void decode_remote_store(Decoder& decoder);

}  // namespace warpgauge::engine
