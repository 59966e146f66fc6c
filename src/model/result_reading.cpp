#include "model/result_reading.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/finding_json.hpp"

namespace warpgauge {
namespace {

bool holds(const Json& json, const char* key) { return json.contains(key) && !json[key].is_null(); }

template <class T>
std::optional<T> optional_field(const Json& json, const char* key) {
  return holds(json, key) ? std::optional(json[key].get<T>()) : std::nullopt;
}

std::string text_field(const Json& json, const char* key) {
  return optional_field<std::string>(json, key).value_or("");
}

Device read_device(const Json& json) {
  Device device{json.at("name")};
  if (json.at("kind") == "gpu") {
    device.gpu = {.uuid = text_field(json, "uuid"), .driver = optional_field<std::string>(json, "driver")};
  }
  return device;
}

Timing read_stored_timing(const Json& json) {
  Timing timing{.mode = json.at("mode"),
                .samples_ns = json.at("samples_ns"),
                .tick_ns = json.at("tick_ns"),
                .launches_per_sample = json.at("launches_per_sample"),
                .stopped_by = json.at("stopped_by"),
                .launch_latency_excluded = json.at("launch_latency_excluded"),
                .sm_clock_mhz = optional_field<double>(json, "sm_clock_mhz")};
  if (timing.samples_ns.empty()) throw std::invalid_argument("a timing has no samples");
  return timing;
}

CaseSummary read_case(const Json& json) {
  CaseSummary shape{.seeds = json.at("seeds"), .timed = json.at("timed")};
  for (const auto& [name, value] : json.at("scalars").items())
    shape.scalars.emplace_back(name, number_from_json(value));
  for (const auto& [name, count] : json.at("element_counts").items()) shape.element_counts.emplace_back(name, count);
  return shape;
}

TestResult read_result(const Json& json) {
  TestResult result{.file = json.at("file"),
                    .kernel = text_field(json, "kernel"),
                    .id = text_field(json, "id"),
                    .variant = text_field(json, "variant"),
                    .target = json.at("target"),
                    .reference = optional_field<std::string>(json, "reference"),
                    .skipped = json.at("verdict") == "skipped",
                    .findings = json.at("findings").get<std::vector<Finding>>(),
                    .no_timing_reason = text_field(json, "no_timing_reason")};
  if (holds(json, "device")) result.device = read_device(json["device"]);
  if (holds(json, "timing")) result.timing = read_stored_timing(json["timing"]);
  if (holds(json, "build")) {
    const Json& build = json["build"];
    result.build = {build.at("compiler"), build.value("on_target", false), build.at("architecture"), build.at("flags"),
                    text_field(build, "source_hash")};
  }
  if (holds(json, "resources")) {
    const Json& used = json["resources"];
    result.resources = {.architecture = used.at("architecture"),
                        .registers = used.at("registers"),
                        .spill_store_bytes = used.at("spill_store_bytes"),
                        .occupancy = optional_field<double>(used, "occupancy")};
  }
  for (const Json& shape : json.at("cases")) result.cases.push_back(read_case(shape));
  for (const Json& launch : json.at("launches")) {
    result.launches.push_back({.kernel = launch.at("kernel"),
                               .calls = launch.at("calls"),
                               .counters = launch.at("counters").get<Counters>(),
                               .lines = launch.at("lines").get<std::vector<LineCounters>>()});
  }
  return result;
}

}  // namespace

std::vector<TestResult> read_results(std::string_view document, const Place& place) {
  const char* hint = "name a run of test, analyze or compare, its output folder, or its --json output";
  // Deep nesting would overflow the stack where a value is copied.
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    return depth < 32 ? true : throw std::invalid_argument("it is nested too deeply");
  };
  try {
    const Json json = Json::parse(document, limit_depth);
    std::vector<TestResult> results;
    for (const Json& result : json.at("results")) results.push_back(read_result(result));
    if (results.empty()) throw std::invalid_argument("the list is empty");
    return results;
  } catch (const Json::parse_error& error) {
    const std::string_view before = document.substr(0, error.byte);
    const auto line = static_cast<int>(std::count(before.begin(), before.end(), '\n')) + 1;
    throw input_error("is not whole JSON", hint, {place.file, line});
  } catch (const std::exception& error) {
    const std::string_view why = error.what();
    throw input_error(
        "holds no kernel results: " + std::string(why.substr(why.starts_with('[') ? why.find(' ') + 1 : 0)), hint,
        place);
  }
}

}  // namespace warpgauge
