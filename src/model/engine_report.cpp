#include "model/engine_report.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "model/json/fields.hpp"

namespace warpgauge {
namespace {

bool write_whole_text(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(written);
  }
  return true;
}

std::vector<Finding>::iterator find_same(EngineReport& report, const Finding& finding, Severity severity) {
  return std::ranges::find_if(report.findings, [&](const Finding& known) {
    return known.kind == finding.kind && known.severity == severity && known.kernel == finding.kernel &&
           known.buffer == finding.buffer && known.place == finding.place &&
           (finding.place.line != 0 || finding.message.starts_with(known.message));
  });
}

/// The engine reports an uninitialized read again, as a warning, once it knows that the value was never used.
void withdraw_error(EngineReport& report, const Finding& warning) {
  const auto error = find_same(report, warning, Severity::error);
  if (error == report.findings.end()) return;
  error->count -= std::min(error->count, warning.count);
  if (error->count != 0) return;
  report.origins.erase(report.origins.begin() + (error - report.findings.begin()));
  report.findings.erase(error);
}

void add_finding(EngineReport& report, const Json& record) {
  auto finding = read_json<Finding>(record["finding"]);
  if (finding.severity == Severity::warning && finding.hint == unused_value_hint) withdraw_error(report, finding);
  const auto same = find_same(report, finding, finding.severity);
  const std::size_t index = same - report.findings.begin();
  if (same == report.findings.end()) {
    report.findings.push_back(std::move(finding));
    report.origins.emplace_back();
  } else {
    same->count += finding.count;
  }
  if (!record.contains("command")) return;
  ProgramRun origin;
  record["command"].get_to(origin.command);
  record.at("test_command").get_to(origin.test_command);
  origin.test = record.value("test_name", "");
  if (std::ranges::count(report.origins[index], origin) == 0) report.origins[index].push_back(std::move(origin));
}

void add_launch(EngineReport& report, const Json& json) {
  const auto same = std::find_if(report.launches.begin(), report.launches.end(),
                                 [&](const LaunchRecord& known) { return json.at("kernel") == known.kernel; });
  if (same != report.launches.end()) {
    same->calls += json.at("calls").get<std::uint64_t>();
    return;
  }
  report.launches.push_back(read_json<LaunchRecord>(json));
}

void add_extents(EngineReport& report, const Json& json) {
  std::vector<Extent>& extents = report.extents.emplace_back();
  for (const Json& each : json) extents.push_back({each.at(0), each.at(1), each.at(2), each.at(3), each.at(4)});
}

Estimate& estimate_of(EngineReport& report) { return report.estimate ? *report.estimate : report.estimate.emplace(); }

void add_estimate(EngineReport& report, const Json& json) {
  std::vector<KernelEstimate>& kernels = estimate_of(report).kernels;
  auto more = read_json<KernelEstimate>(json);
  const auto same = std::ranges::find(kernels, more.kernel, &KernelEstimate::kernel);
  same == kernels.end() ? kernels.push_back(std::move(more)) : same->add(more);
}

void add_copies(EngineReport& report, const Json& json) {
  const auto more = read_json<CopyEstimate>(json);
  CopyEstimate& copies = estimate_of(report).copies;
  copies = {copies.count + more.count, copies.time_ns + more.time_ns};
}

void add_not_estimated(EngineReport& report, const std::string& function) {
  std::vector<std::string>& left_out = estimate_of(report).left_out;
  const auto place = std::ranges::lower_bound(left_out, function);
  if (place == left_out.end() || *place != function) left_out.insert(place, function);
}

void add_sample(EngineReport& report, const Json& json) {
  SampleRecord& sample = report.sample ? *report.sample : report.sample.emplace();
  const auto size = read_json<SampledLaunch>(json);
  sample.size = {sample.size.blocks_run + size.blocks_run, sample.size.blocks + size.blocks};
  sample.warp_instructions += json.at("warp_instructions").get<double>();
  if (sample.why_abandoned.empty()) json.at("why_abandoned").get_to(sample.why_abandoned);
}

void add_build_step(EngineReport& report, const Json& json) {
  BuildToolRun& step = report.build_steps.emplace_back();
  json.at("folder").get_to(step.folder);
  json.at("errors").get_to(step.errors);
  json.at("left_out").get_to(step.left_out);
  step.programs_started_before = report.programs_started;
}

void add_test(EngineReport& report, const Json& json) {
  ProjectTest& test = report.tests.emplace_back();
  json.at("name").get_to(test.name);
  json.at("command").get_to(test.command);
}

}  // namespace

