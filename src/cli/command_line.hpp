#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ops/operation.hpp"

namespace warpgauge::cli {

struct Invocation {
  std::unique_ptr<ops::Operation> operation;  ///< With its parameters set. Null for --help and --version.
  std::string text;                           ///< What those two print.
  bool verbose = false;
};

/// `words` leave out the program's name. What is wrong with them is an input error.
Invocation parse_command_line(std::vector<std::string> words);

}  // namespace warpgauge::cli
