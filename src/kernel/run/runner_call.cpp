#include "kernel/run/runner_call.hpp"

#include "kernel/run/engine_run.hpp"
#include "kernel/run/gpu_findings.hpp"
#include "target/toolchains/hipcc.hpp"

namespace warpgauge::kernel {
namespace {

/// A GPU's allocator pads, and lets small overruns pass. The engine knows exact bounds, and needs no guard.
constexpr std::uint64_t gpu_guard_bytes = 256 << 10;

Observation fetch_launch(target::Machine& machine, const protocol::Case& shape, const protocol::Record& record) {
  Observation launch = with_inputs(shape, protocol::parse_inputs(record));
  launch.actual = launch.initial;
  for (const double changed : record.numbers("changed")) {
    const auto buffer = static_cast<std::size_t>(changed);
    auto content = machine.get(protocol::output_file(record.count("case"), record.count("index"), buffer));
    if (!content || content->size() != launch.initial.at(buffer).size()) {
      throw environment_error("an output of the runner is missing or cut off", "check the free space in TMPDIR");
    }
    launch.actual[buffer] = Content(std::move(*content));
  }
  return launch;
}

}  // namespace

Command stage_runner(target::Session& session, const std::vector<std::string_view>& images, protocol::Plan plan,
                     const Settings& settings, const RunnerOptions& options) {
  target::Machine& machine = *session.machine;
  const bool on_gpu = session.device.gpu.has_value();
  plan.guards = options.measures_extents ? protocol::Guards{extent_margin_bytes, false}
                                         : protocol::Guards{on_gpu ? gpu_guard_bytes : 0};
  plan.is_sampled = options.sample_budget != 0;
  for (std::size_t i = 0; i < images.size(); ++i) machine.put(protocol::module_file(i), images[i]);
  machine.put(protocol::report_file, "");
  machine.put(protocol::plan_file, write_plan(plan));
  Command command{.arguments = {machine.runtime() + "/warpgauge-runner", "run", machine.folder()},
                  .timeout = options.timeout,
                  .output = options.output};
  if (!on_gpu) {
    direct_to_engine(command, machine, options.measures_extents ? "bounds" : settings.engine_check_list(),
                     settings.seed.value_or(0));
  }
  if (options.measures_extents) command.environment[engine_variable::extents] = "1";
  if (options.estimates && !on_gpu) command.environment[engine_variable::estimate] = timing_plan(settings).mode;
  if (plan.is_sampled) command.environment[engine_variable::sample] = std::to_string(options.sample_budget);
  // Margins and sampled buffers take address space, but little physical memory.
  if (options.measures_extents || plan.is_sampled)
    command.environment[engine_variable::memory] = std::to_string(std::uint64_t{1} << 44);
  for (const auto& [name, value] : options.engine_variables) command.environment[name] = value;
  provide_support_kernels(command, session);
  return command;
}

RunnerOutcome call_runner(target::Session& session, const std::vector<std::string_view>& images,
                          const protocol::Plan& plan, const Settings& settings, const RunnerOptions& options) {
  target::Machine& machine = *session.machine;
  const ProcessResult process = machine.exec(stage_runner(session, images, plan, settings, options));

  EngineReport engine = collect_engine_report(machine);
  RunnerOutcome outcome{.launches = std::vector<std::vector<Observation>>(plan.cases.size()),
                        .findings = std::move(engine.findings),
                        .counted = std::move(engine.launches),
                        .extents = std::move(engine.extents),
                        .estimate = std::move(engine.estimate),
                        .sample = std::move(engine.sample),
                        .not_checked = std::move(engine.not_checked)};
  // The runner's buffers are not the user's to free.
  std::erase_if(outcome.findings, [](const Finding& finding) { return finding.kind == FindingKind::leak; });
  bool finished = false;
  for (const protocol::Record& record : protocol::parse_records(machine.get(protocol::report_file).value_or(""))) {
    finished = record.tag() == "done";
    if (finished) break;
    outcome.last_case = record.count("case");
    const protocol::Case& shape = plan.cases.at(outcome.last_case);
    if (record.tag() == "launch") outcome.launches[outcome.last_case].push_back(fetch_launch(machine, shape, record));
    if (record.tag() == "timing") outcome.timings.emplace(outcome.last_case, record);
    if (record.tag() == "resources") outcome.resources.emplace(outcome.last_case, record);
    if (record.tag() == "guard") outcome.findings.push_back(guard_finding(record, shape));
    // If the engine reported an error, its finding is more specific than the driver's error code.
    if (record.tag() != "error" || has_error(outcome.findings)) continue;
    Finding& error = outcome.findings.emplace_back(driver_finding(record));
    if (error.kind == FindingKind::assertion) describe_assertion(error, process.err);
  }
  if (finished || has_error(outcome.findings)) return outcome;
  const bool blames_kernel =
      process.ending == ProcessResult::Ending::timed_out || process.ending == ProcessResult::Ending::flooded;
  Finding& ending = outcome.findings.emplace_back(
      blames_kernel ? ending_finding(process, "the kernel", FindingKind::program_failed, options.timeout)
                    : ending_finding(process, "the runner", FindingKind::target_failed, options.timeout));
  // The engine stops a kernel that hangs by itself, so it was the work around the launches that took the time.
  if (ending.kind == FindingKind::timeout && !session.device.gpu) {
    ending.kind = FindingKind::out_of_time;
    ending.hint = "use smaller sizes, or raise --timeout";
  }
  return outcome;
}

}  // namespace warpgauge::kernel
