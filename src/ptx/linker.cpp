#include "ptx/linker.hpp"

#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>

namespace warpgauge::ptx {
namespace {

using Renames = std::unordered_map<std::string, std::string>;

void rename(std::string& name, const Renames& renames) {
  if (const auto renamed = renames.find(name); renamed != renames.end()) name = renamed->second;
}

void rename(Operand& operand, const Renames& renames) {
  if (operand.kind == Operand::Kind::symbol) rename(operand.name, renames);
  for (Operand& element : operand.elements) rename(element, renames);
}

template <class Visit>
void for_each_name(const Module& module, const Visit& visit) {
  for (const Variable& variable : module.variables) visit(variable.name, variable.linkage);
  for (const Function& function : module.functions) visit(function.name, function.linkage);
}

void rename_private_clashes(Module& module, std::size_t number, std::unordered_set<std::string>& taken) {
  Renames renames;
  for_each_name(module, [&](const std::string& name, Linkage linkage) {
    if (linkage == Linkage::internal && !taken.insert(name).second) renames[name] = fmt::format("{}${}", name, number);
  });
  for (Variable& variable : module.variables) {
    rename(variable.name, renames);
    for (Relocation& relocation : variable.relocations) rename(relocation.symbol, renames);
  }
  for (Function& function : module.functions) {
    rename(function.name, renames);
    for (Instruction& instruction : function.body) {
      for (Operand& operand : instruction.operands) rename(operand, renames);
    }
  }
}

void renumber_files(Module& module, Module& linked) {
  std::map<int, int> numbers;
  for (auto& [number, path] : module.files) {
    numbers[number] = static_cast<int>(linked.files.size()) + 1;
    linked.files[numbers[number]] = std::move(path);
  }
  for (Function& function : module.functions) {
    for (Location& location : function.locations) location.file = numbers[location.file];
  }
}

enum class Strength { declared, weak, strong };

Strength strength(Linkage linkage) {
  if (linkage == Linkage::external) return Strength::declared;
  return linkage == Linkage::weak || linkage == Linkage::common ? Strength::weak : Strength::strong;
}
Strength strength(const Variable& variable) { return strength(variable.linkage); }
Strength strength(const Function& function) {
  return function.is_defined ? strength(function.linkage) : Strength::declared;
}

template <class Item>
void merge(std::vector<Item>& items, std::vector<Item>& linked, std::unordered_map<std::string, std::size_t>& indexes) {
  for (Item& item : items) {
    const auto [known, is_new] = indexes.emplace(item.name, linked.size());
    if (is_new) {
      linked.push_back(std::move(item));
    } else if (strength(item) > strength(linked[known->second])) {
      linked[known->second] = std::move(item);
    } else if (strength(item) == Strength::strong) {
      throw input_error(fmt::format("two PTX modules define {}", item.name), "make one of them static or inline");
    }
  }
}

}  // namespace

Module link(std::vector<Module> modules) {
  if (modules.empty()) return {};
  if (modules.size() == 1) return std::move(modules.front());
  std::unordered_set<std::string> taken;
  for (const Module& module : modules) {
    for_each_name(module, [&](const std::string& name, Linkage linkage) {
      if (linkage != Linkage::internal) taken.insert(name);
    });
  }
  Module linked{modules.front().version, modules.front().target, modules.front().address_bits};
  std::unordered_map<std::string, std::size_t> variables;
  std::unordered_map<std::string, std::size_t> functions;
  for (std::size_t i = 0; i < modules.size(); ++i) {
    rename_private_clashes(modules[i], i, taken);
    renumber_files(modules[i], linked);
    merge(modules[i].variables, linked.variables, variables);
    merge(modules[i].functions, linked.functions, functions);
  }
  return linked;
}

}  // namespace warpgauge::ptx
