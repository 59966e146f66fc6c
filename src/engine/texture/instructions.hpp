#pragma once

namespace warpgauge::engine {

class Decoder;

/// tex and tld4.
void decode_texture_fetch(Decoder& decoder);
/// suld and sust.
void decode_surface_access(Decoder& decoder);

}  // namespace warpgauge::engine
