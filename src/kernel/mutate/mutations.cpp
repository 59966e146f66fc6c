#include "kernel/mutate/mutations.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "base/files.hpp"
#include "kernel/mutate/async_mutations.hpp"
#include "kernel/source/call_graph.hpp"

namespace warpgauge::kernel {
namespace {

/// `text` is the instruction without its semicolon. Inline assembly may put several on a line, or one on several.
std::optional<Statement> read_statement(std::string_view text, const ptx::Instruction& instruction) {
  const std::string form = instruction.form();
  const std::size_t start = text.find(form);
  if (start == std::string_view::npos || contains(text, "//") || contains(text, "/*")) return std::nullopt;
  Statement statement{std::string(text.substr(0, start)), form};
  for (const std::string_view operand : split(text.substr(start + form.size()), ','))
    statement.operands.emplace_back(trim(operand));
  return statement;
}

bool is_barrier(const ptx::Instruction& instruction) {
  return (instruction.opcode == "bar" || instruction.opcode == "barrier") && instruction.has("sync");
}

bool is_store(const ptx::Instruction& instruction) {
  return instruction.opcode == "red" || instruction.opcode == "atom" ||
         (instruction.opcode == "st" && !instruction.has("param") && !instruction.has("local"));
}

/// Makes an off-by-one error in a comparison. Floats are skipped, since they are too rarely equal for a test to tell <
/// from <=.
bool shift_bound(const ptx::Instruction& instruction, Statement& statement) {
  static const std::map<std::string, std::string> neighbour = {{"lt", "le"}, {"le", "lt"}, {"gt", "ge"}, {"ge", "gt"}};
  if (instruction.opcode != "setp" || !neighbour.contains(instruction.modifiers.at(0))) return false;
  const char type = instruction.modifiers.back().front();
  if (type != 's' && type != 'u') return false;
  statement.form.replace(instruction.opcode.size() + 1, 2, neighbour.at(instruction.modifiers[0]));
  return true;
}

/// Swaps two operands, but only of an instruction that is not commutative.
bool swap_operands(const ptx::Instruction& instruction, Statement& statement) {
  static const std::map<std::string, std::size_t> partner = {{"sub", 2},  {"div", 2}, {"rem", 2},
                                                             {"selp", 2}, {"fma", 3}, {"mad", 3}};
  const auto other = partner.find(instruction.opcode);
  std::vector<std::string>& operands = statement.operands;
  if (other == partner.end() || instruction.has("wide") || operands.size() <= other->second) return false;
  std::swap(operands[1], operands[other->second]);
  return operands[1] != operands[other->second];
}

std::optional<Mutation> mutate(const ptx::Instruction& instruction, Statement statement, bool in_toolkit) {
  const std::string before = statement.text();
  if (is_barrier(instruction)) return Mutation{{"dropped-barrier", {}, "no " + before}};
  if (is_store(instruction)) return Mutation{{"dropped-store", {}, "no " + before}};
  // Code inside toolkit functions such as expf() is not the user's, so it is not mutated.
  if (in_toolkit) return std::nullopt;
  const char* kind = shift_bound(instruction, statement)     ? "off-by-one"
                     : swap_operands(instruction, statement) ? "swapped-operands"
                                                             : nullptr;
  if (kind == nullptr) return std::nullopt;
  return Mutation{{kind, {}, before + " -> " + statement.text()}, statement.text()};
}

/// Inline PTX is nearly always wrapped in a small function, so it is the call of that function that identifies a wait.
Place place_of_call(const std::vector<Place>& chain, const Place& place) {
  const auto own = std::ranges::find(chain, place);
  return own == chain.begin() && chain.size() > 1 && !ptx::is_toolkit_file(chain[1].file) ? chain[1] : place;
}

/// Picks at most `count` evenly spaced mutations, including the first and the last.
std::vector<Mutation> spread(const std::vector<Mutation>& all, std::size_t count) {
  if (all.size() <= count) return all;
  std::vector<Mutation> chosen;
  chosen.reserve(count);
  for (std::size_t i = 0; i < count; ++i) chosen.push_back(all[i * (all.size() - 1) / (count - 1)]);
  return chosen;
}

}  // namespace

std::string Mutation::applied_to(std::string_view ptx_text) const {
  return std::string(ptx_text).replace(offset, length, replacement);
}

std::vector<Mutation> find_mutations(std::string_view ptx_text, const ptx::Module& module,
                                     const ptx::Function& kernel) {
  std::map<std::tuple<std::string, int, std::string>, std::vector<Mutation>> by_line;
  for (const ptx::Function* function : reachable_from(module, kernel)) {
    for (const ptx::Instruction& instruction : function->body) {
      const std::size_t length = ptx_text.find(';', instruction.offset) - instruction.offset;
      const auto statement = read_statement(ptx_text.substr(instruction.offset, length), instruction);
      const std::vector<Place> chain = inlining_chain(module, *function, instruction);
      if (!statement || chain.empty()) continue;
      Place place = user_place(module, *function, instruction);
      if (place.line == 0 || ptx::is_toolkit_file(place.file)) continue;
      std::vector<Mutation> mutations = async_mutations(instruction, *statement);
      if (!mutations.empty()) place = place_of_call(chain, place);
      if (auto mutation = mutate(instruction, *statement, ptx::is_toolkit_file(chain.front().file)))
        mutations.push_back(*mutation);
      for (Mutation& mutation : mutations) {
        mutation.mutant.place = {display_path(place.file), place.line};
        mutation.offset = instruction.offset;
        mutation.length = length + 1;
        by_line[{place.file, place.line, mutation.mutant.kind}].push_back(mutation);
      }
    }
  }
  std::vector<Mutation> all;
  for (const auto& [key, alike] : by_line) {
    for (Mutation& mutation : spread(alike, 3)) all.push_back(std::move(mutation));
  }
  return spread(all, max_mutations);
}

}  // namespace warpgauge::kernel
