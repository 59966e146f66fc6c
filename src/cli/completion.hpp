#pragma once

#include "ops/operation.hpp"

namespace warpgauge::cli {

/// `warpgauge completion SHELL`, which prints a script. That asks the program at each Tab, so it never goes stale.
std::unique_ptr<ops::Operation> make_completion();

/// The first argument with which the scripts ask.
inline constexpr const char* complete_argument = "--complete";

/// What the last of `words` may become: a candidate, a tab and its description a line. With none, a line ":files"
/// or ":folders" may have the shell offer those.
std::string complete(std::vector<std::string> words);

}  // namespace warpgauge::cli