std::string report_line(const Finding& finding, const ProgramRun& origin) {
  return json_text({{"finding", write_json(finding)},
                    {"command", origin.command},
                    {"test_command", origin.test_command},
                    {"test_name", origin.test}}) +
         "\n";
}

std::string report_line(const LaunchRecord& launch) {
  Json record = write_json(launch);
  record["kernel"] = launch.kernel;  // Results show the demangled name, but the reader needs the symbol.
  return json_text({{"launch", record}}) + "\n";
}

std::string report_line(const std::vector<Extent>& extents) {
  Json list = Json::array();
  for (const Extent& each : extents) list.push_back({each.space, each.name, each.size, each.begin, each.end});
  return json_text({{"extents", list}}) + "\n";
}

std::string report_line(const KernelEstimate& estimate) {
  Json record = write_json(estimate);
  record["kernel"] = estimate.kernel;
  return json_text({{"estimate", record}}) + "\n";
}

std::string report_line(const CopyEstimate& copies) { return json_text({{"copies", write_json(copies)}}) + "\n"; }

std::string report_line(const SampleRecord& sample) {
  Json record = write_json(sample.size);
  record["warp_instructions"] = sample.warp_instructions;
  record["why_abandoned"] = sample.why_abandoned;
  return json_text({{"sample", record}}) + "\n";
}

std::string report_line(const BuildToolRun& step) {
  const Json record = {{"folder", step.folder}, {"errors", step.errors}, {"left_out", step.left_out}};
  return json_text({{"build_step", record}}) + "\n";
}

std::string report_line(const ProjectTest& test) {
  const Json record = {{"name", test.name}, {"command", test.command}};
  return json_text({{"test", record}}) + "\n";
}

std::string not_checked_report_line(const std::string& entry) { return json_text({{"not_checked", entry}}) + "\n"; }

std::string not_estimated_report_line(const std::string& function) {
  return json_text({{"not_estimated", function}}) + "\n";
}

std::string kernels_report_line(const std::vector<std::string>& kernels) {
  return json_text({{"kernels", kernels}}) + "\n";
}

void append_to_report(const char* path, std::string_view lines) {
  if (*path == '\0') return static_cast<void>(write_whole_text(STDERR_FILENO, lines));
  // It is opened each time, since the program may close descriptors that it does not know.
  const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || !write_whole_text(file, lines)) {
    std::fprintf(stderr, "warpgauge: cannot write the report %s: %s\n", path, std::strerror(errno));
    _exit(static_cast<int>(ExitCode::no_verdict));
  }
  close(file);
}

EngineReport parse_engine_report(std::string_view text) {
  EngineReport report;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    try {
      const Json record = Json::parse(text.substr(0, end));
      if (record.contains("finding")) add_finding(report, record);
      if (record.contains("launch")) add_launch(report, record["launch"]);
      if (record.contains("extents")) add_extents(report, record["extents"]);
      if (record.contains("estimate")) add_estimate(report, record["estimate"]);
      if (record.contains("copies")) add_copies(report, record["copies"]);
      if (record.contains("not_estimated")) add_not_estimated(report, record["not_estimated"]);
      if (record.contains("sample")) add_sample(report, record["sample"]);
      if (record.contains("build_step")) add_build_step(report, record["build_step"]);
      if (record.contains("test")) add_test(report, record["test"]);
      if (record.contains("not_checked") &&
          std::ranges::count(report.not_checked, record["not_checked"].get<std::string>()) == 0)
        report.not_checked.push_back(record["not_checked"]);
      if (record.contains("program_started")) ++report.programs_started;
      if (record.contains("library_work")) report.has_library_work = true;
      for (const Json& kernel : record.value("kernels", Json::array())) report.kernels.push_back(kernel);
      // A call was dropped, so what follows may be no fault of the program's.
      if (text.starts_with(out_of_memory_report_line)) break;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      throw environment_error(std::string("the CPU engine's report is damaged: ") + error.what(),
                              "the tested program may have overwritten memory or files that are not its own");
    }
  }
  return report;
}

}  // namespace warpgauge
