#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ops/operation.hpp"

namespace warpgauge::cli {

struct Invocation {
  std::unique_ptr<ops::Operation> operation;  ///< With its parameters set. Null for --help and --version.
  std::string text;                           ///< What those two print.
  std::optional<std::string> helps_with;      ///< Of --help: a command or a group of them, or empty for all.
  bool verbose = false;
};

/// `words` leave out the program's name. What is wrong with them is an input error.
Invocation parse_command_line(std::vector<std::string> words);

}  // namespace warpgauge::cli
