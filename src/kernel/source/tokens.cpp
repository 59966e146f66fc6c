#include "kernel/source/tokens.hpp"

#include <algorithm>
#include <cctype>
#include <string>

namespace warpgauge::kernel {
namespace {

using Kind = Token::Kind;

bool is_word_part(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter > 0x7f; }

std::size_t length_through(std::string_view text, std::string_view ending, std::size_t from) {
  const std::size_t at = text.find(ending, from);
  return at == std::string_view::npos ? text.size() : at + ending.size();
}

/// A quote that is left open, as in an `#error` line, ends with its line.
std::size_t quoted_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && text[length] != text[0] && text[length] != '\n')
    length += text[length] == '\\' ? 2 : 1;
  return std::min(length + 1, text.size());
}

std::pair<Kind, std::size_t> next_token(std::string_view text) {
  if (text.starts_with("//")) return {Kind::comment, std::min(text.find('\n'), text.size())};
  if (text.starts_with("/*")) return {Kind::comment, length_through(text, "*/", 2)};
  if (text[0] == '"' || text[0] == '\'') return {Kind::literal, quoted_length(text)};
  if (!is_word_part(text[0])) return {Kind::symbol, 1};
  const bool is_number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
  std::size_t length = 1;
  while (length < text.size() && (is_word_part(text[length]) || (is_number && text[length] == '\''))) ++length;
  if (length <= 3 && text.substr(length - 1).starts_with("R\"")) {
    const std::string_view rest = text.substr(length + 1, 17);
    return {Kind::literal, length_through(text, ")" + std::string(rest.substr(0, rest.find('('))) + "\"", length)};
  }
  return {is_number ? Kind::literal : Kind::word, length};
}

}  // namespace

std::vector<Token> tokenize(std::string_view source, int first_line) {
  std::vector<Token> tokens;
  for (int line = first_line; !source.empty();) {
    const auto [kind, length] = next_token(source);
    const std::string_view text = source.substr(0, length);
    if (std::isspace(static_cast<unsigned char>(text[0])) == 0) tokens.push_back({kind, text, line});
    line += static_cast<int>(std::count(text.begin(), text.end(), '\n'));
    source.remove_prefix(length);
  }
  return tokens;
}

}  // namespace warpgauge::kernel
