#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/test_result.hpp"
#include "ptx/module.hpp"

namespace warpgauge::kernel {

inline constexpr std::size_t most_mutations = 200;

/// One line of PTX, made wrong.
struct Mutation {
  Mutant mutant;
  int ptx_line = 0;
  std::string replacement;

  [[nodiscard]] std::string applied_to(std::string_view ptx_text) const;
};

/// The faults to plant in a kernel and in what it calls, by source line. Unrolling repeats a line's instructions, so
/// only the first, the middle and the last of each kind on a line are taken.
std::vector<Mutation> find_mutations(std::string_view ptx_text, const ptx::Module& module, const ptx::Function& kernel);

}  // namespace warpgauge::kernel
