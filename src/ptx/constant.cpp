#include "ptx/constant.hpp"

#include <array>
#include <bit>
#include <utility>

namespace warpgauge::ptx {
namespace {

using Kind = Operand::Kind;

int precedence(const Lexer& lexer) {
  static constexpr auto operators = std::to_array<std::pair<std::string_view, int>>(
      {{"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4}, {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6}, {"%", 6}});
  for (const auto& [text, level] : operators) {
    if (lexer.at(text)) return level;
  }
  return 0;
}

std::int64_t apply(const Lexer& lexer, const Token& operation, std::int64_t left, std::int64_t right) {
  const auto a = static_cast<std::uint64_t>(left);
  const auto b = static_cast<std::uint64_t>(right);
  const char symbol = operation.text[0];
  if ((symbol == '/' || symbol == '%') && b == 0) lexer.fail("a constant divides by zero", operation.line);
  switch (symbol) {
    case '|':
      return left | right;
    case '^':
      return left ^ right;
    case '&':
      return left & right;
    case '<':
      return static_cast<std::int64_t>(a << (b & 63));
    case '>':
      return left >> (b & 63);
    case '+':
      return static_cast<std::int64_t>(a + b);
    case '-':
      return static_cast<std::int64_t>(a - b);
    case '*':
      return static_cast<std::int64_t>(a * b);
    case '/':
      return right == -1 ? static_cast<std::int64_t>(0 - a) : left / right;
    default:
      return static_cast<std::int64_t>(a % b);
  }
}

Operand parse_binary(Lexer& lexer, int lowest_level, int depth);

Operand negated(Operand value) {
  const auto bits = static_cast<std::uint64_t>(value.value);
  const std::uint64_t sign = std::uint64_t{1} << (value.kind == Kind::f32 ? 31 : 63);
  value.value = static_cast<std::int64_t>(value.kind == Kind::integer ? 0 - bits : bits ^ sign);
  return value;
}

Operand parse_unary(Lexer& lexer, int depth) {
  if (depth > max_nesting) lexer.fail("a constant nests too deeply", lexer.peek().line);
  if (lexer.accept("+")) return parse_unary(lexer, depth + 1);
  if (lexer.accept("-")) return negated(parse_unary(lexer, depth + 1));
  if (lexer.accept("~")) return {.kind = Kind::integer, .value = ~parse_unary(lexer, depth + 1).value};
  if (lexer.accept("!")) return {.kind = Kind::integer, .value = parse_unary(lexer, depth + 1).value == 0};
  if (lexer.accept("(")) {
    Operand value = parse_binary(lexer, 1, depth + 1);
    lexer.expect(")");
    return value;
  }
  if (lexer.at(Token::Kind::identifier) && lexer.peek().text == "WARP_SZ") {
    lexer.take();
    return {.kind = Kind::integer, .value = 32};
  }
  const Kind kind = lexer.at(Token::Kind::f32) ? Kind::f32 : lexer.at(Token::Kind::f64) ? Kind::f64 : Kind::integer;
  if (kind == Kind::integer && !lexer.at(Token::Kind::integer)) lexer.fail_expecting("a number or a name");
  return {.kind = kind, .value = static_cast<std::int64_t>(lexer.take().bits)};
}

Operand parse_binary(Lexer& lexer, int lowest_level, int depth) {
  Operand left = parse_unary(lexer, depth);
  for (int level = precedence(lexer); level >= lowest_level; level = precedence(lexer)) {
    const Token operation = lexer.take();
    const Operand right = parse_binary(lexer, level + 1, depth);
    if (left.kind != Kind::integer || right.kind != Kind::integer) {
      lexer.fail("a constant does arithmetic on floats", operation.line);
    }
    left.value = apply(lexer, operation, left.value, right.value);
  }
  return left;
}

}  // namespace

Operand parse_constant(Lexer& lexer) { return parse_binary(lexer, 1, 0); }

std::int64_t parse_integer(Lexer& lexer) {
  const int line = lexer.peek().line;
  const Operand value = parse_constant(lexer);
  if (value.kind != Kind::integer) lexer.fail("expected a whole number", line);
  return value.value;
}

std::int64_t parse_offset(Lexer& lexer) { return lexer.at("+") || lexer.at("-") ? parse_integer(lexer) : 0; }

std::uint64_t literal_bits(const Operand& literal, Type type) {
  const auto bits = static_cast<std::uint64_t>(literal.value);
  if (type == Type::f32 && literal.kind == Kind::f64) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
  }
  if (type == Type::f64 && literal.kind == Kind::f32) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(bits))));
  }
  if (literal.kind == Kind::integer) {
    if (type == Type::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(literal.value));
    if (type == Type::f64) return std::bit_cast<std::uint64_t>(static_cast<double>(literal.value));
  }
  return bits;
}

}  // namespace warpgauge::ptx
