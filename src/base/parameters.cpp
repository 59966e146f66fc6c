#include "base/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/roots.hpp"
#include "base/text.hpp"

namespace warpgauge {
namespace {

struct Assignment {
  const Parameter& parameter;
  const Given& value;

  [[nodiscard]] Error refusal(const std::string& hint) const {
    const std::string name = parameter.positional ? parameter.value_name : "--" + parameter.name;
    return input_error(fmt::format("{} cannot be \"{}\"", name, value.text), hint, value.place);
  }

  template <class Number>
  Number in_range(std::optional<Number> number, const char* kind) const {
    if (number && *number >= parameter.minimum && *number <= parameter.maximum) return *number;
    const bool bounded = parameter.maximum < std::numeric_limits<double>::max();
    throw refusal(bounded ? fmt::format("give a {} from {} to {}", kind, parameter.minimum, parameter.maximum)
                          : fmt::format("give a {} of {} or more", kind, parameter.minimum));
  }

  [[nodiscard]] Given chosen() const {
    if (parameter.choices.empty()) return value;
    std::vector<std::string> chosen;
    for (const std::string_view word :
         parameter.takes_several_choices ? split(value.text, ',') : std::vector<std::string_view>{value.text}) {
      if (std::ranges::count(parameter.choices, chosen.emplace_back(lowercase(trim(word)))) == 0)
        throw refusal(suggest(std::string(word), parameter.choices, "Choices"));
    }
    return {join(chosen, ","), value.place};
  }

  void operator()(bool* destination) const {
    const std::string word = lowercase(trim(value.text));
    *destination = word == "true" || word == "yes" || word == "on";
    if (!*destination && word != "false" && word != "no" && word != "off") throw refusal("give true or false");
  }
  void operator()(std::optional<std::int64_t>* destination) const {
    *destination = in_range(parse_integer(value.text), "whole number");
  }
  void operator()(std::optional<double>* destination) const {
    *destination = in_range(parse_number(value.text), "number");
  }
  void operator()(std::optional<Given>* destination) const { *destination = chosen(); }
  void operator()(std::vector<Given>* destination) const { destination->push_back(chosen()); }
};

const Parameter& find_flag(const Parameters& parameters, const std::string& flag, const Place& place) {
  std::vector<std::string> known;
  for (const Parameter& parameter : parameters) {
    if (known.emplace_back("--" + parameter.name) == flag) return parameter;
  }
  throw input_error("\"" + flag + "\" is not a setting", suggest(flag, known, "Settings"), place);
}

}  // namespace

void Parameter::assign(const Given& value) const {
  check_named(*this, value);
  std::visit(Assignment{*this, value}, destination);
}

void assign_flags(const Parameters& parameters, const std::vector<std::string>& words, const Place& place) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::size_t equals = word->find('=');
    const Parameter& parameter = find_flag(parameters, word->substr(0, equals), place);
    if (equals != std::string::npos) {
      parameter.assign({word->substr(equals + 1), place});
    } else if (parameter.is_switch()) {
      parameter.assign({"true", place});
    } else if (++word != words.end()) {
      parameter.assign({*word, place});
    } else {
      throw input_error("--" + parameter.name + " has no value",
                        "write --" + parameter.name + " " + parameter.value_name, place);
    }
  }
}

}  // namespace warpgauge
