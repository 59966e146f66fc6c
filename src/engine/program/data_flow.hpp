#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/program/control_flow.hpp"

namespace warpgauge::engine {

/// Facts about a function's registers that hold wherever they are used, read off the PTX before it is decoded.
class DataFlow {
 public:
  DataFlow(const ptx::Function& function, const ControlFlow& flow);

  [[nodiscard]] bool has_one_definition(u32 reg) const { return definitions_[reg].size() == 1; }
  /// Whether anything reads this result.
  [[nodiscard]] bool is_used(const ptx::Operand& result) const;
  /// Whether this result has a say in when a loop ends.
  [[nodiscard]] bool is_awaited(const ptx::Operand& result) const;
  /// Whether a store stands beside another that writes the neighbouring bytes, as in the copy of a struct.
  [[nodiscard]] bool has_neighbour(const ptx::Instruction& store, u32 size) const;

  /// The pieces of kernel parameters, as (variable, offset), that writes to global memory derive their addresses
  /// from. Nothing if an address may come from elsewhere.
  [[nodiscard]] std::optional<std::vector<std::pair<u32, s64>>> written_parameters() const;

  /// ptxas fuses a `mul` into the one `add` or `sub` that uses it, if neither names a rounding mode. Gives what to
  /// decode in the place of such an instruction; null for any other.
  [[nodiscard]] const std::vector<ptx::Instruction>* fused(u32 instruction) const;

 private:
  /// Calls `enter` once for each register that these depend on, and follows only those that it accepts.
  template <class Enter>
  void walk_back(std::vector<u32> pending, const Enter& enter) const;
  void fuse_in(const BasicBlock& block);
  bool try_fuse(u32 block_begin, u32 sum_index, std::size_t side);

  const ptx::Function& function_;
  std::vector<std::vector<u32>> definitions_;  ///< By register: the instructions that write it.
  std::vector<u32> use_counts_;
  std::vector<bool> awaited_;
  std::unordered_map<u32, std::vector<ptx::Instruction>> fused_;
};

}  // namespace warpgauge::engine
