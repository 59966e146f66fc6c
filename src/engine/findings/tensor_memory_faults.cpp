#include "engine/findings/tensor_memory_faults.hpp"

#include <fmt/core.h>

#include "engine/findings/address_faults.hpp"
#include "engine/run/cluster.hpp"

namespace warpgauge::engine {

std::string describe_columns(u32 column, u32 count) {
  if (count == 1) return fmt::format("column {} of tensor memory", column);
  return fmt::format("columns {} to {} of tensor memory", column, column + count - 1);
}

Fault tensor_memory_leak_fault(const Block& block, const TensorMemory::Allocation& leaked) {
  const std::string message = fmt::format("{} allocates {}, and the block exits without freeing them",
                                          describe_thread(block.grid, block.number, leaked.thread),
                                          describe_columns(leaked.column, leaked.columns));
  Finding finding = finding_at(block.grid, block.number, {leaked.op, leaked.thread}, FindingKind::invalid_operation,
                               message, "free every allocation with tcgen05.dealloc, on every path to the exit");
  add_related_op(block.grid, block.tensor_memory.last_freed_by, "other columns are freed here", finding);
  return {LaunchStatus::illegal_instruction, std::move(finding)};
}

Fault tensor_bounds_fault(const Warp& warp, const Op& op, unsigned lane, AccessKind kind, const TensorArea& area) {
  const TensorMemory& memory = warp.block.cluster.blocks[area.rank]->tensor_memory;
  u32 allocated = 0;
  for (const TensorMemory::Allocation& allocation : memory.allocations()) allocated += allocation.columns;
  const std::string owner = area.rank == warp.block.rank ? "its block" : "the other block of its pair";
  Fault fault =
      lane_fault(warp, op, lane, LaunchStatus::illegal_address, FindingKind::out_of_bounds,
                 fmt::format("{} {}, which are not all among the {} that {} has allocated", verb_of(kind),
                             describe_columns(area.column, area.columns), allocated, owner),
                 "check the column offset and the size of tcgen05.alloc, and free the memory only after its last use");
  for (const TensorMemory::Allocation& allocation : memory.allocations())
    add_related_op(warp.grid(), allocation.op, "tensor memory is allocated here", fault.finding);
  add_related_op(warp.grid(), memory.last_freed_by, "tensor memory was freed here", fault.finding);
  return fault;
}

}  // namespace warpgauge::engine
