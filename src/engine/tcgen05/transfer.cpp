// tcgen05.ld and tcgen05.st, between tensor memory and registers, and tcgen05.cp, from shared memory.

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "engine/run/cluster.hpp"
#include "engine/tcgen05/instructions.hpp"

namespace warpgauge::engine::tcgen05 {
namespace {

enum class TransferShape : u8 { lanes32x32b, lanes16x64b, lanes16x128b, lanes16x256b, lanes16x32bx2 };

/// The word that one lane of one register holds, relative to the instruction's address.
TensorAddress word_of(TransferShape shape, unsigned reg, unsigned lane) {
  switch (shape) {
    case TransferShape::lanes32x32b:
      return {lane, reg};
    case TransferShape::lanes16x64b:
      return {lane / 4 + lane % 2 * 8, 2 * reg + lane / 2 % 2};
    case TransferShape::lanes16x128b:
      return {lane / 4 + reg % 2 * 8, reg / 2 * 4 + lane % 4};
    case TransferShape::lanes16x256b:
      return {lane / 4 + reg / 2 % 2 * 8, reg / 4 * 8 + lane % 4 * 2 + reg % 2};
    case TransferShape::lanes16x32bx2:
      break;
  }
  return {lane % 16, reg};
}

// The op's operands are the address and then the registers.
struct RegisterTransfer {
  TensorOperand address;
  AccessKind kind = AccessKind::load;
  u32 lanes = 0;
  u32 columns = 0;
  u32 second_column = 0;  ///< Where the second half of the warp starts, if that is a range of its own.
  bool packs = false;     ///< A register holds the low halves of two words.
  std::vector<u16> words;
};

// A warp reaches only its own quarter of the lanes. The hardware ignores the bits of an address that select the
// quarter, and some libraries leave them at zero.
u32 first_tensor_lane(const Warp& warp, const Op& op, u32 named, u32 lanes) {
  const u32 own = warp.index % warps_per_warpgroup * warp_size, within = named % warp_size;
  if ((named >= warp_size && named - within != own) || within % lanes != 0) {
    throw invalid_operation_fault(
        warp, op, 0,
        fmt::format("addresses lanes {} to {} of tensor memory, but its warp can reach only lanes {} to {}", named,
                    named + lanes - 1, own, own + warp_size - 1),
        "a warp's lanes start at 32 * (its index in the block % 4), whatever role it has in the kernel");
  }
  return own + within;
}

void transfer_registers(Warp& warp, const Op& op) {
  const auto& transfer = op.detail<RegisterTransfer>();
  if (warp.active != all_lanes) {
    throw lane_fault(warp, op, first_lane(warp.active), LaunchStatus::illegal_instruction,
                     FindingKind::barrier_divergence, "accesses tensor memory with only part of its warp",
                     "all 32 lanes must execute tcgen05.ld and tcgen05.st");
  }
  const bool loads = transfer.kind == AccessKind::load;
  const TensorAddress address = transfer.address.in(warp, op, 0);
  const u32 lane = first_tensor_lane(warp, op, address.lane, transfer.lanes);
  const auto access = [&](u32 column) -> TensorMemory& {
    const u32 groups = lane_group_of(lane) | lane_group_of(lane + transfer.lanes - 1);
    return access_area(warp, op, all_lanes, transfer.kind, {warp.block.rank, groups, column, transfer.columns},
                       loads ? Agent::tensor_load : Agent::tensor_store);
  };
  u32* const origin = access(address.column).word(lane, address.column);
  if (transfer.second_column != 0) access(address.column + transfer.second_column);

  const std::span<const Operand> registers = std::span(op.info->operands).subspan(1);
  const u16* offset = transfer.words.data();
  for (const Operand& reg : registers) {
    for (u32& value : warp.words(reg.slot)) {
      u32* word = origin + *offset++;
      if (loads) {
        value = transfer.packs ? (word[0] & 0xffff) | word[1] << 16 : word[0];
      } else if (transfer.packs) {
        word[0] = value & 0xffff;
        word[1] = value >> 16;
      } else {
        word[0] = value;
      }
    }
  }
  warp.block.observers.emit<event::TensorTransfer>(warp, op, transfer.kind, registers,
                                                   lane * TensorMemory::columns + address.column, transfer.words,
                                                   transfer.packs);
}

enum class Multicast : u8 { none, quarters_02_13, quarters_01_23, all_quarters };

/// The row of the source that a lane of tensor memory receives.
unsigned source_row(Multicast multicast, unsigned lane) {
  if (multicast == Multicast::quarters_02_13) return lane % 64;
  if (multicast == Multicast::quarters_01_23) return lane / 64 * 32 + lane % 32;
  return multicast == Multicast::all_quarters ? lane % 32 : lane;
}

struct Copy {
  TensorOperand destination;
  LaneValue descriptor;
  u32 block_count = 1;
  unsigned rows = 0;
  unsigned row_bytes = 0;
  Multicast multicast = Multicast::none;
  unsigned element_bits = 8;  ///< Narrower elements are given a byte each.
};

void copy_from_shared(Warp& warp, const Op& op, unsigned lane) {
  const auto& copy = op.detail<Copy>();
  const TensorAddress address = copy.destination.in(warp, op, lane);
  const u32 first_rank = first_rank_of_group(warp, op, lane, copy.block_count);
  for (u32 rank = first_rank; rank < first_rank + copy.block_count; ++rank) {
    const matrix::SharedMatrix source({warp, op, lane}, *warp.block.cluster.blocks[rank], "its source",
                                      descriptor_in(copy.descriptor, warp, op, lane), {matrix::Element::u8},
                                      {0, copy.rows, copy.row_bytes});
    warp.block.observers.emit<event::BulkAccess>(warp, op, lane_bit(lane), AccessKind::load, source.chunks(),
                                                 Agent::tensor_core);
    std::array<std::byte, TensorMemory::lanes * matrix::depth_bytes> bytes;
    source.gather(bytes.data());
    if (copy.element_bits != 8) {
      std::array<u32, sizeof bytes> elements;
      const std::size_t count = std::size_t{copy.rows} * copy.row_bytes;
      matrix::unpack_padded_elements(bytes.data(), copy.element_bits, count, elements.data());
      for (std::size_t i = 0; i < count; ++i)
        bytes[i] = static_cast<std::byte>(elements[i] << shift_in_byte(copy.element_bits));
    }
    const TensorArea area{rank, TensorArea::all_groups, address.column, copy.row_bytes / 4};
    TensorMemory& memory = access_area(warp, op, lane_bit(lane), AccessKind::store, area, Agent::tensor_core);
    for (u32 to = 0; to < TensorMemory::lanes; ++to)
      std::memcpy(memory.word(to, area.column), &bytes[source_row(copy.multicast, to) * copy.row_bytes],
                  copy.row_bytes);
    warp.block.observers.emit<event::TensorFill>(area, true);
  }
}

}  // namespace

void decode_register_transfer(Decoder& decoder, AccessKind kind) {
  const bool loads = kind == AccessKind::load;
  const auto shape =
      static_cast<TransferShape>(decoder.require_one_of({"32x32b", "16x64b", "16x128b", "16x256b", "16x32bx2"}));
  const unsigned repeats = 1U << decoder.require_one_of({"x1", "x2", "x4", "x8", "x16", "x32", "x64", "x128"});
  const unsigned count = repeats * (shape == TransferShape::lanes16x256b   ? 4
                                    : shape == TransferShape::lanes16x128b ? 2
                                                                           : 1);
  decoder.take_type({ptx::Type::b32});
  decoder.classify(InstructionClass::memory);
  decoder.emit_warp_sync(false);

  RegisterTransfer transfer{
      {decoder, decoder.operand(loads ? 1 : 0)}, kind, shape == TransferShape::lanes32x32b ? 32U : 16U};
  transfer.packs = decoder.take(loads ? "pack::16b" : "unpack::16b");
  const bool is_split = shape == TransferShape::lanes16x32bx2;
  if (is_split) transfer.second_column = static_cast<u16>(decoder.constant_operand(loads ? 2 : 1));
  const u32 width = transfer.packs ? 2 : 1;
  for (unsigned reg = 0; reg < count; ++reg) {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const TensorAddress word = word_of(shape, reg, lane);
      transfer.columns = std::max(transfer.columns, (word.column + 1) * width);
      transfer.words.push_back(word.lane * TensorMemory::columns + word.column * width +
                               lane / 16 * transfer.second_column);
    }
  }
  for (const ptx::Operand& reg : decoder.parts(decoder.operand(loads ? 0 : is_split ? 2 : 1), count))
    loads ? decoder.write(reg, ptx::Type::b32) : decoder.read(reg, ptx::Type::b32);
  decoder.info().flow = UndefinedFlow::memory;
  decoder.attach(std::move(transfer));
  decoder.emit(step<transfer_registers>);
}

void decode_copy(Decoder& decoder) {
  decoder.classify(InstructionClass::memory);
  Copy copy{{decoder, decoder.operand(0)}, {decoder, decoder.operand(1), ptx::Type::b64}, take_block_count(decoder)};
  const std::size_t shape = decoder.require_one_of({"128x256b", "128x128b", "64x128b", "32x128b"});
  copy.rows = shape < 2 ? 128 : shape == 2 ? 64 : 32;
  copy.row_bytes = shape == 0 ? 32 : 16;
  if (shape == 2)
    copy.multicast = static_cast<Multicast>(1 + decoder.require_one_of({"warpx2::02_13", "warpx2::01_23"}));
  if (shape == 3) copy.multicast = static_cast<Multicast>(3 + decoder.require_one_of({"warpx4"}));
  if (decoder.take("b8x16")) copy.element_bits = decoder.require_one_of({"b4x16_p64", "b6x16_p32"}) == 0 ? 4 : 6;
  decoder.info().flow = UndefinedFlow::memory;
  decoder.attach(copy);
  decoder.emit(step_each_lane<copy_from_shared>);
}

}  // namespace warpgauge::engine::tcgen05
