#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/quantities.hpp"

namespace warpgauge::report {

enum class Colour { plain, bold, faint, red, green, yellow, blue };

/// How text is shown on a terminal, or in a pipe.
struct Style {
  bool colour = false;
  bool verbose = false;

  /// Control characters in `text`, which may be a user's, are made harmless.
  [[nodiscard]] std::string paint(Colour colour, const std::string& text) const;
};

struct Cell {
  std::string text;
  Colour colour = Colour::plain;
};

/// Aligned columns; the first row is the heading. Columns from `first_number` on are set to the right.
std::string table(const Style& style, const std::vector<std::vector<Cell>>& rows, std::size_t first_number = SIZE_MAX);

using warpgauge::amount_text, warpgauge::duration_text, warpgauge::rate_text;

}  // namespace warpgauge::report
