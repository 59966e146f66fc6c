#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/test_result.hpp"
#include "ptx/module.hpp"

namespace warpgauge::kernel {

inline constexpr std::size_t max_mutations = 200;

/// A bug to inject, as a replacement for one instruction of PTX.
struct Mutation {
  Mutant mutant;
  std::string replacement;
  std::size_t offset = 0, length = 0;  ///< Where the instruction is in the text.

  [[nodiscard]] std::string applied_to(std::string_view ptx_text) const;
};

/// Returns the bugs to inject into a kernel and the functions that it calls, ordered by source line. Loop unrolling
/// repeats a line's instructions, so only the first, middle and last of each kind on a line are mutated.
std::vector<Mutation> find_mutations(std::string_view ptx_text, const ptx::Module& module, const ptx::Function& kernel);

/// A program checks its own results, while a kernel needs a reference.
enum class Tested : std::uint8_t { kernel, program };

/// Adds a mutant to `result.mutants`, with a finding if it survived. `verdict` is what the checks made of it.
void add_mutant_outcome(Mutant mutant, const TestResult& verdict, TestResult& result, Tested tested = Tested::kernel);

}  // namespace warpgauge::kernel
