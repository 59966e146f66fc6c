#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
bool contains(std::string_view text, std::string_view part);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::vector<std::string_view> split(std::string_view text, char separator);

/// Splits at LF or CRLF. A last line needs no ending.
std::vector<std::string_view> split_lines(std::string_view text);

/// Splits as a shell does, with quotes and backslashes but no expansion. Null if a quote is left open.
std::optional<std::vector<std::string>> split_words(std::string_view text);

/// Quotes a word, where needed, so that it can be pasted into a shell.
std::string quote_word(std::string_view word);

/// Reads all of `text`: "12", "+1.5", "5e-4".
std::optional<double> parse_number(std::string_view text);

/// Reads all of `text`: "12", "-3", "1e6", "10.0".
std::optional<std::int64_t> parse_integer(std::string_view text);

/// `did you mean "x"? Things: x, y`, without the question where nothing is close.
std::string suggest(std::string_view typed, const std::vector<std::string>& known, std::string_view what);

/// Bytes that are not UTF-8, and the two characters that XML forbids beside controls, become U+FFFD.
std::string valid_utf8(std::string_view text);

/// Replaces control characters but tab and newline, so that a user's text cannot drive a terminal.
std::string printable(std::string_view text);

}  // namespace warpgauge
