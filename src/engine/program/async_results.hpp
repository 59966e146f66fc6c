#pragma once

#include <vector>

#include "engine/program/op.hpp"

namespace warpgauge::engine {

/// Finds the instructions that compute with the results of wgmma and tcgen05.ld, which arrive asynchronously.
///
/// ptxas makes such an instruction wait for its operands if the program has not. So the decoder puts an op before it
/// that tells the checks. A move does not count as a use of accumulators, because ptxas removes nearly all of them.
/// Its destination is then in a set of its own, and the op before the move tells the checks which set it copies.
class AsyncResults {
 public:
  explicit AsyncResults(const ptx::Function& function);

  /// A number that is the same for the accumulators of one wgmma, and for those of any other that shares them.
  [[nodiscard]] u32 accumulator_set(const ptx::Operand& reg) const {
    return reg.index < sets_.size() ? sets_[reg.index] : 0;
  }

  /// Call these in the order in which the instructions are decoded. The second returns the ops to put before one.
  void begin_block() { announced_.clear(); }
  std::vector<Op> ops_before(const ptx::Instruction& instruction);

 private:
  void follow_moves(const ptx::Function& function, u32 last_set);

  std::vector<u32> sets_;  ///< Indexed by register. It is empty if the function has no such results.
  /// The uses and copies that have had an op since the last wgmma or tcgen05.ld of this basic block.
  std::vector<std::pair<u32, u32>> announced_;
};

}  // namespace warpgauge::engine
