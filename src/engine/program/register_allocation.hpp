#pragma once

#include <vector>

#include "engine/program/control_flow.hpp"
#include "engine/program/program.hpp"

namespace warpgauge::engine {

/// A register before allocation. Until then, Operand::reg is its index, counted from 1.
struct VirtualRegister {
  Width width = Width::word;
  bool is_temporary = false;       ///< Written and read within one instruction.
  std::optional<Slot> fixed_slot;  ///< Set if it was hoisted out of the frame.
};

/// The ops of one basic block.
struct OpRange {
  u32 begin = 0;
  u32 end = 0;
  std::vector<bool> guarded;  ///< Indexed by op: whether some lanes may skip it.
};

/// Returns, for each register, whether some path from the function's entry reads it before writing it.
std::vector<bool> find_live_on_entry(const Function& function, const std::vector<VirtualRegister>& registers,
                                     const ControlFlow& flow, const std::vector<OpRange>& ranges);

/// Lets registers that are never live together share a slot, so that a block's state stays in cache. Fills in the
/// slots of the function's operands and its frame's size. `ranges` is indexed like `flow.blocks`.
void allocate_registers(Function& function, const std::vector<VirtualRegister>& registers, const ControlFlow& flow,
                        const std::vector<OpRange>& ranges);

}  // namespace warpgauge::engine
