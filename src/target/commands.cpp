#include "target/commands.hpp"

#include <algorithm>

#include "base/locations.hpp"
#include "target/toolchains/toolchain.hpp"

namespace warpgauge::target {
namespace {

constexpr const char* report_name = "engine-report";

// The candidates are the script's arguments, so the shell never reads them as code. `command` hides a program that has
// the name of a built-in.
constexpr const char* locate_script = R"sh(for c; do
  p=$(command -v -- "$c"); [ -f "$p" ] || p=$(which -- "$c")
  [ -f "$p" ] && [ -x "$p" ] && printf %s "$p" && exit
done)sh";

void name_modelled_gpu(Command& command, const Machine& machine) {
  if (const GpuModel* gpu = machine.modelled_gpu()) command.environment[engine_variable::gpu] = gpu->name;
}

/// The engine searches only the usual folders, and warpgauge's nvcc may come from a wheel or from WARPGAUGE_NVCC.
void name_ptxas(Command& command, const Machine& machine) {
  if (machine.variable(engine_variable::ptxas)) return;
  const RemoteFacts* survey = machine.survey();
  const fs::path nvcc = survey != nullptr ? fs::path(survey->nvcc) : find_nvcc().value_or("");
  std::error_code unreadable;
  const fs::path ptxas = (survey != nullptr ? nvcc : fs::canonical(nvcc, unreadable)).parent_path() / "ptxas";
  if (ptxas.is_absolute() && (survey != nullptr || fs::exists(ptxas, unreadable)))
    command.environment.try_emplace(engine_variable::ptxas, ptxas);
}

}  // namespace

std::optional<std::string> locate_program(Machine& machine, const std::vector<std::string>& candidates,
                                          const Command& setting) {
  Command command{{"/bin/sh", "-c", locate_script, "sh"}, setting.environment, setting.folder, Seconds(30)};
  command.lock = "";
  command.arguments.insert(command.arguments.end(), candidates.begin(), candidates.end());
  const ProcessResult found = machine.exec(command);
  return found.succeeded() && !found.out.empty() ? std::optional(found.out) : std::nullopt;
}

void add_library_folder(Command& command, const Machine& machine, const std::string& folder, bool first) {
  auto& path = command.environment.try_emplace("LD_LIBRARY_PATH", machine.variable("LD_LIBRARY_PATH")).first->second;
  path = !path ? folder : first ? folder + ":" + *path : *path + ":" + folder;
}

void direct_to_engine(Command& command, const Machine& machine, const std::string& checks, std::int64_t seed) {
  add_library_folder(command, machine, machine.runtime() + "/engine", true);
  // The engine stops a little early, so that it can still say at which line the kernel was.
  const double deadline_s = command.timeout.count() - std::min(0.2 * command.timeout.count(), 1.0);
  command.environment[engine_variable::report] = machine.folder() + "/" + report_name;
  command.environment[engine_variable::checks] = checks;
  command.environment[engine_variable::seed] = std::to_string(seed);
  command.environment[engine_variable::timeout] = std::to_string(deadline_s);
  command.environment["CUDA_VISIBLE_DEVICES"] = std::nullopt;
  name_modelled_gpu(command, machine);
  name_ptxas(command, machine);
}

void adapt_project_to_engine(Command& command, const Machine& machine) {
  auto& auditors = command.environment.try_emplace("LD_AUDIT", machine.variable("LD_AUDIT")).first->second;
  auditors = machine.runtime() + "/engine/libwarpgauge_audit.so" + (auditors ? ":" + *auditors : "");
  // ccache does not see what is added to nvcc's arguments, so it must keep these objects apart from the usual ones.
  const GpuModel* gpu = machine.modelled_gpu();
  command.environment["CCACHE_NAMESPACE"] =
      "warpgauge-sm" + std::to_string((gpu != nullptr ? *gpu : default_gpu_model).architecture);
  name_modelled_gpu(command, machine);
}

void provide_python_caches(Command& command, const Machine& machine) {
  const RemoteFacts* survey = machine.survey();
  const std::string folder = survey != nullptr ? machine.runtime() + "/cache" : cache_folder().string();
  command.environment["WARPGAUGE_PYTHON_CACHE"] =
      machine.variable("WARPGAUGE_PYTHON_CACHE").value_or(folder + "/python");
  const fs::path nvcc = survey != nullptr ? fs::path(survey->nvcc) : find_nvcc().value_or("");
  if (!nvcc.empty()) command.environment["WARPGAUGE_NVCC"] = nvcc;
}

void adapt_python_programs(Command& command, const Machine& machine) {
  auto& path = command.environment.try_emplace("PYTHONPATH", machine.variable("PYTHONPATH")).first->second;
  path = machine.runtime() + "/pytorch/site" + (path && !path->empty() ? ":" + *path : "");
  provide_python_caches(command, machine);
}

EngineReport collect_engine_report(Machine& machine) {
  EngineReport report = parse_engine_report(machine.unmirrored(machine.get(report_name).value_or("")));
  // A program that only copies has nothing to compare by.
  if (report.estimate && report.estimate->kernels.empty()) report.estimate.reset();
  if (!report.tests.empty()) report.ctest_log = machine.get(std::string(report_name) + ctest_log_suffix).value_or("");
  return report;
}

}  // namespace warpgauge::target
