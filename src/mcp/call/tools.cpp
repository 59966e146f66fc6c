#include "mcp/call/tools.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/roots.hpp"
#include "base/text.hpp"
#include "mcp/call/pages.hpp"
#include "mcp/call/sent_files.hpp"
#include "mcp/read/message.hpp"
#include "ops/result_schema.hpp"

namespace warpgauge::mcp {
namespace {

using ops::Effect;

std::string snake_case(std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return letter == '-' || letter == ' '; }, '_');
  return name;
}

Parameters agents_parameters(Parameters parameters) {
  std::erase_if(parameters, [](const Parameter& parameter) { return parameter.is_for_terminal; });
  return parameters;
}

bool is_required(const Parameter& parameter) {
  return parameter.positional && !parameter.optional && parameter.holds != Parameter::Holds::sources;
}

Json parameter_schema(const Parameter& parameter) {
  const bool is_whole = std::holds_alternative<std::optional<std::int64_t>*>(parameter.destination);
  const bool is_number = is_whole || std::holds_alternative<std::optional<double>*>(parameter.destination);
  Json schema = {{"type", parameter.is_switch() ? "boolean" : is_whole ? "integer" : is_number ? "number" : "string"}};
  if (!parameter.choices.empty() && !parameter.takes_several_choices) schema["enum"] = parameter.choices;
  if (is_number) schema["minimum"] = parameter.minimum;
  if (is_number && parameter.maximum < std::numeric_limits<double>::max()) schema["maximum"] = parameter.maximum;
  if (parameter.is_repeatable()) schema = {{"type", "array"}, {"items", schema}};
  const bool shows_form = !parameter.is_switch() && parameter.choices.empty() && parameter.value_name != "N";
  schema["description"] = (shows_form ? parameter.value_name + ": " : "") + parameter.help;
  return schema;
}

Json input_schema(const Parameters& parameters) {
  Json schema = {{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  if (takes_sent_files(parameters)) schema["properties"] = sent_files_schema();
  for (const Parameter& parameter : parameters) {
    schema["properties"][argument_name(parameter)] = parameter_schema(parameter);
    if (is_required(parameter)) schema["required"].push_back(argument_name(parameter));
  }
  return schema;
}

/// Only the top-level fields, to keep the list of tools short. The tool json_schema gives the rest.
Json output_schema(const ops::Operation::Description& about) {
  Json fields = ops::result_outline(about);
  fields["exit_code"] = {{"type", "integer"}};
  fields["more"] = {{"type", "object"}};
  return {{"type", "object"}, {"properties", fields}, {"required", Json::array({"schema", "exit_code"})}};
}

void add_example_value(const Parameter& parameter, const std::string& text, Json& arguments) {
  if (parameter.is_for_terminal) return;
  const bool is_text =
      parameter.is_repeatable() || std::holds_alternative<std::optional<Given>*>(parameter.destination);
  const Json value = is_text ? Json(text) : Json::parse(text);
  Json& argument = arguments[argument_name(parameter)];
  if (parameter.is_repeatable()) return argument.push_back(value);
  argument = value;
}

/// Translates the command line that --help shows into the tool's own arguments, so that the two cannot disagree.
Json example_arguments(const ops::Operation::Description& about, const Parameters& parameters) {
  const std::string call = "warpgauge " + about.name;
  std::string_view line = std::string_view(about.example).substr(about.example.find(call) + call.size());
  // What follows a redirection or a closing bracket belongs to the shell.
  line = line.substr(0, std::min(line.find(" > "), line.find(")\"")));
  const std::vector<std::string> words = split_words(std::string(line)).value();

  Json arguments = Json::object();
  auto positional = std::ranges::find_if(parameters, &Parameter::positional);
  bool is_past_divider = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    is_past_divider = is_past_divider || *word == "--";
    if (*word == "--json" || *word == "--") continue;
    if (is_past_divider || !word->starts_with('-')) {
      add_example_value(*positional, *word, arguments);
      if (!positional->is_repeatable())
        positional = std::find_if(positional + 1, parameters.end(), std::mem_fn(&Parameter::positional));
      continue;
    }
    const Parameter& flag = *std::ranges::find_if(parameters, [&](const Parameter& each) {
      return *word == "--" + each.name || *word == std::string{'-', each.letter};
    });
    add_example_value(flag, flag.is_switch() ? "true" : *++word, arguments);
  }
  return arguments;
}

std::string tool_description(const ops::Operation::Description& about, const Parameters& parameters) {
  const Json example = about.example.empty() ? Json() : example_arguments(about, parameters);
  return about.summary + ". " + about.use_when + (example.empty() ? "" : " Example: " + json_text(example));
}

const Parameter& find_argument(const Parameters& parameters, const std::string& key) {
  std::vector<std::string> known;
  for (const Parameter& parameter : parameters) {
    if (known.emplace_back(argument_name(parameter)) == key) return parameter;
  }
  // Results say run_id, and agents hand on what they read.
  for (const Parameter& parameter : parameters) {
    if ((key == "run_id" && parameter.name == "run") || (key == "run" && parameter.name == "run-id")) return parameter;
  }
  if (takes_sent_files(parameters)) known.insert(known.begin(), {"source", "sources"});
  throw input_error("there is no argument \"" + key.substr(0, 100) + "\"",
                    known.empty() ? "this tool takes none" : suggest(key.substr(0, 100), known, "Arguments"));
}

/// A repeatable one also takes a single value, KEY=VALUE an object, and a list with commas an array.
std::vector<std::string> texts_of(const Parameter& parameter, const Json& value) {
  const auto text_of = [&](const Json& each) {
    std::string text = each.is_string() ? each.get<std::string>() : json_text(each);
    if (each.is_structured() || each.is_null() || contains(text, {"\0", 1})) {
      throw input_error(argument_name(parameter) + " cannot be " + json_text(value).substr(0, 100),
                        "its schema is " + json_text(parameter_schema(parameter)));
    }
    return text;
  };
  if (is_blank(value)) return {};
  if (value.is_object() && parameter.value_name == "JSON") return {json_text(value)};
  const bool has_pairs = value.is_object() && contains(parameter.value_name, "=");
  const bool has_commas = contains(parameter.value_name, ",") || parameter.value_name == "LIST";
  if (!(parameter.is_repeatable() || has_commas) || !(value.is_array() || has_pairs)) return {text_of(value)};
  std::vector<std::string> texts;
  for (const auto& [key, each] : value.items()) texts.push_back((has_pairs ? key + "=" : "") + text_of(each));
  return parameter.is_repeatable() ? texts : std::vector{join(texts, ",")};
}

}  // namespace

