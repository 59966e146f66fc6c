#include "suite/section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace warpgauge::suite {
namespace {

constexpr std::size_t longest_list = 64;

Error refusal(const std::string& key, const Given& value, const std::string& hint) {
  return input_error("\"" + key + "\" cannot be \"" + value.text + "\"", hint, value.place);
}

double number_in(const std::string& key, const Given& value, Section::Range range) {
  // YAML 1.1 lets digits be grouped.
  std::string digits(trim(value.text));
  std::erase(digits, '_');
  const std::optional<double> number = parse_number(digits);
  if (number && *number >= range.least && *number <= range.most && (!range.is_whole || *number == std::trunc(*number)))
    return *number;
  throw refusal(key, value,
                fmt::format("give a {}number from {} to {}", range.is_whole ? "whole " : "", range.least, range.most));
}

std::string one_of(const std::string& key, const Given& value, const std::vector<std::string>& known) {
  for (const std::string& each : known) {
    if (lowercase(each) == lowercase(trim(value.text))) return each;
  }
  throw refusal(key, value, suggest(value.text, known, "Choices"));
}

template <class Value>
void add_once(std::vector<Value>& list, const Value& value) {
  if (std::find(list.begin(), list.end(), value) == list.end()) list.push_back(value);
}

}  // namespace

const Yaml* Section::ask(Key key) {
  const std::string& name = asked_.emplace_back(std::move(key)).name;
  for (const Yaml& entry : map_.entries()) {
    if (entry.key == name && entry.kind != Yaml::Kind::nothing) return &entry;
  }
  return nullptr;
}

std::vector<Given> Section::ask_for_list(Key key) {
  key.is_list = true;
  const Yaml* entry = ask(key);
  if (entry == nullptr) return {};
  if (entry->kind == Yaml::Kind::text) return {entry->scalar()};
  if (entry->items().size() > longest_list)
    throw input_error(fmt::format("\"{}\" has over {} values", key.name, longest_list), "list fewer", entry->place);
  std::vector<Given> all;
  for (const Yaml& item : entry->items()) all.push_back(item.scalar());
  return all;
}

std::string Section::text(const std::string& key, const std::string& fallback) {
  const Yaml* entry = ask({key, Key::Kind::text});
  std::string value = entry == nullptr ? fallback : std::string(trim(entry->scalar().text));
  note(key, value);
  return value;
}

std::vector<std::string> Section::texts(const std::string& key) {
  std::vector<std::string> all;
  for (const Given& value : values(key)) all.push_back(value.text);
  std::erase(all, "");
  note(key, join(all, " "));
  return all;
}

bool Section::flag(const std::string& key, bool fallback) {
  const Yaml* entry = ask({key, Key::Kind::flag});
  if (entry == nullptr) return fallback;
  const std::string word = one_of(key, entry->scalar(), {"true", "false", "yes", "no", "on", "off"});
  note(key, word);
  return word == "true" || word == "yes" || word == "on";
}

double Section::number(const std::string& key, double fallback, Range range) {
  const Yaml* entry = ask({key, Key::Kind::number, false, range});
  const double value = entry == nullptr ? fallback : number_in(key, entry->scalar(), range);
  if (value != 0) note(key, fmt::format("{}", value));
  return value;
}

std::vector<double> Section::numbers(const std::string& key, std::vector<double> fallback, Range range) {
  std::vector<double> all;
  for (const Given& value : ask_for_list({key, Key::Kind::number, true, range}))
    add_once(all, number_in(key, value, range));
  if (all.empty()) all = std::move(fallback);
  note(key, all);
  return all;
}

std::string Section::choice(const std::string& key, const std::vector<std::string>& known) {
  const Yaml* entry = ask({.name = key, .kind = Key::Kind::text, .choices = known});
  std::string value = entry == nullptr ? known.front() : one_of(key, entry->scalar(), known);
  note(key, value);
  return value;
}

std::vector<std::string> Section::choices(const std::string& key, const std::vector<std::string>& known) {
  std::vector<std::string> all;
  for (const Given& value : ask_for_list({.name = key, .kind = Key::Kind::text, .choices = known}))
    add_once(all, one_of(key, value, known));
  return all.empty() ? known : all;
}

void Section::finish() const {
  std::vector<std::string> known;
  for (const Key& key : asked_) add_once(known, key.name);
  for (const Yaml& entry : map_.entries()) {
    if (std::ranges::find(known, entry.key) == known.end()) throw entry.unknown_key(known);
  }
}

void Section::note(const std::string& key, const std::string& value) {
  if (!value.empty()) notes_.push_back(key + ": " + value);
}

void Section::note(const std::string& key, const std::vector<double>& values) {
  std::string text;
  for (const double value : values) text += fmt::format("{}{}", text.empty() ? "" : ", ", value);
  note(key, text);
}

std::string Section::summary() const { return join(notes_, "; "); }

}  // namespace warpgauge::suite
