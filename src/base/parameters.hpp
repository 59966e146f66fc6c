#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"

namespace warpgauge {

/// Text that the user gave, and where: in a comment, in a config, or (with no place) on the command line.
struct Given {
  std::string text;
  Place place;
};

/// One typed argument. It is declared once, and the command line, source comments and configs all set it.
struct Parameter {
  using Destination = std::variant<bool*, std::optional<std::int64_t>*, std::optional<double>*, std::optional<Given>*,
                                   std::vector<Given>*>;
  /// Whether the value may contain paths, which an MCP server must check against its roots.
  enum class Holds {
    by_value_name,  ///< A `path` for FILE, DIR, PATH, RUN and REF; `words` for COMMAND, PROGRAM, FLAG, WORDS and MODEL.
    text,
    path,
    input,    ///< A path that is only read, so it may be among the store's artifacts.
    sources,  ///< Paths of source files, which an agent may send as text.
    words,    ///< Flags or a command, with paths anywhere in them.
  };

  std::string name;  ///< "nvcc-flag"; in snake case as a config key.
  Destination destination;
  std::string value_name;
  std::string help;
  bool positional = false;
  std::vector<std::string> choices;
  double minimum = 0;
  double maximum = std::numeric_limits<double>::max();
  char letter = 0;           ///< The letter of its short flag, if it has one.
  bool optional = false;     ///< Whether a positional argument may be left out. Flags always may.
  bool takes_words = false;  ///< For a repeatable flag, each word up to the next flag is a value.
  Holds holds = Holds::by_value_name;
  bool takes_several_choices = false;  ///< Its value may be a comma-separated list of `choices`.
  bool is_for_terminal = false;        ///< If so, MCP tools do not have it.
  bool follows_divider = false;        ///< For the last positional argument, it takes only the words after `--`.
  std::string heading;  ///< The group of flags that --help lists it under. It is empty for a general flag.

  [[nodiscard]] bool is_switch() const { return std::holds_alternative<bool*>(destination); }
  [[nodiscard]] bool is_repeatable() const { return std::holds_alternative<std::vector<Given>*>(destination); }

  /// Checks the value and stores it; a repeatable parameter gains one.
  void assign(const Given& value) const;
};

using Parameters = std::vector<Parameter>;

/// Assigns words of the form `--name value` and `--name=value`.
void assign_flags(const Parameters& parameters, const std::vector<std::string>& words, const Place& place);

}  // namespace warpgauge
