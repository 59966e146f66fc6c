// The instructions with which a kernel changes a tensor map, and makes the change visible to the TMA.

#include <cstring>

#include "engine/instructions/bulk_transfer.hpp"
#include "engine/instructions/memory_order.hpp"
#include "engine/program/program_builder.hpp"
#include "engine/run/block.hpp"
#include "engine/tma/instructions.hpp"
#include "engine/tma/tensor_map.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Space;
using ptx::Type;
using Action = event::TensorMapOperation::Action;

constexpr u8 map_bytes = sizeof(tma::TensorMap);

struct Replacement {
  LaneAddress map;
  LaneValue value;
  tma::Field field;
  unsigned dimension = 0;
};

// Only the bytes that change are stored, so that different threads may set different fields.
void replace_field(Warp& warp, const Op& op, unsigned lane) {
  const auto& replacement = op.detail<Replacement>();
  const Address address = replacement.map.in(warp, op, lane);
  const MemorySpan span = checked_span(warp, op, {.kind = AccessKind::store, .size = 64}, lane, address, map_bytes);
  auto map = read_unaligned<tma::TensorMap>(span.host());
  tma::replace(map, replacement.field, replacement.dimension, replacement.value.in(warp, op, lane));
  const auto bytes = std::bit_cast<std::array<std::byte, map_bytes>>(map);
  Lanes<Address> addresses{};
  Lanes<LaneBytes> values{};
  for (u32 i = 0; i < map_bytes; ++i) {
    if (bytes[i] == span.host()[i]) continue;
    addresses[lane] = address + i;
    values[lane][0] = bytes[i];
    store(warp, op, {.kind = AccessKind::store, .size = 1}, addresses, lane_bit(lane), values);
  }
  if (window_of(address) == Window::global)
    warp.block.observers.emit<event::TensorMapOperation>(warp, op, lane, address, Action::edit);
}

struct MapCopy {
  LaneAddress to;
  LaneAddress from;
};

// Each lane copies one word.
void copy_map(Warp& warp, const Op& op) {
  const auto& copy = op.detail<MapCopy>();
  const unsigned first = first_lane(warp.active);
  const Address to = copy.to.in(warp, op, first), from = copy.from.in(warp, op, first);
  Lanes<Address> sources, destinations;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    sources[lane] = from + 4 * u64{lane};
    destinations[lane] = to + 4 * u64{lane};
  }
  Lanes<LaneBytes> values;
  load(warp, op, {.space = Space::shared}, sources, all_lanes, values);
  store(warp, op, {.space = Space::global, .kind = AccessKind::store}, destinations, all_lanes, values);
  warp.block.observers.emit<event::TensorMapOperation>(warp, op, first, to, Action::copy_and_release);
}

// The detail is the map that an acquire names. A release has none.
void fence_maps(Warp& warp, const Op& op, unsigned lane) {
  const auto& map = op.detail<LaneAddress>();
  warp.block.observers.emit<event::TensorMapOperation>(warp, op, lane, map ? map.in(warp, op, lane) : 0,
                                                       map ? Action::acquire : Action::release);
}

void decode_copy_map(Decoder& decoder) {
  decoder.take_all();
  decoder.emit_warp_sync(true);
  decoder.attach(MapCopy{{decoder, decoder.operand(0), Space::global}, {decoder, decoder.operand(1), Space::shared}});
  decoder.info().flow = UndefinedFlow::memory;
  decoder.emit(step<copy_map>);
  decoder.emit_warp_sync(true);
}

tma::Field take_field(Decoder& decoder) {
  for (const std::string& modifier : decoder.instruction().modifiers) {
    if (const auto field = tma::field_named(modifier); field && decoder.take(modifier)) return *field;
  }
  Decoder::refuse();
}

}  // namespace

void decode_tensor_map_edit(Decoder& decoder) {
  decoder.classify(InstructionClass::memory);
  decoder.program().program().edits_tensor_maps = true;
  if (decoder.take("cp_fenceproxy")) return decode_copy_map(decoder);
  decoder.require_one_of({"replace"});
  decoder.require_one_of({"tile"});
  decoder.require_one_of({"b1024"});
  const tma::Field field = take_field(decoder);
  const bool has_dimension = tma::is_per_dimension(field);
  const Space space = decoder.take_space();
  const Type type = decoder.take_type({Type::b32, Type::b64});
  decoder.attach(Replacement{{decoder, decoder.operand(0), space},
                             {decoder, decoder.operand(has_dimension ? 2 : 1), type},
                             field,
                             has_dimension ? static_cast<unsigned>(decoder.constant_operand(1)) : 0});
  decoder.info().flow = UndefinedFlow::memory;
  decoder.emit(step_each_lane<replace_field>);
}

void decode_tensor_map_fence(Decoder& decoder) {
  take_scope(decoder);
  const bool acquires = decoder.require_one_of({"release", "acquire"}) == 1;
  decoder.attach(acquires ? LaneAddress(decoder, decoder.operand(0), Space::generic) : LaneAddress());
  decoder.emit(step_each_lane<fence_maps>);
}

}  // namespace warpgauge::engine
