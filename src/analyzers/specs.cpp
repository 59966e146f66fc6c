#include "analyzers/specs.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/locations.hpp"
#include "base/replacing.hpp"
#include "base/text.hpp"

namespace warpgauge::analyzers {
namespace {

constexpr const char* built_in_specs = R"({
  "nsys-stats": {"argv": ["nsys", "stats", "--force-export=true", "--sqlite", "{tmp}/export.sqlite", "{file:*.nsys-rep}"],
                 "drop_line_prefixes": ["Generating SQLite", "Processing [", "SKIPPED:"]},
  "nsys-analyze": {"argv": ["nsys", "analyze", "--force-export=true", "--sqlite", "{tmp}/export.sqlite", "{file:*.nsys-rep}"],
                   "drop_line_prefixes": ["Generating SQLite", "Processing [", "SKIPPED:"]},
  "neuron-summary": ["neuron-explorer", "view", "-n", "{file:*.neff}", "-s", "{file:*.ntff}", "--output-format", "summary-text"]
})";

/// Of {file:GLOB} or {files:GLOB}; empty for any other word.
std::string glob_in(const std::string& word) {
  if (!(word.starts_with("{file:") || word.starts_with("{files:")) || !word.ends_with('}')) return {};
  const std::size_t start = word.find(':') + 1;
  return word.substr(start, word.size() - 1 - start);
}

class SpecReader {
 public:
  SpecReader(const std::string& name, const Json& json)
      : name_(name), json_(json.is_array() ? Json{{"argv", json}} : json) {}

  [[nodiscard]] Spec read() const {
    if (!json_.is_object()) throw mistake("is neither a list nor an object", R"(write it as ["tool", "{dir}"])");
    const Json type = json_.value("type", Json("command"));
    if (type != "command" && type != "server") throw mistake("has an unknown type", "write command or server");
    const bool is_server = type == "server";
    check_keys(is_server);
    Spec spec;
    spec.command = words(is_server ? "query" : "argv");
    if (json_.contains("drop_line_prefixes")) spec.noise = texts("drop_line_prefixes");
    if (!is_server) return spec;
    spec.server = words("start");
    const Json port = json_.value("ready_port", Json()), patience = json_.value("ready_timeout_seconds", Json(60));
    if (!port.is_number_integer() || port < 1 || port > 65535)
      throw mistake("needs a ready_port", "give the port that its server listens on, from 1 to 65535");
    if (!patience.is_number() || patience <= 0) throw mistake("has a wrong ready_timeout_seconds", "give one over 0");
    spec.port = port.get<int>();
    spec.ready_timeout = Seconds(patience.get<double>());
    return spec;
  }

 private:
  [[nodiscard]] Error mistake(const std::string& what, const std::string& hint) const {
    return input_error("analyzer \"" + name_ + "\" " + what, hint, {"MCP_ANALYZERS"});
  }

  void check_keys(bool is_server) const {
    std::vector<std::string> known = {"type", "drop_line_prefixes", is_server ? "query" : "argv"};
    if (is_server) known.insert(known.end(), {"start", "ready_port", "ready_timeout_seconds"});
    for (const auto& [key, value] : json_.items()) {
      if (std::ranges::count(known, key) == 0)
        throw mistake("has the key \"" + key + "\"", suggest(key, known, "Keys"));
    }
  }

  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const {
    const auto list = json_.find(key);
    const auto is_text = [](const Json& each) { return each.is_string(); };
    if (list == json_.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_text))
      throw mistake("needs a list of strings as " + key, "no shell reads it, so write each word apart");
    return list->get<std::vector<std::string>>();
  }

  [[nodiscard]] std::vector<std::string> words(const std::string& key) const {
    std::vector<std::string> all = texts(key);
    if (all.empty() || all[0].empty()) throw mistake("has an empty " + key, "name a program");
    if (!glob_in(all[0]).empty() || contains(all[0], "{dir}"))
      throw mistake("would run one of the run's files", "name an installed program first");
    for (const std::string& word : all) {
      // Other braces stay, as a query's JSON needs them.
      const std::string rest = replaced(replaced(word, "{dir}", ""), "{tmp}", "");
      for (std::size_t at = rest.find('{'); glob_in(word).empty() && at < rest.size(); at = rest.find('{', at + 1)) {
        const std::size_t end = rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz", at + 1);
        if (end == at + 1 || (end < rest.size() && rest[end] != ':' && rest[end] != '}')) continue;
        throw mistake("has a wrong placeholder in \"" + word + "\"",
                      "{dir} and {tmp} go anywhere; {file:GLOB} and {files:GLOB} are whole words");
      }
    }
    return all;
  }

  std::string name_;
  Json json_;
};

}  // namespace

Specs parse_specs(const std::string& text) {
  const auto refuse_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > 8) throw input_error("is nested too deeply", "map each name to a spec", {"MCP_ANALYZERS"});
    return true;
  };
  const Json json = Json::parse(text, refuse_depth, false);
  if (!json.is_object())
    throw input_error("is not a JSON object", R"(write it as {"name": ["tool", "{dir}"]})", {"MCP_ANALYZERS"});
  Specs specs;
  for (const auto& [name, spec] : json.items()) specs.emplace(name, SpecReader(name, spec).read());
  return specs;
}

Specs configured_specs() {
  const std::string given(trim(environment_variable("MCP_ANALYZERS").value_or("")));
  Specs specs = parse_specs(given.empty() ? "{}" : given);
  specs.merge(parse_specs(built_in_specs));
  return specs;
}

Seconds configured_timeout() {
  constexpr const char* variable = "MCP_ANALYZER_TIMEOUT_SECONDS";
  const double seconds = parse_number(trim(environment_variable(variable).value_or("900"))).value_or(0);
  if (!(seconds > 0 && seconds < 1e7)) throw input_error("is not a time", "give a number over 0", {variable});
  return Seconds(seconds);
}

std::vector<std::string> expand(const std::vector<std::string>& words, const RunFiles& files, const fs::path& scratch) {
  std::vector<std::string> filled;
  for (const std::string& word : words) {
    const std::string glob = glob_in(word);
    if (glob.empty()) {
      // In this order, as an alias in the folder's name may look like a placeholder.
      filled.push_back(replaced(replaced(word, "{tmp}", scratch.native()), "{dir}", files.folder.native()));
      continue;
    }
    const std::vector<std::string> paths = files.matching(glob);
    if (paths.empty() || (paths.size() > 1 && word.starts_with("{file:"))) {
      throw input_error(fmt::format("the analyzer needs {}, and the run has {} such files", word, paths.size()),
                        "the analyzer \"inventory\" lists what it has");
    }
    filled.insert(filled.end(), paths.begin(), paths.end());
  }
  return filled;
}

}  // namespace warpgauge::analyzers
