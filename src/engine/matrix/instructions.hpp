#pragma once

namespace warpgauge::engine {

class Decoder;

void decode_wmma(Decoder& decoder);
void decode_mma(Decoder& decoder);
/// ldmatrix and stmatrix.
void decode_matrix_transfer(Decoder& decoder);
void decode_movmatrix(Decoder& decoder);

}  // namespace warpgauge::engine
