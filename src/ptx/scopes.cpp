#include "ptx/scopes.hpp"

#include <charconv>

namespace warpgauge::ptx {

void Scopes::open() { scopes_.push_back({.first_instruction = function_.body.size()}); }

void Scopes::close() {
  const Scope& scope = scopes_.back();
  if (!scope.labels.empty()) {
    for (std::size_t i = scope.first_instruction; i < function_.body.size(); ++i) {
      for (Operand& operand : function_.body[i].operands) {
        if (operand.kind != Operand::Kind::symbol && operand.kind != Operand::Kind::special) continue;
        const auto label = scope.labels.find(operand.name);
        if (label != scope.labels.end()) operand = {.kind = Operand::Kind::label, .index = label->second};
      }
    }
    std::erase_if(unresolved_targets_, [&](const BranchTarget& target) {
      const auto label = scope.labels.find(target.name);
      if (label == scope.labels.end()) return false;
      function_.labels[target.label].targets[target.position] = label->second;
      return true;
    });
  }
  scopes_.pop_back();
}

bool Scopes::declare(std::string_view name, Operand::Kind kind, std::uint32_t index) {
  return scopes_.back().names.emplace(name, Named{kind, index}).second;
}

bool Scopes::declare_label(std::string_view name, std::uint32_t index) {
  return scopes_.back().labels.emplace(name, index).second;
}

bool Scopes::declare_range(std::string_view prefix, std::uint32_t first, std::uint32_t count) {
  return scopes_.back().ranges.emplace(prefix, Range{first, count}).second;
}

std::optional<Operand> Scopes::find(std::string_view name) const {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  std::uint32_t number = 0;
  const bool numbered = std::from_chars(name.data() + digits, name.data() + name.size(), number).ec == std::errc();
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto named = scope->names.find(name); named != scope->names.end()) {
      return Operand{.kind = named->second.kind, .index = named->second.index};
    }
    if (!numbered) continue;
    const auto range = scope->ranges.find(name.substr(0, digits));
    if (range != scope->ranges.end() && number < range->second.count) {
      return Operand{.kind = Operand::Kind::reg, .index = range->second.first + number};
    }
  }
  return std::nullopt;
}

void Scopes::add_branch_target(std::uint32_t label, std::string_view target) {
  std::vector<std::uint32_t>& targets = function_.labels[label].targets;
  unresolved_targets_.push_back({label, targets.size(), target});
  targets.push_back(0);
}

std::optional<std::string_view> Scopes::unresolved_branch_target() const {
  if (unresolved_targets_.empty()) return std::nullopt;
  return unresolved_targets_.front().name;
}

}  // namespace warpgauge::ptx
