#pragma once

// The tcgen05 instructions of Blackwell, whose products are kept in tensor memory. Like the other asynchronous
// instructions, they take effect at once, and the race check finds a missing wait.

#include "engine/instructions/lane_operands.hpp"
#include "engine/matrix/shared_matrix.hpp"
#include "engine/run/events.hpp"

namespace warpgauge::engine {

void decode_tcgen05(Decoder& decoder);

namespace tcgen05 {

/// Each of these decodes the rest of one instruction.
void decode_multiply(Decoder& decoder);
void decode_register_transfer(Decoder& decoder, AccessKind kind);
void decode_copy(Decoder& decoder);

/// Takes .cta_group, and returns the number of blocks that the instruction works on.
u32 take_block_count(Decoder& decoder);
/// The rank of the first of those blocks. Throws a Fault if the block has no pair.
u32 first_rank_of_group(const Warp& warp, const Op& op, unsigned lane, u32 block_count);

/// An operand that is an address in tensor memory.
class TensorOperand {
 public:
  TensorOperand() = default;
  TensorOperand(Decoder& decoder, const ptx::Operand& operand) : address_(decoder, operand, ptx::Space::shared) {}

  explicit operator bool() const { return static_cast<bool>(address_); }
  [[nodiscard]] TensorAddress in(const Warp& warp, const Op& op, unsigned lane) const {
    return TensorAddress::from(static_cast<u32>(address_.in(warp, op, lane)));
  }

 private:
  LaneAddress address_;
};

/// Checks that an area is allocated, announces the access, and returns the memory that the area is in.
TensorMemory& access_area(Warp& warp, const Op& op, LaneMask lanes, AccessKind kind, const TensorArea& area,
                          Agent agent);

/// Throws a Fault unless the operand is a valid matrix descriptor.
matrix::MatrixDescriptor descriptor_in(const LaneValue& operand, const Warp& warp, const Op& op, unsigned lane);

/// In tensor memory, a 4-bit element that has a byte to itself is in the middle of the byte's low six bits.
constexpr unsigned shift_in_byte(unsigned element_bits) { return element_bits == 4 ? 2 : 0; }

}  // namespace tcgen05
}  // namespace warpgauge::engine
