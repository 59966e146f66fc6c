#pragma once

#include <vector>

#include "engine/program/op.hpp"

namespace warpgauge::engine {

/// Finds the instructions that compute with the results of wgmma and tcgen05.ld, which arrive asynchronously.
///
/// ptxas makes such an instruction wait for its operands if the program has not. So the decoder puts an op before it
/// that tells the checks. Moves do not count as uses of accumulators, because ptxas removes nearly all of them.
class AsyncResults {
 public:
  explicit AsyncResults(const ptx::Function& function);

  /// A number that is the same for the accumulators of one wgmma, and for those of any other that shares them.
  [[nodiscard]] u32 accumulator_set(const ptx::Operand& reg) const { return reg.index < sets_.size() ? sets_[reg.index] : 0; }

  /// Call these in the order in which the instructions are decoded. The second returns the ops to put before one.
  void begin_block() { announced_.clear(); }
  std::vector<Op> ops_before(const ptx::Instruction& instruction);

 private:
  std::vector<u32> sets_;       ///< Indexed by register. It is empty if the function has no such results.
  std::vector<u32> announced_;  ///< The sets whose use has an op since they were last written in this basic block.
};

}  // namespace warpgauge::engine
