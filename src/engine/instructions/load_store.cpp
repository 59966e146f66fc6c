#include "engine/instructions/load_store.hpp"

#include <fmt/core.h>

#include <cstring>

#include "engine/findings/findings.hpp"
#include "engine/instructions/bulk_copy.hpp"
#include "engine/instructions/lane_operands.hpp"
#include "engine/instructions/memory_order.hpp"
#include "engine/memory/local_memory.hpp"
#include "engine/program/function_builder.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Space;
using ptx::Type;

// Arguments, spills and most local arrays have the same address in every lane, so they can be copied as whole rows.
LocalPlace uniform_local_words(const Warp& warp, const Op& op) {
  const MemoryAccess& access = op.info->access;
  const Operand& base = op.info->operands[0];
  const u64 first = warp.get(base, first_lane(warp.active));
  const Address address = to_generic(access.space, first + static_cast<u64>(op.offset));
  const bool may_be_local = access.space != Space::global && access.space != Space::constant;
  if (!may_be_local || window_of(address) != Window::local || access.size < 4 * access.elements || warp.is_traced())
    return {};
  bool uniform = true;
  if (base.width == Width::word) {
    for (const unsigned lane : EachLane(warp.active)) uniform &= warp.words(base.slot)[lane] == first;
  } else {
    for (const unsigned lane : EachLane(warp.active)) uniform &= warp.double_words(base.slot)[lane] == first;
  }
  return uniform ? find_local(warp, static_cast<u32>(address), access.size) : LocalPlace{};
}

template <AccessKind kind>
void move_rows(const Warp& warp, const Op& op, const LocalPlace& place) {
  u32 word = place.offset / 4;
  for (std::size_t i = 1; i < op.info->operands.size(); ++i) {
    const Operand& element = op.info->operands[i];
    Lanes<u32>& low = place.frame->local_word(word++);
    if (element.width == Width::word) {
      Lanes<u32>& values = warp.words(element.slot);
      kind == AccessKind::load ? copy_lanes(values, low, warp.active) : copy_lanes(low, values, warp.active);
      continue;
    }
    Lanes<u32>& high = place.frame->local_word(word++);
    Lanes<u64>& values = warp.double_words(element.slot);
    for (const unsigned lane : EachLane(warp.active)) {
      if constexpr (kind == AccessKind::load) {
        values[lane] = u64{high[lane]} << 32 | low[lane];
      } else {
        low[lane] = static_cast<u32>(values[lane]);
        high[lane] = static_cast<u32>(values[lane] >> 32);
      }
    }
  }
}

// A kernel's parameters never change, so a load from a fixed offset is decoded as a constant.
bool fold_parameter(Decoder& decoder, const std::vector<ptx::Operand>& elements, Type type) {
  const ptx::Operand& address = decoder.operand(1);
  if (address.kind != ptx::Operand::Kind::address || address.elements[0].kind != ptx::Operand::Kind::variable)
    return false;
  const KernelParameter* parameter = decoder.function().kernel_parameter(address.elements[0].index);
  const u64 size = ptx::size_of(type);
  const auto offset = static_cast<u64>(address.value);
  if (parameter == nullptr || offset > parameter->size || offset + size * elements.size() > parameter->size)
    return false;
  const auto kind = ptx::is_signed(type) ? Constant::Kind::signed_parameter : Constant::Kind::parameter;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    decoder.emit_constant(elements[i],
                          {.kind = kind, .size = static_cast<u8>(size), .value = parameter->offset + offset + i * size},
                          type);
  }
  return true;
}

// st.bulk, whose operand 0 is the address and 1 the size.
void fill_with_zeros(Warp& warp, const Op& op, unsigned lane) {
  const MemoryAccess& access = op.info->access;
  const u64 bytes = warp.get(op.info->operands[1], lane);
  if (bytes % access.size != 0)
    throw invalid_operation_fault(warp, op, lane, fmt::format("fills {} bytes", bytes), "use a multiple of 8");
  Lanes<Address> addresses = generic_addresses(warp, op.info->operands[0], op.offset, access.space);
  const Lanes<LaneBytes> zeros{};
  for (u64 done = 0; done < bytes; done += access.size, addresses[lane] += access.size)
    store(warp, op, access, addresses, lane_bit(lane), zeros);
}

void decode_zero_fill(Decoder& decoder) {
  decoder.take("weak");
  decoder.classify(InstructionClass::memory);
  decoder.info().access = {.space = decoder.take_space(), .kind = AccessKind::store, .size = 8};
  decoder.info().flow = UndefinedFlow::memory;
  decoder.address(decoder.operand(0), decoder.info().access.space);
  decoder.read(decoder.operand(1), Type::u64);
  decoder.emit(step_each_lane<fill_with_zeros>);
}

}  // namespace

