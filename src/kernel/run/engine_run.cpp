#include "kernel/run/engine_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernel/run/amd_fault.hpp"

namespace warpgauge::kernel {
namespace {

constexpr const char* report_name = "engine-report";

}  // namespace

void add_library_folder(Command& command, const target::Machine& machine, const std::string& folder, bool first) {
  auto& path = command.environment.try_emplace("LD_LIBRARY_PATH", machine.variable("LD_LIBRARY_PATH")).first->second;
  path = !path ? folder : first ? folder + ":" + *path : *path + ":" + folder;
}

void direct_to_engine(Command& command, const target::Machine& machine, const Settings& settings) {
  add_library_folder(command, machine, machine.runtime() + "/engine", true);
  // The engine stops a little early, so that it can still say at which line the kernel was.
  const double deadline_s = command.timeout.count() - std::min(0.2 * command.timeout.count(), 1.0);
  command.environment[engine_variable::report] = machine.folder() + "/" + report_name;
  command.environment[engine_variable::checks] = settings.engine_check_list();
  command.environment[engine_variable::seed] = std::to_string(settings.seed.value_or(0));
  command.environment[engine_variable::timeout] = std::to_string(deadline_s);
  command.environment["CUDA_VISIBLE_DEVICES"] = std::nullopt;
}

EngineReport collect_engine_report(target::Machine& machine) {
  return parse_engine_report(machine.unmirrored(machine.get(report_name).value_or("")));
}

Finding ending_finding(const ProcessResult& process, const std::string& subject, const std::string& kind,
                       Seconds timeout) {
  if (const auto fault = amd_fault(process)) return *fault;
  if (process.ending != ProcessResult::Ending::timed_out)
    return {.kind = kind, .message = subject + " " + process.describe_ending()};
  return {.kind = "timeout",
          .message = fmt::format("{} was still running after {:.3g} s, and was ended", subject, timeout.count()),
          .hint = "look for a loop that never ends, or raise --timeout"};
}

bool has_error(const std::vector<Finding>& findings) {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& finding) { return finding.severity == Severity::error; });
}

void add_new(std::vector<Finding>& findings, const std::vector<Finding>& more) {
  for (const Finding& finding : more) {
    // One that is known may have been given its kernel's place since.
    const auto same = [&](const Finding& known) {
      return known.kind == finding.kind && known.buffer == finding.buffer &&
             (known.place == finding.place || (finding.place.file.empty() && finding.severity != Severity::error));
    };
    if (std::none_of(findings.begin(), findings.end(), same)) findings.push_back(finding);
  }
}

}  // namespace warpgauge::kernel
