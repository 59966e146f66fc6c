#include "kernel/run/program_execution.hpp"

#include <algorithm>

#include "kernel/counters/collect.hpp"
#include "kernel/run/advice.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/run/gpu_findings.hpp"
#include "kernel/run/program_diagnosis.hpp"
#include "kernel/run/program_mutation.hpp"
#include "kernel/run/program_verdict.hpp"
#include "kernel/run/sampled_result.hpp"
#include "kernel/run/unchecked_parts.hpp"
#include "target/toolchains/hipcc.hpp"

namespace warpgauge::kernel {
namespace {

using protocol::Record;

protocol::TimingPlan section_plan(const Settings& settings, bool on_gpu, TestResult& result) {
  // The engine times nothing, so it repeats a body only if it is told to.
  if (!on_gpu) {
    return {"none", static_cast<std::uint64_t>(settings.runs.value_or(1)),
            static_cast<std::uint64_t>(settings.warmup.value_or(1))};
  }
  protocol::TimingPlan plan = timing_plan(settings);
  if (plan.mode == "cold" || plan.mode == "warm") return plan;
  result.findings.push_back(
      {.kind = FindingKind::mode_changed,
       .message = "a program's section cannot be timed in " + plan.mode + " mode, so it is timed warm",
       .hint = "put the kernel in a file with no main()"});
  plan.mode = "warm";
  return plan;
}

void note_what_is_unchecked(const EngineReport& engine, const Settings& settings, const ProgramTraits& traits,
                            TestResult& result) {
  const auto add = [&](const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      if (!entry.empty() && std::ranges::count(result.not_checked, entry) == 0) result.not_checked.push_back(entry);
    }
  };

  if (!result.device->gpu) {
    std::vector<std::string> launched = traits.launched_earlier;
    for (const LaunchRecord& launch : engine.launches) launched.push_back(launch.kernel);
    add(kernels_left_out(engine, traits.defined_kernels, launched));
    for (const BuildToolRun& step : engine.build_steps) add({step.left_out});
    add(engine.not_checked);
  } else if (!traits.reports_launches) {
    add({"whether any kernel was launched: on a GPU, warpgauge does not see this program's launches"});
  }
  add(checks_left_out(settings, *result.device));
}

void look_for_cause(const Command& command, target::Session& session, const Settings& settings,
                    const ProgramTraits& traits, const ProcessResult& process, TestResult& result) {
  if (const std::optional<std::string> program = traits.debug_build ? traits.debug_build() : std::nullopt) {
    Command debug = command;
    debug.arguments.front() = *program;
    check_debug_program(debug, session, settings, result);
  }
  explain_non_finite_output(command, session, settings, process, result);
}

std::vector<Record> with_tag(const std::vector<Record>& records, const std::string& tag) {
  std::vector<Record> found;
  std::copy_if(records.begin(), records.end(), std::back_inserter(found),
               [&](auto& record) { return record.tag() == tag; });
  return found;
}

}  // namespace

