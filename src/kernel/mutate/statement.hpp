#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"

namespace warpgauge::kernel {

/// A PTX instruction as it is written, in the parts that a mutation changes.
struct Statement {
  std::string guard;
  std::string form;
  std::vector<std::string> operands;

  [[nodiscard]] std::string text() const { return guard + std::string(trim(form + " " + join(operands, ", "))) + ";"; }
};

}  // namespace warpgauge::kernel
