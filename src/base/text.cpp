#include "base/text.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

namespace warpgauge {
namespace {

constexpr std::string_view blanks = " \t\r\n";

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter == b[j] ? 0 : 1)});
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row.back();
}

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  for (std::string_view& line : lines) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  return lines;
}

std::optional<std::vector<std::string>> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && blanks.find(letter) != std::string_view::npos) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (quote != 0 && letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else {
      const bool escapes = letter == '\\' && quote != '\'' && i + 1 < text.size();
      words.back() += escapes ? text[++i] : letter;
    }
  }
  if (quote != 0) return std::nullopt;
  return words;
}

std::string quote_word(std::string_view word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-+=.,/:@%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return std::string(word);
  std::string result = "'";
  for (const char letter : word) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

std::optional<double> parse_number(std::string_view text) { return parse_whole<double>(text); }

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (const auto whole = parse_whole<std::int64_t>(text)) return whole;
  const auto number = parse_number(text);
  if (!number || *number != std::trunc(*number) || std::abs(*number) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

std::string suggest(std::string_view typed, const std::vector<std::string>& known, std::string_view what) {
  std::string question;
  std::size_t best = typed.size() / 3 + 1;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(lowercase(typed.substr(0, 200)), lowercase(candidate));
    if (distance > best || distance >= typed.size() || (distance == best && !question.empty())) continue;
    best = distance;
    question = "did you mean \"" + candidate + "\"? ";
  }
  return question + std::string(what) + ": " + (known.empty() ? "none" : join(known, ", "));
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const auto ones = static_cast<std::size_t>(std::countl_one(lead));
    std::uint32_t point = lead & (0x7f >> ones);
    std::size_t length = 1;
    for (; length < std::min(ones, text.size()) && (text[length] & 0xc0) == 0x80; ++length)
      point = point << 6 | (text[length] & 0x3f);
    const bool is_shortest = ones == 0 || (ones == length && ones >= 2 && ones <= 4 &&
                                           point >= (ones == 2   ? 0x80U
                                                     : ones == 3 ? 0x800U
                                                                 : 0x10000U));
    const bool is_character = point <= 0x10ffff && (point < 0xd800 || point > 0xdfff) && (point | 1) != 0xffff;
    valid += is_shortest && is_character ? text.substr(0, length) : "\xef\xbf\xbd";
    text.remove_prefix(length);
  }
  return valid;
}

std::string printable(std::string_view text) {
  std::string result(text);
  const auto is_control = [](unsigned char letter) {
    return (letter < ' ' && letter != '\n' && letter != '\t') || letter == 0x7f;
  };
  std::replace_if(result.begin(), result.end(), is_control, '?');
  return result;
}

}  // namespace warpgauge
