#pragma once

#include "ptx/lexer.hpp"
#include "ptx/module.hpp"

namespace warpgauge::ptx {

/// Reads a declaration or a definition, from just after `.entry` or `.func`. Names that the function does not
/// declare itself are left as symbols.
Function parse_function(Lexer& lexer, bool is_kernel);

}  // namespace warpgauge::ptx
