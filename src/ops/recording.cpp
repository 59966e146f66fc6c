#include "ops/recording.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/locations.hpp"
#include "base/text.hpp"
#include "model/ranking_json.hpp"
#include "model/result_json.hpp"
#include "ops/environment.hpp"
#include "store/run_store.hpp"

namespace warpgauge::ops {
namespace {

/// The figures that a run is searched by. Its document has the rest.
void index_result(const TestResult& result, const std::string& prefix, Run& run) {
  run.params[prefix + "verdict"] = name_of(result.verdict());
  for (const Setting& setting : result.settings) {
    const std::size_t equals = setting.flag == "arg" ? setting.value.find('=') : std::string::npos;
    run.params[prefix + (setting.flag == "arg" ? "arg." + setting.value.substr(0, equals) : setting.flag)] =
        setting.value.substr(equals + 1);
  }
  if (result.timing) {
    run.metrics[prefix + "median_ns"] = result.timing->summary().median;
    run.params[prefix + "mode"] = result.timing->mode;
    for (const auto& [name, value] : result.cases.empty() ? CaseSummary{}.scalars : result.cases.back().scalars) {
      run.params[prefix + "timed." + name] = fmt::format("{}", value);
    }
  }
  if (result.launches.empty()) return;
  for (const auto& [name, field] : counter_fields) {
    run.metrics[prefix + std::string(name)] = static_cast<double>(result.launches.front().counters.*field);
  }
}

Json bill_json(const Bill& bill) {
  return {{"target", bill.target},
          {"provider", bill.provider},
          {"instance_id", bill.instance_id},
          {"dollars_per_hour", or_null(bill.dollars_per_hour)},
          {"rented_s", bill.seconds},
          {"dollars", or_null(bill.dollars())},
          {"released", bill.still_running.empty()}};
}

Run make_run(const std::string& command, const std::vector<TestResult>& results, Json document) {
  const fs::path first = results.at(0).file;
  const Json git = git_json(fs::absolute(first).parent_path());
  Json environment = host_json();
  environment["git"] = git;
  document["environment"] = environment;
  Run run{.alias = first.stem(), .command = command, .document = json_text(document)};
  std::set<std::string> devices;
  for (const TestResult& result : results) {
    if (result.device) devices.insert(result.device->name);
    if (result.device && result.device->gpu) run.tags["chip"] = "gpu";
    std::vector<std::string> parts = {result.id.empty() ? result.file : result.id, result.kernel, result.variant,
                                      result.target};
    std::erase(parts, "");
    index_result(result, join(parts, "/") + "/", run);
  }
  const ExitCode code = exit_code_of(results);
  run.tags["verdict"] = name_of(code == ExitCode::passed   ? Verdict::pass
                                : code == ExitCode::failed ? Verdict::fail
                                                           : Verdict::error);
  if (!devices.empty()) run.tags["device"] = join({devices.begin(), devices.end()}, ", ");
  if (!git.is_null()) run.tags["commit"] = git["commit"];
  return run;
}

}  // namespace

std::string Recording::finish(const std::string& command, const KernelReport& report, const Context& context,
                              Json& json) const {
  Json document = {{"results", report.results}};
  if (!report.rankings.empty()) add_rankings(document, report.rankings);
  for (const auto& [target, count] : report.round_trips)
    document["connections"].push_back({{"target", target}, {"round_trips", count}});
  for (const Bill& bill : report.bills) document["costs"].push_back(bill_json(bill));
  json["run_id"] = nullptr;
  json.update(document);
  if (disabled) return {};
  try {
    const std::string id =
        store::RunStore(data_folder()).record(make_run(command, report.results, std::move(document)));
    json["run_id"] = id;
    return context.style.paint(report::Colour::faint, "run " + id) + "\n";
  } catch (const Error& error) {
    context.warn(std::string("this run was not recorded: ") + error.what() + "\n  " + error.hint());
    return {};
  }
}

}  // namespace warpgauge::ops