const Op* general_load(Warp& warp, const Op* op) {
  const MemoryAccess& access = op->info->access;
  const LocalPlace place = uniform_local_words(warp, *op);
  if (place.frame != nullptr && !loads_unwritten_word(place, access.size, warp.active)) {
    move_rows<AccessKind::load>(warp, *op, place);
    return op + 1;
  }
  Lanes<LaneBytes> values;
  load(warp, *op, access, generic_addresses(warp, op->info->operands[0], op->offset, access.space), warp.active,
       values);
  const u32 size = access.size / access.elements;
  for (u32 i = 0; i < access.elements; ++i) {
    for (const unsigned lane : EachLane(warp.active)) {
      u64 value = 0;
      copy_bytes(reinterpret_cast<std::byte*>(&value), &values[lane][i * size], size);
      warp.set(op->info->operands[i + 1], lane, op->mode != 0 ? sign_extend(value, 8 * size) : value);
    }
  }
  return warp.next_op(op);
}

const Op* general_store(Warp& warp, const Op* op) {
  const MemoryAccess& access = op->info->access;
  if (const LocalPlace place = uniform_local_words(warp, *op); place.frame != nullptr) {
    move_rows<AccessKind::store>(warp, *op, place);
    note_written_words(place, access.size, warp.active);
    return op + 1;
  }
  Lanes<LaneBytes> values;
  const u32 size = access.size / access.elements;
  for (u32 i = 0; i < access.elements; ++i) {
    for (const unsigned lane : EachLane(warp.active)) {
      const u64 value = warp.get(op->info->operands[i + 1], lane);
      copy_bytes(&values[lane][i * size], reinterpret_cast<const std::byte*>(&value), size);
    }
  }
  store(warp, *op, access, generic_addresses(warp, op->info->operands[0], op->offset, access.space), warp.active,
        values);
  return op + 1;
}

void decode_load_store(Decoder& decoder) {
  if (decoder.take("async")) return decode_remote_store(decoder);
  if (decoder.take("bulk")) return decode_zero_fill(decoder);
  const bool loads = decoder.opcode() != "st";
  const Space space = decoder.take_space();
  u32 count = take_vector_length(decoder);
  Type type = decoder.take_type();
  if (type == Type::pred || space == Space::reg || space == Space::tex) Decoder::refuse();
  if (type == Type::b128) {
    type = Type::b64;
    count *= 2;
  }
  decoder.expect_operands(take_cache_hints(decoder) ? 3 : 2);
  decoder.classify(space == Space::param ? InstructionClass::move : InstructionClass::memory);
  const std::vector<ptx::Operand> elements = decoder.parts(decoder.operand(loads ? 0 : 1), count);
  if (loads && space == Space::param && fold_parameter(decoder, elements, type)) return;

  const u32 size = ptx::size_of(type);
  MemoryAccess access = decoder.memory_access(space, loads ? AccessKind::load : AccessKind::store, size * count);
  access.elements = static_cast<u8>(count);
  take_memory_order(decoder, access);
  decoder.address(decoder.operand(loads ? 1 : 0), space);
  for (const ptx::Operand& element : elements) loads ? decoder.write(element, type) : decoder.read(element, type);
  if (loads) describe_load(decoder, access);
  if (!loads) access.in_struct = count > 1 || decoder.function().data.has_neighbour(decoder.instruction(), size);

  const bool is_strong = access.strength != MemoryAccess::Strength::weak;
  if (is_strong && (space == Space::global || space == Space::generic))
    decoder.program().program().has_ordered_ops = true;
  // The vectorized handlers keep their pattern under a site, so they need one even where nothing is counted.
  if (space == Space::constant) access.site = decoder.program().add_site(CounterSite::Kind::run, 0, 0);
  const bool extends = loads && ptx::is_signed(type) && size < 4;
  decoder.op().site = access.site;
  decoder.op().mode = extends ? 1 : 0;
  decoder.info().access = access;
  decoder.info().flow = UndefinedFlow::memory;
  const Handler general = loads ? general_load : general_store;
  if (is_strong || space == Space::local || space == Space::param) return decoder.emit(general);
  const char* where = space == Space::shared ? "shared" : space == Space::generic ? "generic" : "global";
  decoder.emit(decoder.vectorized(
      fmt::format("{}.{}.v{}.{}{}", loads ? "ld" : "st", where, count, extends ? 's' : 'b', 8 * size), general));
}

}  // namespace warpgauge::engine
