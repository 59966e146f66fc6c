#include "ptx/function_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "ptx/constant.hpp"
#include "ptx/declaration.hpp"
#include "ptx/scopes.hpp"

namespace warpgauge::ptx {
namespace {

using Kind = Operand::Kind;

constexpr std::uint64_t max_registers = 1 << 20;

class FunctionParser {
 public:
  explicit FunctionParser(Lexer& lexer) : lexer_(lexer) {}

  Function parse(bool is_kernel) {
    function_.is_kernel = is_kernel;
    function_.ptx_line = lexer_.peek().line;
    scopes_.open();
    if (lexer_.at("(")) function_.results = parse_parameters();
    function_.name = lexer_.expect(Token::Kind::identifier, "the function's name").text;
    if (lexer_.at("(")) function_.parameters = parse_parameters();
    while (lexer_.at(Token::Kind::dotted)) parse_header_directive();
    if (!lexer_.accept(";")) parse_body();
    return std::move(function_);
  }

 private:
  void require_new(bool is_new, const Token& name) const {
    if (!is_new) lexer_.fail(fmt::format("{} is declared twice", name.text), name.line);
  }

  std::vector<std::uint32_t> parse_parameters() {
    std::vector<std::uint32_t> indexes;
    lexer_.expect("(");
    if (lexer_.accept(")")) return indexes;
    do {
      indexes.push_back(declare_variable(parse_declared_type(lexer_)));
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return indexes;
  }

  void parse_header_directive() {
    const Token word = lexer_.take();
    if (word.text == "pragma") return skip_statement();
    std::vector<std::int64_t> values;
    if (lexer_.at(Token::Kind::integer)) {
      do {
        values.push_back(parse_integer(lexer_));
      } while (lexer_.accept(","));
    }
    if (word.text != "maxntid" && word.text != "reqntid") {
      function_.directives[std::string(word.text)] = std::move(values);
      return;
    }
    values.resize(3, 1);
    const auto extent = [&](int axis) { return static_cast<std::uint32_t>(values[axis]); };
    (word.text == "maxntid" ? function_.max_threads : function_.required_threads) =
        Dim3{extent(0), extent(1), extent(2)};
  }

  void parse_body() {
    function_.is_defined = true;
    function_.body_offset = lexer_.offset();
    lexer_.expect("{");
    scopes_.open();
    while (scopes_.depth() > 1) {
      if (lexer_.accept("{")) {
        if (scopes_.depth() > max_nesting) lexer_.fail("blocks nest too deeply", lexer_.peek().line);
        scopes_.open();
      } else if (lexer_.at("}")) {
        function_.text_end = lexer_.offset() + 1;
        lexer_.take();
        scopes_.close();
      } else if (!lexer_.accept(";")) {
        parse_statement();
      }
    }
    if (const auto target = scopes_.unresolved_branch_target()) {
      lexer_.fail(fmt::format("{} has no label {}", function_.name, *target), function_.ptx_line);
    }
  }

  void parse_statement() {
    if (lexer_.accept_dotted("loc")) return parse_location();
    if (lexer_.accept_dotted("pragma")) return parse_pragma();
    if (at_state_space(lexer_)) return parse_declaration();
    const std::size_t offset = lexer_.offset();
    std::optional<Operand> guard;
    if (lexer_.accept("@")) guard = parse_named();
    const Token name = lexer_.expect(Token::Kind::identifier, "an instruction");
    if (!guard && lexer_.accept(":")) return parse_label(name);
    parse_instruction(name, std::move(guard));
    function_.body.back().offset = offset;
  }

  // Gives the statement's tokens as text.
  std::string take_statement() {
    std::string text;
    while (!lexer_.accept(";")) {
      if (lexer_.at(Token::Kind::end)) lexer_.fail_expecting("\";\"");
      const Token token = lexer_.take();
      if (token.follows_space && !text.empty()) text += ' ';
      if (token.kind == Token::Kind::dotted) text += '.';
      text += token.text;
    }
    return text;
  }

  void skip_statement() { take_statement(); }

  void parse_pragma() { follows_nounroll_ |= take_statement().find("nounroll") != std::string::npos; }

  std::array<int, 3> parse_position() {
    std::array<int, 3> position{};
    for (int& part : position) part = static_cast<int>(lexer_.expect(Token::Kind::integer, "a source position").bits);
    return position;
  }

  std::uint32_t add_location(const std::array<int, 3>& position, std::optional<std::uint32_t> inlined_at) {
    function_.locations.push_back({position[0], position[1], position[2], inlined_at});
    return latest_location_at_[position] = static_cast<std::uint32_t>(function_.locations.size() - 1);
  }

  // `inlined_at` gives only a source position. The rest of the inlining chain comes from the latest .loc at that
  // position.
  void parse_location() {
    const auto position = parse_position();
    std::optional<std::uint32_t> inlined_at;
    while (lexer_.accept(",")) {
      if (lexer_.expect(Token::Kind::identifier, "function_name or inlined_at").text == "inlined_at") {
        const auto call = parse_position();
        const auto known = latest_location_at_.find(call);
        inlined_at = known != latest_location_at_.end() ? known->second : add_location(call, std::nullopt);
      } else {
        lexer_.take();
        parse_offset(lexer_);
      }
    }
    location_ = add_location(position, inlined_at);
  }

  void parse_declaration() {
    const DeclaredType declared = parse_declared_type(lexer_);
    do {
      if (declared.space == Space::reg) {
        declare_registers(declared);
      } else {
        declare_variable(declared);
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  std::uint32_t declare_variable(const DeclaredType& declared) {
    const Token name = lexer_.peek();
    const auto index = static_cast<std::uint32_t>(function_.variables.size());
    function_.variables.push_back(parse_variable(lexer_, declared));
    require_new(scopes_.declare(name.text, Kind::variable, index), name);
    return index;
  }

  void declare_registers(const DeclaredType& declared) {
    const Token name = lexer_.expect(Token::Kind::identifier, "a register's name");
    const auto first = static_cast<std::uint32_t>(function_.registers.size());
    if (!lexer_.accept("<")) {
      function_.registers.push_back({std::string(name.text), declared.type, declared.vector_length});
      return require_new(scopes_.declare(name.text, Kind::reg, first), name);
    }
    const std::uint64_t count = lexer_.expect(Token::Kind::integer, "a count of registers").bits;
    lexer_.expect(">");
    if (count > max_registers || first + count > max_registers) {
      lexer_.fail(fmt::format("{} has more than {} registers", function_.name, max_registers), name.line);
    }
    for (std::uint64_t i = 0; i < count; ++i) {
      function_.registers.push_back(
          {std::string(name.text) + std::to_string(i), declared.type, declared.vector_length});
    }
    require_new(scopes_.declare_range(name.text, first, static_cast<std::uint32_t>(count)), name);
  }

  void parse_label(const Token& name) {
    const auto index = static_cast<std::uint32_t>(function_.labels.size());
    function_.labels.push_back({std::string(name.text), static_cast<std::uint32_t>(function_.body.size())});
    require_new(scopes_.declare_label(name.text, index), name);
    if (lexer_.accept_dotted("branchtargets")) {
      do {
        scopes_.add_branch_target(index, lexer_.expect(Token::Kind::identifier, "a label").text);
      } while (lexer_.accept(","));
      lexer_.expect(";");
    } else if (lexer_.at(Token::Kind::dotted) && lexer_.peek().text.starts_with("call")) {
      function_.labels.back().call_signature = take_statement();
    }
  }

  void parse_instruction(const Token& opcode, std::optional<Operand> guard) {
    Instruction instruction{
        .opcode = std::string(opcode.text), .guard = std::move(guard), .location = location_, .ptx_line = opcode.line};
    while (lexer_.at(Token::Kind::dotted)) instruction.modifiers.emplace_back(lexer_.take().text);
    instruction.operands = parse_operands(";", instruction.opcode == "call", 0);
    instruction.follows_nounroll = std::exchange(follows_nounroll_, false);
    function_.body.push_back(std::move(instruction));
  }

  std::vector<Operand> parse_operands(std::string_view closer, bool in_call, int depth) {
    if (depth > max_nesting) lexer_.fail("an operand nests too deeply", lexer_.peek().line);
    std::vector<Operand> operands;
    if (lexer_.accept(closer)) return operands;
    operands.reserve(depth == 0 ? 3 : 0);
    do {
      operands.push_back(parse_operand(in_call, depth));
    } while (lexer_.accept(","));
    lexer_.expect(closer);
    return operands;
  }

  Operand parse_operand(bool in_call, int depth) {
    if (lexer_.accept("[")) return parse_address(depth);
    if (in_call && lexer_.accept("(")) return {.kind = Kind::list, .elements = parse_operands(")", false, depth + 1)};
    Operand first;
    if (lexer_.accept("{")) {
      first = {.kind = Kind::vector, .elements = parse_operands("}", false, depth + 1)};
    } else if (lexer_.at("!") || at_name()) {
      first = parse_named();
      if (first.kind == Kind::symbol || first.kind == Kind::variable) first.value = parse_offset(lexer_);
    } else {
      return parse_constant(lexer_);
    }
    if (!lexer_.accept("|")) return first;
    return {.kind = Kind::pair, .elements = {std::move(first), parse_named()}};
  }

  Operand parse_address(int depth) {
    Operand address{.kind = Kind::address};
    address.elements.push_back(at_name() ? parse_named()
                                         : Operand{.kind = Kind::integer, .value = parse_integer(lexer_)});
    address.value = parse_offset(lexer_);
    if (!lexer_.accept(",")) {
      lexer_.expect("]");
      return address;
    }
    for (Operand& element : parse_operands("]", false, depth + 1)) address.elements.push_back(std::move(element));
    return address;
  }

  [[nodiscard]] bool at_name() const { return lexer_.at(Token::Kind::identifier) && lexer_.peek().text != "WARP_SZ"; }

  Operand parse_named() {
    const bool negated = lexer_.accept("!");
    const std::string_view name = lexer_.expect(Token::Kind::identifier, "a name").text;
    if (name == "_") return {};
    Operand operand = scopes_.find(name).value_or(Operand{});
    if (operand.kind == Kind::sink) {
      operand = {.kind = name.starts_with('%') ? Kind::special : Kind::symbol, .name = std::string(name)};
    }
    operand.negated = negated;
    if (lexer_.at(Token::Kind::dotted) && !lexer_.peek().follows_space) {
      operand.name.append(operand.name.empty() ? "" : ".").append(lexer_.take().text);
    }
    return operand;
  }

  Lexer& lexer_;
  Function function_;
  Scopes scopes_{function_};
  std::optional<std::uint32_t> location_;
  bool follows_nounroll_ = false;

  std::map<std::array<int, 3>, std::uint32_t> latest_location_at_;
};

}  // namespace

Function parse_function(Lexer& lexer, bool is_kernel) { return FunctionParser(lexer).parse(is_kernel); }

}  // namespace warpgauge::ptx
