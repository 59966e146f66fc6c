#include "ptx/lexer.hpp"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <utility>

#include "base/error.hpp"

namespace warpgauge::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_word_part(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; }

}  // namespace

Lexer::Lexer(std::string_view text, std::string file_name) : text_(text), file_name_(std::move(file_name)) {
  while (text_.ends_with('\0')) text_.remove_suffix(1);
  scan();
}

Token Lexer::take() {
  const Token token = next_;
  scan();
  return token;
}

bool Lexer::at(std::string_view punctuation) const { return at(Token::Kind::punctuation) && next_.text == punctuation; }

bool Lexer::accept(std::string_view punctuation) {
  if (!at(punctuation)) return false;
  scan();
  return true;
}

bool Lexer::accept_dotted(std::string_view word) {
  if (!at(Token::Kind::dotted) || next_.text != word) return false;
  scan();
  return true;
}

void Lexer::expect(std::string_view punctuation) {
  if (!accept(punctuation)) fail_expecting(fmt::format("\"{}\"", punctuation));
}

Token Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail_expecting(what);
  return take();
}

void Lexer::fail(const std::string& message, int line) const {
  throw input_error("damaged PTX: " + message, "build it again with nvcc, or check it with ptxas", {file_name_, line});
}

void Lexer::fail_expecting(std::string_view what) const {
  if (at(Token::Kind::end)) fail(fmt::format("expected {}, but the text ends", what), next_.line);
  const char* dot = at(Token::Kind::dotted) ? "." : "";
  fail(fmt::format("expected {}, but found \"{}{}\"", what, dot, next_.text.substr(0, 60)), next_.line);
}

char Lexer::ahead(std::size_t distance) const {
  return position_ + distance < text_.size() ? text_[position_ + distance] : '\0';
}

bool Lexer::skip_blanks() {
  const std::size_t start = position_;
  for (;;) {
    const char c = ahead();
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
      line_ += c == '\n';
      ++position_;
    } else if (c == '/' && ahead(1) == '/') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '/' && ahead(1) == '*') {
      const std::size_t end = text_.find("*/", position_ + 2);
      if (end == std::string_view::npos) fail("a comment is never closed", line_);
      for (; position_ < end + 2; ++position_) line_ += ahead() == '\n';
    } else {
      return position_ != start;
    }
  }
}

void Lexer::scan() {
  next_ = {.follows_space = skip_blanks()};
  next_.line = line_;
  if (position_ >= text_.size()) return;
  const char c = ahead();
  if (is_digit(c)) return scan_number();
  if (is_word_part(c) || (c == '%' && is_word_part(ahead(1)))) return scan_word(Token::Kind::identifier);
  if (c == '"') return scan_string();
  if (c == '.' && is_word_part(ahead(1))) {
    ++position_;
    return scan_word(Token::Kind::dotted);
  }
  if (std::string_view(",;:(){}[]<>+-*/%|&^~!@=").find(c) == std::string_view::npos) {
    fail(fmt::format("a stray byte {:#04x}", static_cast<unsigned char>(c)), line_);
  }
  const std::size_t length = (c == '<' || c == '>') && ahead(1) == c ? 2 : 1;
  next_.kind = Token::Kind::punctuation;
  next_.text = text_.substr(position_, length);
  position_ += length;
}

void Lexer::scan_word(Token::Kind kind) {
  const std::size_t start = position_++;
  for (;;) {
    if (is_word_part(ahead())) {
      ++position_;
    } else if (kind == Token::Kind::dotted && ahead() == ':' && ahead(1) == ':') {
      position_ += 2;
    } else {
      break;
    }
  }
  next_.kind = kind;
  next_.text = text_.substr(start, position_ - start);
}

void Lexer::scan_number() {
  const std::size_t start = position_;
  const char prefix = ahead() == '0' ? static_cast<char>(ahead(1) | 0x20) : '\0';
  const bool is_hex = prefix == 'x' || prefix == 'f' || prefix == 'd';
  const bool has_prefix = is_hex || prefix == 'b';
  if (!has_prefix) {
    while (is_digit(ahead())) ++position_;
    if (ahead() == '.' || ahead() == 'e' || ahead() == 'E') return scan_decimal_float(start);
  }
  while (is_word_part(ahead())) ++position_;
  next_.text = text_.substr(start, position_ - start);
  next_.kind = prefix == 'f' ? Token::Kind::f32 : prefix == 'd' ? Token::Kind::f64 : Token::Kind::integer;

  std::string_view digits = next_.text.substr(has_prefix ? 2 : 0);
  if (digits.ends_with('U')) digits.remove_suffix(1);
  const int base = is_hex ? 16 : prefix == 'b' ? 2 : digits.starts_with('0') ? 8 : 10;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), next_.bits, base);
  const bool wrong_length = (prefix == 'f' && digits.size() != 8) || (prefix == 'd' && digits.size() != 16);
  if (error != std::errc() || end != digits.data() + digits.size() || wrong_length) {
    fail(fmt::format("\"{}\" is not a number", next_.text.substr(0, 60)), line_);
  }
}

void Lexer::scan_decimal_float(std::size_t start) {
  double value = 0;
  const auto [end, error] = std::from_chars(text_.data() + start, text_.data() + text_.size(), value);
  if (error != std::errc()) fail("a number is out of range", line_);
  position_ = static_cast<std::size_t>(end - text_.data());
  next_.kind = Token::Kind::f64;
  next_.text = text_.substr(start, position_ - start);
  next_.bits = std::bit_cast<std::uint64_t>(value);
}

void Lexer::scan_string() {
  const std::size_t start = ++position_;
  while (ahead() != '"') {
    if (position_ >= text_.size() || ahead() == '\n') fail("a string is never closed", line_);
    position_ += ahead() == '\\' ? 2 : 1;
  }
  next_.kind = Token::Kind::string;
  next_.text = text_.substr(start, position_++ - start);
}

}  // namespace warpgauge::ptx
