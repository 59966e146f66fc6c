#pragma once

#include <string_view>
#include <vector>

namespace warpgauge::kernel {

struct Token {
  enum class Kind { word, symbol, literal, comment };

  Kind kind;
  std::string_view text;
  int line;
};

/// Splits C++ just finely enough to tell code from strings and comments. A symbol is one character.
std::vector<Token> tokenize(std::string_view source, int first_line = 1);

}  // namespace warpgauge::kernel
