#include <filesystem>
#include <nlohmann/json.hpp>

#include "model/finding_json.hpp"
#include "model/json_fields.hpp"
#include "model/profile.hpp"
#include "model/result_json.hpp"

namespace warpgauge {
namespace {

Json datum_json(const Datum& datum) {
  if (const auto* whole = std::get_if<std::int64_t>(&datum.value)) return *whole;
  if (const auto* real = std::get_if<double>(&datum.value)) return json_number(*real);
  if (const auto* list = std::get_if<std::vector<std::int64_t>>(&datum.value)) return *list;
  return nonempty(datum.text());
}

Datum read_datum(const Json& json) {
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  return json.is_string() ? json.get<std::string>() : Datum();
}

void add_tool_fields(Json& json, const ToolResult& result) {
  for (const auto& [key, figure] : result.figures) json[key] = datum_json(figure);
  for (const DataTable& table : result.tables) {
    Json& rows = json[table.key] = Json::array();
    for (const std::vector<Datum>& row : table.rows) {
      Json& object = rows.emplace_back(Json::object());
      for (std::size_t i = 0; i < table.columns.size(); ++i)
        object[table.columns[i]] = datum_json(i < row.size() ? row[i] : Datum());
    }
    if (table.left_out != 0) json["rows_left_out"][table.key] = table.left_out;
  }
  if (!result.not_measured.empty()) json["not_measured"] = result.not_measured;
  for (const std::string& file : result.files) json["files"].push_back(std::filesystem::path(file).filename());
}

ToolResult read_tool(const std::string& name, const Json& json) {
  ToolResult result{name};
  for (const auto& [key, value] : json.items()) {
    if (!value.is_structured()) result.add(key, read_datum(value));
    if (!value.is_array() || value.empty() || !value[0].is_object()) continue;
    DataTable& table = result.tables.emplace_back(DataTable{key});
    for (const auto& [column, cell] : value[0].items()) table.columns.push_back(column);
    for (const Json& object : value) {
      std::vector<Datum>& row = table.rows.emplace_back();
      for (const std::string& column : table.columns) row.push_back(read_datum(object.at(column)));
    }
  }
  return result;
}

Json frames_json(const std::vector<StackFrame>& frames) {
  Json json = Json::array();
  for (const StackFrame& frame : frames) {
    json.push_back({{"language", frame.module.empty() ? "python" : "native"},
                    {"function", nonempty(frame.function)},
                    {"file", nonempty(frame.place.file)},
                    {"line", frame.place.line != 0 ? Json(frame.place.line) : Json()},
                    {"module", nonempty(frame.module)}});
  }
  return json;
}

}  // namespace

void add_profile_fields(Json& json, const ProfileRun& run) {
  json["program"] = run.command;
  json["device"] = run.device;
  json["backends"] = run.backends;
  json["exit_status"] = or_null(run.exit_status);
  json["signal"] = or_null(run.signal);
  add_tool_fields(json, run.overview);
  Json tools = Json::object(), stacks = Json::object();
  for (const ToolResult& result : run.tools) add_tool_fields(tools[result.tool] = Json::object(), result);
  if (tools.contains("app_analysis")) json["kernels"] = tools["app_analysis"]["kernels"];
  json["tools"] = std::move(tools);
  for (const auto& [id, frames] : run.stacks) stacks[std::to_string(id)] = frames_json(frames);
  json["stacks"] = std::move(stacks);
  json["findings"] = run.findings;
}

ProfileRun read_profile_run(const Json& json) {
  ProfileRun run{.command = json.at("program").get<std::vector<std::string>>(),
                 .device = read_device(json.at("device"))};
  run.overview.add("peak_bytes", read_datum(json.at("peak_bytes")));
  for (const auto& [name, result] : json.at("tools").items()) run.tools.push_back(read_tool(name, result));
  return run;
}

}  // namespace warpgauge
