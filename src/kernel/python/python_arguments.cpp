#include "kernel/python/python_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "kernel/infer/scalar_guess.hpp"
#include "kernel/infer/trial.hpp"
#include "kernel/python/argument_text.hpp"
#include "kernel/python/tensor_types.hpp"

namespace warpgauge::kernel {
namespace {

std::uint64_t whole(const std::string& what, Number value, const Given& expression, Number least) {
  if (value >= least && value <= 0x1p40 && value == std::trunc(value)) return static_cast<std::uint64_t>(value);
  throw input_error(fmt::format("{} {} comes to {:.20g}", what, expression.text, value),
                    fmt::format("the value must be a whole number from {:.0f} to 2^40", least), expression.place);
}

}  // namespace

double PythonCase::tensor_bytes() const {
  double bytes = 0;
  for (const GivenInput& input : given) {
    if (const auto* tensor = std::get_if<GivenTensor>(&input.content))
      bytes += static_cast<double>(tensor->buffer.bytes());
  }
  return bytes;
}

PythonArguments::PythonArguments(PythonSubject subject, std::uint64_t tensor_limit)
    : subject_(std::move(subject)), tensor_limit_(tensor_limit) {
  const Settings& settings = subject_.settings;
  for (const Given& argument : settings.arguments) {
    const std::string name = argument_name(argument);
    choices_[name] = {{std::string(trim(argument.text.substr(argument.text.find('=') + 1))), argument.place}, false};
  }
  if (!subject_.maker || subject_.maker->definition->name != "get_inputs") infer_parameters();
  const PythonDefinition& definition = *subject_.code.definition;
  if (definition.is_triton_kernel && !settings.grid) {
    throw input_error(definition.name + " is a Triton kernel, whose grid cannot be inferred",
                      "add --grid 'ceil(N/BLOCK)', or test the function that launches it", subject_.code.place());
  }
  for (const PythonParameter& parameter : parameters()) {
    if (choices_.contains(parameter.name) && is_input(parameter)) find_free_sizes(choices_[parameter.name].expression);
  }
  // A setting that matches no parameter, constant or shape is meant for another kernel.
  for (const auto& [name, choice] : choices_) {
    const std::vector<std::string> own = names();
    if (std::count(own.begin(), own.end(), name) == 0) continue;
    for (const std::string& used : names_used_by(choice.expression)) variables_.insert(used);
  }
  if (definition.is_triton_kernel) {
    for (const std::string& used : names_in(settings.grid->text)) variables_.insert(used);
  }
  for (std::size_t i = 0; i < free_sizes_.size(); ++i)
    size_values_[free_sizes_[i]] = size_for(free_sizes_.size(), free_sizes_.size() - 1 - i);
  for (std::size_t scale = 0; scale < ByScale().size(); ++scale) meet_assumptions(static_cast<Scale>(scale));
  for (const Scale scale : {Scale::odd, Scale::round, Scale::tiny}) {
    static_cast<void>(make_case(scale));
    static_cast<void>(call_options(scale));
  }
  for (const PythonFile* file : files()) static_cast<void>(constants_of(*file));
}

std::vector<const PythonFile*> PythonArguments::files() const {
  std::vector<const PythonFile*> all;
  if (subject_.maker) all.push_back(subject_.maker->file.get());
  all.push_back(subject_.code.file.get());
  if (subject_.reference) all.push_back(subject_.reference->file.get());
  return all;
}

const PythonConstant* PythonArguments::find_constant(const std::string& name) const {
  for (const PythonFile* file : files()) {
    if (const PythonConstant* constant = file->constant(name)) return constant;
  }
  return nullptr;
}

bool PythonArguments::is_input(const PythonParameter& parameter) const {
  const auto choice = choices_.find(parameter.name);
  return !parameter.is_option || (choice != choices_.end() && is_tensor(choice->second.expression));
}

std::vector<std::string> PythonArguments::names_used_by(const Given& value) const {
  if (!is_tensor(value)) return literal_of(value.text) ? std::vector<std::string>() : names_in(value.text);
  const TensorText tensor(value);
  std::string all = tensor.fill.low.text + "," + tensor.fill.high.text;
  for (const Given& size : tensor.sizes) all += "," + size.text;
  return names_in(all);
}

/// A parameter is a vector, unless it is annotated as a number or stands in a shape.
void PythonArguments::infer_parameters() {
  std::set<std::string> sizes;
  for (const auto& [name, choice] : choices_) {
    for (const std::string& used : names_used_by(choice.expression)) sizes.insert(used);
  }
  const std::map<std::string, std::string> by_annotation = {{"float", "1.5"}, {"int", "3"}, {"bool", "True"}};
  for (const PythonParameter& parameter : parameters()) {
    if (parameter.is_option || choices_.contains(parameter.name) || sizes.contains(parameter.name) ||
        parameter.name == "N")
      continue;
    const auto number = by_annotation.find(parameter.annotation);
    const bool is_length = parameter.name == "n" || parameter.name == "n_elements" || parameter.name == "numel";
    choices_[parameter.name] = {{is_length ? "N" : number == by_annotation.end() ? "[N]" : number->second}};
  }
}

void PythonArguments::find_free_sizes(const Given& value) {
  for (const std::string& name : names_used_by(value)) {
    if (!variables_.insert(name).second) continue;
    const PythonConstant* constant = find_constant(name);
    if (choices_.contains(name)) {
      find_free_sizes(choices_[name].expression);
    } else if (constant == nullptr || !constant->value) {
      free_sizes_.push_back(name);
    }
  }
}

/// Moves each inferred size to the nearest value that meets the conditions. A condition on other names is meant for
/// another kernel.
void PythonArguments::meet_assumptions(Scale scale) {
  const std::vector<std::string> known = names();
  std::vector<Given> conditions;
  const auto all_hold = [&] {
    return std::ranges::all_of(conditions, [&](const Given& each) { return number(each, scale) != 0; });
  };
  const auto adjust = [&](const std::string& name) {
    const auto size = size_values_.find(name);
    if (size == size_values_.end()) return false;
    auto& value = size->second[static_cast<std::size_t>(scale)];
    const auto start = value;
    for (int distance = 1; distance <= 1 << 14; ++distance) {
      for (const auto candidate : {start + distance, start - distance}) {
        value = candidate;
        if (candidate >= 1 && all_hold()) return true;
      }
    }
    // The size for timing may be far above a limit.
    for (int below = 1 << 14; below >= 1; --below) {
      value = below;
      if (all_hold()) return true;
    }
    value = start;
    return false;
  };
  for (const Given& assumption : subject_.settings.assumptions) {
    for (const std::string& text : split_conjunction(assumption.text)) {
      const std::vector<std::string> used = names_in(text);
      if (!std::ranges::all_of(used, [&](const std::string& name) { return std::ranges::count(known, name) != 0; }))
        continue;
      conditions.push_back({text, assumption.place});
      if (all_hold() || std::ranges::any_of(used, adjust)) continue;
      throw input_error("no inferred size meets --assume '" + text + "'", "give sizes that meet it with --arg",
                        assumption.place);
    }
  }
}

void PythonArguments::settle(const std::string& name, Scale scale, Variables& variables, std::size_t depth) const {
  const auto set = [&](Number value) { variables[name] = {value, value == std::trunc(value)}; };
  const auto choice = choices_.find(name);
  const auto size = size_values_.find(name);
  const PythonConstant* constant = find_constant(name);
  if (variables.contains(name)) return;
  if (choice != choices_.end()) {
    const Given& expression = choice->second.expression;
    if (depth > choices_.size())
      throw input_error(name + " is given in terms of itself", "give it a number", expression.place);
    for (const std::string& used : names_in(expression.text)) settle(used, scale, variables, depth + 1);
    set(evaluate(expression, variables));
    if (contains(expression.text, ".")) variables[name].is_integer = false;
  } else if (size != size_values_.end()) {
    set(size->second[static_cast<std::size_t>(scale)]);
  } else if (constant != nullptr && constant->value) {
    for (const std::string& used : constant->uses) {
      if (!choices_.contains(used)) continue;
      throw input_error(
          name + " follows from " + used + ", which --arg changes, so it is not known before the file runs",
          "give it too: --arg " + name + "=...", choices_.at(used).expression.place);
    }
    set(*constant->value);
  }
}

Number PythonArguments::number(const Given& expression, Scale scale) const {
  Variables variables;
  for (const std::string& used : names_in(expression.text)) settle(used, scale, variables);
  return evaluate(expression, variables);
}

PythonValue PythonArguments::value(const std::string& name, Scale scale) const {
  if (const auto choice = choices_.find(name); choice != choices_.end()) {
    const Given& given = choice->second.expression;
    if (const auto literal = literal_of(given.text)) return {name, *literal};
    if (is_tensor(given)) {
      throw input_error(name + " is not a parameter, so it cannot be a tensor", "give it a number", given.place);
    }
  }
  Variables variables;
  settle(name, scale, variables);
  const Variable& variable = variables.at(name);
  if (!std::isfinite(static_cast<double>(variable.value))) {
    throw input_error(name + " is not finite", "give it a finite number", choices_.at(name).expression.place);
  }
  if (variable.is_integer && std::abs(variable.value) < 0x1p63L)
    return {name, static_cast<std::int64_t>(variable.value)};
  return {name, static_cast<double>(variable.value)};
}

GivenTensor PythonArguments::tensor(const std::string& name, std::size_t position, Scale scale) const {
  const Given& given = choices_.at(name).expression;
  const TensorText text(given);
  GivenTensor made{text.type, {}, {name, tensor_element(text.type), 1, {text.fill.kind}, false, position}};
  double bytes = static_cast<double>(made.buffer.element.size);
  for (const Given& size : text.sizes) {
    made.buffer.count *= made.shape.emplace_back(whole("a size of " + name + ",", number(size, scale), size, 0));
    bytes *= static_cast<double>(made.shape.back());
  }
  if (bytes > static_cast<double>(tensor_limit_)) {
    throw input_error(
        fmt::format("{} takes {:.3g} GiB, over the limit of {} GiB", name, bytes / 0x1p30, tensor_limit_ >> 30),
        "give smaller sizes with --arg", given.place);
  }
  protocol::Fill& fill = made.buffer.fill;
  fill.follows_class = fill.kind == protocol::Fill::Kind::uneven && is_float(made.buffer.element.fields[0].type) &&
                       !text.type.starts_with("float8");
  if (fill.kind != protocol::Fill::Kind::uniform) return made;
  fill.low = static_cast<double>(number(text.fill.low, scale));
  fill.high = static_cast<double>(number(text.fill.high, scale));
  const bool is_whole = !is_float(made.buffer.element.fields[0].type);
  if (std::isfinite(fill.high - fill.low) && (is_whole ? std::ceil(fill.low) : fill.low) <= fill.high) return made;
  throw input_error(fmt::format("random({},{}) holds no {} for {}", fill.low, fill.high, text.type, name),
                    "give the low end first", given.place);
}

PythonCase PythonArguments::make_case(Scale scale) const {
  PythonCase made;
  for (std::size_t position = 0; position < parameters().size(); ++position) {
    const std::string& name = parameters()[position].name;
    const auto choice = choices_.find(name);
    const bool is_size = !subject_.maker && variables_.contains(name);
    if (!is_input(parameters()[position]) || (choice == choices_.end() && !is_size)) continue;
    if (choice != choices_.end() && is_tensor(choice->second.expression)) {
      made.given.push_back({position, tensor(name, position, scale)});
    } else {
      made.given.push_back({position, value(name, scale)});
    }
  }
  for (const auto& [name, given] : input_settings()) {
    const bool is_free = std::count(free_sizes_.begin(), free_sizes_.end(), name) != 0;
    if (!is_free && (!choices_.contains(name) || is_tensor(choices_.at(name).expression))) continue;
    if (!is_free && literal_of(choices_.at(name).expression.text)) continue;
    made.summary.scalars.emplace_back(name, static_cast<double>(number({name}, scale)));
  }
  return made;
}

CallOptions PythonArguments::call_options(Scale scale) const {
  CallOptions call;
  for (const PythonParameter& parameter : parameters()) {
    if (!is_input(parameter) && choices_.contains(parameter.name)) call.options.push_back(value(parameter.name, scale));
  }
  if (!subject_.code.definition->is_triton_kernel) return call;
  const Given& grid = *subject_.settings.grid;
  for (const std::string& part : split_expressions(grid.text)) {
    call.grid.push_back(whole("--grid", number({part, grid.place}, scale), grid, 1));
  }
  if (call.grid.size() <= 3) return call;
  throw input_error("--grid " + grid.text + " has more than three parts", "write X, X,Y or X,Y,Z", grid.place);
}

std::vector<PythonValue> PythonArguments::constants_of(const PythonFile& file) const {
  std::vector<PythonValue> values;
  for (const PythonConstant& constant : file.constants) {
    const auto choice = choices_.find(constant.name);
    if (choice == choices_.end() || choice->second.inferred) continue;
    const auto is_namesake = [&](const PythonParameter& each) { return each.name == constant.name; };
    if (is_tensor(choice->second.expression) && std::any_of(parameters().begin(), parameters().end(), is_namesake))
      continue;
    values.push_back(value(constant.name, Scale::odd));
    if (values.back().value == value(constant.name, Scale::round).value) continue;
    throw input_error("the constant " + constant.name + " is given in terms of a size that is inferred",
                      "give that size a number", choice->second.expression.place);
  }
  return values;
}

std::vector<std::string> PythonArguments::names() const {
  std::set<std::string> all = variables_;
  for (const PythonParameter& parameter : parameters()) all.insert(parameter.name);
  for (const PythonFile* file : files()) {
    for (const PythonConstant& constant : file->constants) all.insert(constant.name);
  }
  return {all.begin(), all.end()};
}

std::map<std::string, Given> PythonArguments::given() const {
  std::map<std::string, Given> all;
  for (const std::string& name : names()) {
    const auto choice = choices_.find(name);
    if (choice != choices_.end() && !choice->second.inferred) all[name] = choice->second.expression;
  }
  return all;
}

std::map<std::string, Given> PythonArguments::input_settings() const {
  std::vector<std::string> pending;
  for (const PythonParameter& parameter : parameters()) {
    if (is_input(parameter)) pending.push_back(parameter.name);
  }
  for (const char* name : {"get_inputs", "get_init_inputs"}) {
    const PythonDefinition* maker = subject_.maker ? subject_.maker->file->find(name) : nullptr;
    if (maker == nullptr) continue;
    std::copy_if(maker->uses.begin(), maker->uses.end(), std::back_inserter(pending),
                 [&](const std::string& used) { return subject_.maker->file->constant(used) != nullptr; });
  }
  std::map<std::string, Given> all;
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const auto [entry, is_new] = all.try_emplace(pending[i]);
    const auto choice = choices_.find(pending[i]);
    if (!is_new || choice == choices_.end()) continue;
    if (!choice->second.inferred) entry->second = choice->second.expression;
    for (const std::string& used : names_used_by(choice->second.expression)) pending.push_back(used);
  }
  return all;
}

std::vector<Setting> PythonArguments::settings() const {
  std::vector<Setting> all;
  for (const std::string& name : names()) {
    if (const auto choice = choices_.find(name); choice != choices_.end()) {
      all.push_back({"arg", name + "=" + choice->second.expression.text, choice->second.inferred});
    } else if (std::count(free_sizes_.begin(), free_sizes_.end(), name) != 0) {
      all.push_back({"arg", fmt::format("{}={:.0f}", name, number({name}, Scale::odd)), true});
    }
  }
  if (subject_.code.definition->is_triton_kernel) all.push_back({"grid", subject_.settings.grid->text});
  return all;
}

}  // namespace warpgauge::kernel
