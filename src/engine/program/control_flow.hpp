#pragma once

#include <vector>

#include "engine/lanes.hpp"
#include "ptx/module.hpp"

namespace warpgauge::engine {

struct BasicBlock {
  u32 begin = 0;  ///< Instructions [begin, end) of the body.
  u32 end = 0;
  /// A branch's targets in its own order, then the block that it falls into. None at the function's end.
  std::vector<u32> successors;
  bool leaves_loop = false;
};

/// A function's reachable blocks in the order that makes diverged lanes meet again when the earliest always runs
/// first: every edge goes forward, except one from the last block of each loop, which is contiguous.
struct ControlFlow {
  /// The seed decides which side of a branch comes first.
  ControlFlow(const ptx::Function& function, u64 seed);

  std::vector<BasicBlock> blocks;
  std::vector<u32> order;
};

/// The labels that `bra` or `brx.idx` can go to. Empty for any other instruction, or a malformed one.
std::vector<u32> branch_labels(const ptx::Function& function, const ptx::Instruction& instruction);

}  // namespace warpgauge::engine
