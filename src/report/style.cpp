#include "report/style.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace warpgauge::report {
namespace {

std::size_t width_of(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string Style::paint(Colour chosen, const std::string& text) const {
  if (!colour || chosen == Colour::plain) return printable(text);
  constexpr std::array codes = {"0", "1", "2", "1;31", "1;32", "1;33", "1;34"};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(chosen)), printable(text));
}

std::string table(const Style& style, const std::vector<std::vector<Cell>>& rows, std::size_t first_number) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i].text));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = style.paint(&row == rows.data() ? Colour::bold : row[i].colour, row[i].text);
      const std::string padding(widths[i] - width_of(row[i].text), ' ');
      line += i >= first_number ? padding + cell : cell + padding;
      line += "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace warpgauge::report
