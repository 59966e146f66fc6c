#pragma once

// What the texture and surface instructions share: `[object, {coordinates}]`.

#include "engine/program/decoder.hpp"
#include "engine/run/warp.hpp"
#include "engine/texture/sampler.hpp"

namespace warpgauge::engine::texture {

Geometry take_geometry(Decoder& decoder);

/// Declares five operands: the object, the layer, and three coordinates. Those that the geometry lacks are 0.
void read_location(Decoder& decoder, const ptx::Operand& location, Geometry geometry, ptx::Type coordinate_type);
inline constexpr unsigned location_operands = 5;

/// Declares three operands: the first `count` parts of `vector`, then zeros.
void read_three(Decoder& decoder, std::span<const ptx::Operand> vector, unsigned count, ptx::Type type);

/// Ends the launch if the handle names no object.
const Texture& object_of(const Warp& warp, const Op& op, unsigned lane, u64 handle);

}  // namespace warpgauge::engine::texture
