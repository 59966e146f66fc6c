#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace warpgauge {

/// The most that following a piece of advice could win.
struct Gain {
  std::string of;    ///< "time", "latency", "due rate", "memory" or "estimated time".
  double share = 0;  ///< The gain divided by the total.
  double amount = 0;
  std::string unit;  ///< "ns", "bytes", or a rate such as "bytes_per_s".
};

/// One next step; docs/reference/advice.md describes each field.
struct Advice {
  /// How much of this advice the command's own output has already shown, so that it is not repeated.
  enum class Said { nothing, evidence, all };

  std::string rule;
  std::string playbook;  ///< Default: the rule's name.
  std::string subject;   ///< The result that it is about: a kernel on a target, a trace, a load or a node.
  Place place;
  std::string kernel, operator_name, node;
  std::optional<int> gpu, peer, rank;
  std::vector<std::string> evidence;
  std::string action;
  std::optional<Gain> gain;
  std::string no_gain_reason;
  bool is_fault = false;  ///< Something is wrong and not just slow, so it comes first.
  Said said = Said::nothing;
  /// How many results gave this advice here. The other members come from the one with the most to gain.
  int count = 1;

  /// "add.cu:4", "aten::item on rank 3" or "node7 GPU 3"; else the subject.
  [[nodiscard]] std::string where() const;
};

/// The first items of advice on a result, and how many there are in all.
struct TopAdvice {
  std::span<const Advice> all;
  std::size_t most = 3;  ///< Zero lists all of them.

  [[nodiscard]] std::span<const Advice> listed() const {
    return most == 0 || most > all.size() ? all : all.first(most);
  }
};

}  // namespace warpgauge
