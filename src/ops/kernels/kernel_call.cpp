#include "ops/kernels/kernel_call.hpp"

#include "base/parameter_values.hpp"
#include "kernel/precheck.hpp"
#include "kernel/run/program_candidate.hpp"
#include "ops/result_parts.hpp"
#include "ops/status_board.hpp"
#include "ops/targets/bills.hpp"
#include "ops/targets/checkup.hpp"
#include "replaced_tools/magpie_kernel_config.hpp"
#include "report/text/bill_text.hpp"
#include "report/text/estimate_text.hpp"
#include "report/text/ranking_text.hpp"
#include "report/text/test_text.hpp"

namespace warpgauge::ops {
namespace {

/// Each result, and then the rankings or else a table of all results.
std::string report_text(const report::Style& style, const KernelReport& report) {
  std::string text;
  std::size_t ranked = 0;
  for (const TestResult& result : report.results) text += report::result_text(style, result) + "\n";
  for (const Ranking& ranking : report.rankings) ranked += ranking.standings.size();
  text += report::rankings_text(style, report.rankings);
  if (ranked != report.results.size()) text += report::table(style, report::summary_rows(report.results), 4);
  return text + report::gpu_comparison(style, report);
}

}  // namespace

KernelCall::KernelCall(std::string command) : command_(std::move(command)), outputs_(is_test() ? "" : "results") {}

Parameters KernelCall::parameters() {
  const Parameters all = {
      {.name = "paths",
       .destination = &paths_,
       .value_name = "FILE",
       .help = "CUDA, HIP, PyTorch or Triton source files",
       .positional = true,
       .optional = true,
       .holds = Parameter::Holds::sources},
      {.name = "program-args",
       .destination = &program_arguments_,
       .value_name = "ARGS",
       .help = "Arguments for a program's main()",
       .positional = true,
       .optional = true,
       .holds = Parameter::Holds::words,
       .follows_divider = true},
      {.name = "target",
       .destination = &targets_,
       .value_name = "NAME",
       .help = "Where to run: cpu, local, or a target in the config (default: the config's targets, or else local if "
               "there is a GPU)",
       .letter = is_test() ? 't' : '\0'},
      config::config_parameter(config_file_),
      {.name = "kernel-config",
       .destination = &kernel_config_,
       .value_name = "FILE",
       .help = "A YAML list of kernels, each with its settings or its own commands. `discover` writes one",
       .letter = 'k'},
  };
  const Parameters projects = {
      {.name = "testcase",
       .destination = &testcase_,
       .value_name = "COMMAND",
       .help = "Test with this command, which must exit with status 0. {file} in it stands for the source file",
       .letter = 't'},
      {"compile-cmd", &compile_command_, "COMMAND", "Build with this command before --testcase"},
      {"no-perf", &no_perf_, "", "Do not read the GPU's hardware counters"}};
  const Parameters renting = {
      {"budget", &budget_dollars_, "DOLLARS",
       "The most that all rented machines may cost. Work is stopped to keep to it"},
      {"dry-run", &is_dry_run_, "", "Show what would be rented and at what price, and run nothing"},
      {"no-precheck", &no_precheck_, "", "Rent a machine even for kernels that fail on the CPU engine"}};
  const Parameters mutation = {
      {"mutate", &mutate_, "", "Plant faults in each kernel, and list those that its test does not catch"}};
  return concatenated({all, is_test() ? Parameters() : under_heading("A project's own commands", projects),
                       flags_.parameters(), under_heading("Checking", mutation),
                       under_heading("Sweeps", sweep_.parameters()), under_heading("Renting", renting),
                       under_heading("Output", concatenated({outputs_.parameters(), {recording_.parameter()}}))});
}

std::vector<kernel::FileRequest> KernelCall::named_files(const Context& context) const {
  if (!names_kernels()) {
    throw input_error(
        command_ + " needs a FILE, or a kernel config",
        "for example: warpgauge " + command_ + " add.cu" + (command_ == "compare" ? " add_tiled.cu" : ""));
  }
  if (compile_command_ && !testcase_) {
    throw input_error("--compile-cmd needs --testcase, to run what it builds",
                      "or drop it, and give nvcc's flags with --nvcc-flag");
  }
  if (testcase_ && paths_.empty())
    throw input_error("--testcase needs a FILE", "in a kernel config, write testcase_command");
  if (testcase_ && paths_.size() > 1 &&
      (testcase_->text + (compile_command_ ? compile_command_->text : "")).find("{file}") == std::string::npos) {
    throw input_error("the same commands would run for every file",
                      "write {file} in them, or give each its own in a kernel config");
  }
  std::vector<kernel::FileRequest> files = kernel_config_
                                               ? replaced_tools::load_kernel_config(kernel_config_->text, context.warn)
                                               : std::vector<kernel::FileRequest>();
  for (const Given& path : paths_) {
    kernel::FileRequest& file = files.emplace_back(kernel::FileRequest{path.text});
    if (!testcase_) continue;
    if (!fs::exists(path.text)) throw input_error("does not exist", "check the path", {path.text});
    file.commands = {.test = {replaced_tools::split_command(*testcase_)}};
    if (compile_command_) file.commands->compile = {replaced_tools::split_command(*compile_command_)};
  }
  return files;
}

kernel::TestRequest KernelCall::make_request(const Context& context) {
  config_ = config::load_config(config_file_);
  std::vector<kernel::FileRequest> files = named_files(context);
  for (kernel::FileRequest& file : files) file.defaults = config_.settings_for(file.path).overridden_by(file.defaults);
  for (kernel::FileRequest& file : files) {
    for (const Given& argument : program_arguments_) file.program_arguments.push_back(argument.text);
  }
  if (context.is_for_agent) outputs_.drop_default_folder();
  outputs_.check();
  kernel::TestRequest request{
      sweep_.expand(files, flags_), !is_test() && !no_perf_, mutate_, sweep_.times_all, false, context.progress};
  if (!program_arguments_.empty()) kernel::require_a_program(request);
  return request;
}

KernelReport KernelCall::run(const kernel::TestRequest& request, const kernel::Job& job, const Context& context) const {
  const std::vector<target::Target> targets = config_.choose_targets(targets_);
  if (targets.empty()) {
    auto [target, session] = target::open_default();
    return job.run(request, target.name, session);
  }
  target::Ledger ledger(budget_dollars_);
  StatusBoard board(context, targets);
  try {
    return kernel::run_on_targets(targets, request, job, !no_precheck_, ledger, board.watcher());
  } catch (...) {
    // There will be no report that could mention them.
    warn_of_leaks(ledger.bills(), context);
    throw;
  }
}

std::optional<Outcome> KernelCall::dry_run(const kernel::TestRequest& request, const Context& context,
                                           Json& json) const {
  if (!is_dry_run_) return std::nullopt;
  kernel::validate_request(request);
  std::vector<target::Target> targets = config_.choose_targets(targets_);
  if (targets.empty()) targets.push_back(target::open_default().first);
  return check_targets(targets, false, context, json);
}

Outcome KernelCall::finish(KernelReport report, const report::Style& style, const Context& context, Json& json) const {
  const std::string text = report_text(style, report);
  return finish_kernel_command(command_, std::move(report), text, recording_, outputs_, context, json);
}

void KernelCall::declare_result(Fields& fields) {
  result_of<RunId, KernelReport, TopAdvice, OutputFolder, CheckedTargets>(fields);
}

Outcome finish_kernel_command(const std::string& command, KernelReport report, const std::string& text,
                              const Recording& recording, const Outputs& outputs, const Context& context, Json& json) {
  const Recorded recorded = recording.finish(command, report, context, json);
  if (command != "test") {
    // These fields only repeat others, so the stored run does without them.
    for (TestResult& result : report.results) result.has_magpie_fields = true;
    add_fields(json, report);
  }
  ExitCode code = exit_code_of(report.results);
  if (warn_of_leaks(report.bills, context) && code == ExitCode::passed) code = ExitCode::no_verdict;
  const std::string shown = text + report::bills_text(context.style, report.bills) + recorded.text;
  return {code, outputs.write(command, report, context, shown, json)};
}

}  // namespace warpgauge::ops
