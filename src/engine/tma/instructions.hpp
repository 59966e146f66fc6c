#pragma once

namespace warpgauge::engine {

class Decoder;

/// The rest of cp.async.bulk.tensor and cp.reduce.async.bulk.tensor.
void decode_tensor_copy(Decoder& decoder);
/// tensormap.replace and tensormap.cp_fenceproxy.
void decode_tensor_map_edit(Decoder& decoder);
/// The rest of fence.proxy.tensormap::generic.
void decode_tensor_map_fence(Decoder& decoder);

}  // namespace warpgauge::engine