std::vector<TestResult> run_program(Command command, target::Session& session, const Settings& settings,
                                    TestResult result, const ProgramTraits& traits) {
  target::Machine& machine = *session.machine;
  const bool on_gpu = session.device.gpu.has_value();
  command.timeout = std::min(settings.timeout(), traits.time_limit.value_or(settings.timeout()));
  command.environment[protocol::report_variable] = machine.folder() + "/" + protocol::report_file;
  command.environment[protocol::timing_variable] = timing_plan_record(section_plan(settings, on_gpu, result)).line();
  add_library_folder(command, machine, machine.runtime(), true);
  if (!on_gpu && traits.is_project_command) adapt_project_to_engine(command, machine);
  if (traits.is_project_command) adapt_python_programs(command, machine);
  if (!on_gpu) direct_to_engine(command, machine, settings.engine_check_list(), settings.seed.value_or(0));
  if (!on_gpu) command.environment[engine_variable::estimate] = "program";
  if (!traits.is_project_command) provide_support_kernels(command, session);
  machine.put(protocol::report_file, "");
  const ProcessResult process = machine.exec(command);

  const std::vector<Record> records = protocol::parse_records(machine.get(protocol::report_file).value_or(""));
  const EngineReport engine = collect_engine_report(machine);
  result.launches = engine.launches;
  for (Finding& finding : findings_with_origins(engine, command.arguments))
    result.findings.push_back(std::move(finding));
  for (const Record& error : with_tag(records, "error")) {
    if (!has_error(result.findings)) result.findings.push_back(driver_finding(error));
  }
  const bool sees_launches = on_gpu ? traits.reports_launches : traits.needs_gpu_work;
  const bool did_gpu_work = !engine.launches.empty() || engine.has_library_work ||
                            !with_tag(records, "launched").empty() || traits.follows_gpu_work;
  judge_ending({process, engine, command.timeout, !on_gpu, sees_launches && !did_gpu_work, traits.may_only_build,
                traits.is_project_command && !traits.may_only_build},
               result);
  if (!on_gpu && traits.may_run_again && did_gpu_work && !has_error(engine.findings))
    look_for_cause(command, session, settings, traits, process, result);
  note_what_is_unchecked(engine, settings, traits, result);
  const bool failed = has_error(result.findings);
  if (!failed && engine.estimate) set_estimate(*engine.estimate, {}, result);
  if (!failed) add_advice(result);
  add_build_findings(result);

  const std::vector<Record> timings = failed ? std::vector<Record>() : with_tag(records, "timing");
  result.no_timing_reason = !on_gpu  ? engine_gives_no_time
                            : failed ? "the program failed"
                            : with_tag(records, "section").empty()
                                ? "the program has no WARPGAUGE_BENCHMARK or GPUCI_BENCHMARK section"
                                : "the program left its benchmark section early";
  std::vector<TestResult> results(std::max<std::size_t>(timings.size(), 1), result);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (i < timings.size()) read_timing(timings[i], results[i]);
    if (timings.size() > 1)
      results[i].kernel = "section " + std::to_string(i + 1) + " (line " + timings[i].text("line") + ")";
    tidy_places(results[i], {result.file});
  }
  return results;
}

ProgramExecution::ProgramExecution(Command command, target::Session& session, Settings settings, TestResult blank,
                                   ProgramTraits traits)
    : Candidate(blank),
      command_(std::move(command)),
      session_(session),
      settings_(std::move(settings)),
      traits_(std::move(traits)),
      blank_(std::move(blank)) {}

void ProgramExecution::check() {
  later_sections_ = run_program(command_, session_, settings_, blank_, traits_);
  result_ = std::move(later_sections_.front());
  later_sections_.erase(later_sections_.begin());
  timing_is_unused_ = true;
}

bool ProgramExecution::mutate() {
  if (session_.device.gpu || !traits_.may_run_again || result_.launches.empty()) return false;
  const auto run = [&](const std::map<std::string, std::string>& environment, std::optional<Seconds> time_limit) {
    Command command = command_;
    command.output = Output::capture;
    for (const auto& [name, value] : environment) command.environment[name] = value;
    return run_program(command, session_, settings_, blank_, {.time_limit = time_limit}).front();
  };
  mutate_program(run, *session_.machine, result_);
  return true;
}

void ProgramExecution::time() {
  if (!timing_is_unused_ && result_.timing) check();
  timing_is_unused_ = false;
}

void ProgramExecution::profile() {
  Command command = command_;
  command.timeout = settings_.timeout();
  // A profiler replays each launch many times, so each section runs only once.
  command.environment[protocol::timing_variable] = protocol::timing_plan_record({"none", 1, 0}).line();
  command.environment[protocol::report_variable] = session_.machine->folder() + "/" + protocol::report_file;
  add_library_folder(command, *session_.machine, session_.machine->runtime(), true);
  collect_hardware_counters(command, session_, result_);
}

std::vector<TestResult> ProgramExecution::results() const {
  std::vector<TestResult> all = {result_};
  all.insert(all.end(), later_sections_.begin(), later_sections_.end());
  return all;
}

}  // namespace warpgauge::kernel
