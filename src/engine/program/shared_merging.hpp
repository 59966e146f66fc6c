#pragma once

// ptxas merges shared memory accesses that are separate in the PTX into wider ones, which have other bank conflicts.
// The engine still executes each access, but counts them as the machine code has them. The rules below were read from
// the output of ptxas 13.0:
//
// - Loads merge with loads and stores with stores, if they have 4 or 8 bytes each, and constant offsets from one base.
// - The merged access has 8 or 16 bytes, and ptxas must be able to prove that it is aligned. It knows where it has put
//   each shared variable, and how many low bits of a register are zero.
// - Three loads of an aligned group of four words are enough. Stores must cover every byte.
// - Nothing merges across a branch, a barrier, or a shared access in the other direction.
// - A loop of one basic block with a constant trip count is unrolled if that takes up to about 300 instructions. The
//   accesses of its iterations then merge too.

#include <unordered_map>

#include "engine/program/control_flow.hpp"

namespace warpgauge::engine {

class SharedMerging {
 public:
  /// What becomes of one instruction.
  struct Outcome {
    u8 merged_size = 0;        ///< For the first access of a group, the bytes per lane of the whole group.
    bool is_absorbed = false;  ///< An earlier access of its group stands for it.
    u8 merged_iterations = 1;  ///< How many iterations of an unrolled loop share one access.
  };

  SharedMerging(const ptx::Module& module, const ptx::Function& function, const ControlFlow& flow);

  /// `instruction` is an index into the function's body.
  [[nodiscard]] Outcome of(u32 instruction) const;

 private:
  std::unordered_map<u32, Outcome> outcomes_;
};

}  // namespace warpgauge::engine
