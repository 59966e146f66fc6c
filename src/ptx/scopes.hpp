#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx/module.hpp"

namespace warpgauge::ptx {

/// The names of a function's nested `{ }` blocks while it is being read. They point into its text.
class Scopes {
 public:
  explicit Scopes(Function& function) : function_(function) {}

  void open();
  /// Labels can be used before they stand, so their uses are resolved here.
  void close();
  [[nodiscard]] std::size_t depth() const { return scopes_.size(); }

  /// Each gives false if the innermost scope already has the name.
  bool declare(std::string_view name, Operand::Kind kind, std::uint32_t index);
  bool declare_label(std::string_view name, std::uint32_t index);
  /// `%r<count>`, whose registers start at `first`.
  bool declare_range(std::string_view prefix, std::uint32_t first, std::uint32_t count);

  /// The register or variable of this name.
  [[nodiscard]] std::optional<Operand> find(std::string_view name) const;

  /// The `.branchtargets` list at `label` names `target` next.
  void add_branch_target(std::uint32_t label, std::string_view target);
  /// A name of such a list that no scope had, once all are closed.
  [[nodiscard]] std::optional<std::string_view> unresolved_branch_target() const;

 private:
  struct Named {
    Operand::Kind kind;
    std::uint32_t index;
  };
  struct Range {
    std::uint32_t first;
    std::uint32_t count;
  };
  struct Scope {
    std::size_t first_instruction = 0;
    std::unordered_map<std::string_view, Named> names;
    std::unordered_map<std::string_view, Range> ranges;
    std::unordered_map<std::string_view, std::uint32_t> labels;
  };
  struct BranchTarget {
    std::uint32_t label;
    std::size_t position;
    std::string_view name;
  };

  Function& function_;
  std::vector<Scope> scopes_;
  std::vector<BranchTarget> unresolved_targets_;
};

}  // namespace warpgauge::ptx
