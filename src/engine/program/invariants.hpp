#pragma once

// Hoists a kernel's index arithmetic out of its warps.
//
// Much of a typical kernel computes indexes, addresses and bounds tests from nothing but the thread's index, the
// block's index and the kernel's parameters. Such a value is invariant while a block runs. Its op is taken out of the
// kernel and runs before the block starts, for all the block's warps in one call. That is several times faster, because
// the dispatch is shared and the warps' results do not wait for each other. A value that does not depend on the block
// is computed only once for all the blocks that a worker runs, and one that does not depend on the thread only once for
// all warps.
//
// Nothing can observe the difference. These ops have no side effects and cannot fault, so it is harmless that they also
// run for threads that would have branched around them. Instructions are counted by straight-line runs, not by ops.

#include <vector>

#include "engine/options.hpp"
#include "engine/program/register_allocation.hpp"

namespace warpgauge::engine {

/// Adds the invariant ops of a kernel to `program`, and gives their result registers fixed slots. Returns, for each op,
/// whether it was hoisted. The caller must remove those ops. It also sets OpInfo::has_fixed_address. `ranges` is
/// indexed like `flow.blocks`.
std::vector<bool> hoist_invariants(Function& kernel, std::vector<VirtualRegister>& registers, const ControlFlow& flow,
                                   const std::vector<OpRange>& ranges, const Options& options, Program& program);

}  // namespace warpgauge::engine
