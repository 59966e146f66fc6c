#include "mcp/call/sent_files.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/hash.hpp"
#include "base/replacing.hpp"
#include "base/roots.hpp"
#include "base/text.hpp"
#include "mcp/call/pages.hpp"
#include "mcp/call/tools.hpp"
#include "mcp/read/message.hpp"

namespace warpgauge::mcp {
namespace {

constexpr std::size_t most_sent_files = 64, sent_folders_kept = 256;

bool holds_sources(const Parameter& parameter) { return parameter.holds == Parameter::Holds::sources; }

bool is_header(const fs::path& name) {
  return std::set<std::string>{".h", ".hh", ".hpp", ".cuh", ".inc", ".inl"}.contains(name.extension());
}

std::string name_for_source(const std::string& text, const Json& type) {
  const bool imports = contains("\n" + text, "\nimport ") || contains("\n" + text, "\nfrom ");
  if (type == "pytorch" || type == "triton" || (is_blank(type) && imports)) return "kernel.py";
  return type == "hip" ? "kernel.hip" : "kernel.cu";
}

/// By name.
Json take_texts(Json& arguments) {
  const Json source = arguments.value("source", Json()), sources = arguments.value("sources", Json());
  arguments.erase("source");
  arguments.erase("sources");
  if (!(source.is_null() || source.is_string()) || !(sources.is_null() || sources.is_object()))
    throw input_error("source is a text, and sources an object", R"(for example: "sources": {"add.cu": "..."})");
  Json texts = Json::object();
  if (!is_blank(source)) texts[name_for_source(source, arguments.value("type", Json()))] = source;
  if (sources.size() > most_sent_files) throw input_error("sources holds over 64 files", "name a project instead");
  for (const auto& [name, text] : sources.items()) {
    const auto is_plain = [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("._-+", {&letter, 1});
    };
    if (name.empty() || name.size() > 100 || name[0] == '.' || name[0] == '-' || !std::ranges::all_of(name, is_plain))
      throw input_error("a sent file cannot be called \"" + name.substr(0, 100) + "\"",
                        "name it as add.cu, with no folder");
    if (!text.is_string() || !texts.emplace(name, Json(text)).second)
      throw input_error("the file " + name + " is sent twice, or is not a text", "send it once, as a string");
  }
  return texts;
}

/// The same texts get the same folder, so that their builds are found in the cache.
fs::path write_texts(const Json& texts, const fs::path& parent) {
  fs::path folder = parent / content_hash(json_text(texts));
  keep_newest(parent, sent_folders_kept);
  const TemporaryFolder draft(parent);
  for (const auto& [name, text] : texts.items()) write_file(draft.path() / name, text.get_ref<const std::string&>());
  std::error_code is_there;
  fs::rename(draft.path(), folder, is_there);
  fs::last_write_time(folder, fs::file_time_type::clock::now());
  return folder;
}

}  // namespace

bool takes_sent_files(const Parameters& parameters) { return std::ranges::any_of(parameters, holds_sources); }

Json sent_files_schema() {
  return {{"source", {{"type", "string"}, {"description", "A kernel's text, in place of paths"}}},
          {"sources",
           {{"type", "object"},
            {"additionalProperties", {{"type", "string"}}},
            {"description",
             "Texts by file name, in place of paths. They can include each other, and an argument such "
             "as reference can name one"}}}};
}

std::string SentFiles::with_own_names(std::string text) const {
  if (folder.empty()) return text;
  return replaced(replaced(std::move(text), folder.native() + "/", ""), display_path(folder) + "/", "");
}

SentFiles receive_files(const Parameters& parameters, Json& arguments, const fs::path& parent) {
  const Json texts = takes_sent_files(parameters) ? take_texts(arguments) : Json::object();
  if (texts.empty()) return {};
  SentFiles sent{write_texts(texts, parent)};
  std::set<std::string> named;
  const auto redirect = [&](Json& value) {
    if (value.is_string() && texts.contains(value.get<std::string>()))
      value = (sent.folder / *named.insert(value.get<std::string>()).first).native();
  };
  for (const Parameter& parameter : parameters) {
    const auto value = arguments.find(argument_name(parameter));
    const Parameter::Holds holds = holding_of(parameter);
    if (value == arguments.end() || holds == Parameter::Holds::text || holds == Parameter::Holds::words) continue;
    for (Json& each : *value) redirect(each);
  }
  Json& paths = arguments[argument_name(*std::ranges::find_if(parameters, holds_sources))];
  if (!paths.is_array()) paths = is_blank(paths) ? Json::array() : Json::array({paths});
  const bool are_chosen = contains(json_text(paths), sent.folder.filename().native());
  for (const auto& [name, text] : texts.items()) {
    sent.paths.push_back(sent.folder / name);
    if (!are_chosen && !named.contains(name) && !is_header(name)) paths.push_back(sent.paths.back());
  }
  return sent;
}

}  // namespace warpgauge::mcp