std::vector<std::unique_ptr<ops::Operation>> tool_operations(const Policy& policy) {
  std::vector<std::unique_ptr<ops::Operation>> operations = ops::all_operations();
  std::erase_if(operations, [](const auto& operation) { return operation->describe().effect == Effect::internal; });
  operations.push_back(make_read_more(policy.workspace));
  return operations;
}

std::string tool_name(const ops::Operation& operation) {
  const ops::Operation::Description about = operation.describe();
  return about.tool.empty() ? snake_case(about.name) : about.tool;
}

std::string tool_group(const ops::Operation& operation) {
  const std::string name = operation.describe().name;
  for (const ops::Task& task : ops::tasks) {
    if (std::ranges::count(split(task.commands, ' '), split(name, ' ')[0]) != 0) return std::string(task.name);
  }
  return {};
}

std::string argument_name(const Parameter& parameter) { return snake_case(parameter.name); }

Json describe_tool(ops::Operation& operation, const Policy& policy) {
  const ops::Operation::Description about = operation.describe();
  const Parameters parameters = operation.parameters();
  const bool is_unbound =
      about.effect == Effect::controls || (about.effect == Effect::runs_code && !policy.has_sandbox);
  return {{"name", tool_name(operation)},
          {"description", tool_description(about, parameters)},
          {"inputSchema", input_schema(agents_parameters(parameters))},
          {"outputSchema", output_schema(about)},
          {"annotations",
           {{"readOnlyHint", about.effect == Effect::reads},
            {"destructiveHint", is_unbound || about.effect == Effect::destroys},
            {"openWorldHint", is_unbound}}}};
}

void assign_arguments(ops::Operation& operation, const Json& arguments) {
  const Parameters parameters = agents_parameters(operation.parameters());
  const bool only_adds = operation.describe().effect == Effect::adds;
  std::set<std::string> given;
  for (const auto& [key, value] : arguments.items()) {
    const Parameter& parameter = find_argument(parameters, key);
    for (const std::string& text : texts_of(parameter, value)) {
      parameter.assign({text});
      given.insert(parameter.name);
      std::error_code absent;
      if (only_adds && holding_of(parameter) == Parameter::Holds::path && fs::is_regular_file(text, absent))
        throw input_error("exists already", "this tool overwrites nothing, so name a new file", {text});
    }
  }
  for (const Parameter& parameter : parameters) {
    if (parameter.positional && !parameter.optional && !given.contains(parameter.name))
      throw input_error("the argument " + argument_name(parameter) + " is missing", parameter.help);
  }
}

}  // namespace warpgauge::mcp
