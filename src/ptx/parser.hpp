#pragma once

#include <string>
#include <string_view>

#include "ptx/module.hpp"

namespace warpgauge::ptx {

/// Reads a whole module. Damaged text throws an input Error whose place is `file_name` and the line in the text.
Module parse(std::string_view text, const std::string& file_name = "<ptx>");

}  // namespace warpgauge::ptx
