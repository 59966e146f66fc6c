#pragma once

#include "engine/findings/findings.hpp"
#include "engine/memory/tensor_memory.hpp"

namespace warpgauge::engine {

/// The block has exited without freeing this allocation.
Fault tensor_memory_leak_fault(const Block& block, const TensorMemory::Allocation& leaked);

/// A lane accesses columns of a block's tensor memory that are not allocated.
Fault tensor_bounds_fault(const Warp& warp, const Op& op, unsigned lane, AccessKind kind, const TensorArea& area);

/// "columns 64 to 127 of tensor memory"
std::string describe_columns(u32 column, u32 count);

}  // namespace warpgauge::engine
