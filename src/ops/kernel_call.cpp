#include "ops/kernel_call.hpp"

#include <nlohmann/json.hpp>

#include "model/performance_json.hpp"
#include "ops/kernel_config.hpp"
#include "report/ranking_text.hpp"
#include "report/test_text.hpp"

namespace warpgauge::ops {
namespace {

KernelReport failure_of_target(const kernel::TestRequest& request, const target::Target& target, const Error& error) {
  KernelReport report;
  for (const kernel::FileRequest& file : request.files) {
    if (file.origin < report.results.size()) continue;
    const Finding finding{.kind = "target-failed", .message = error.what(), .place = {file.path}, .hint = error.hint()};
    report.results.push_back({.file = file.path,
                              .id = file.id,
                              .target = target.name,
                              .findings = {finding},
                              .no_timing_reason = "the target failed"});
  }
  return report;
}

}  // namespace

KernelCall::KernelCall(std::string command) : command_(std::move(command)), outputs_(is_test() ? "" : "results") {}

Parameters KernelCall::parameters() {
  Parameters all = {
      {.name = "paths",
       .destination = &paths_,
       .value_name = "FILE",
       .help = "CUDA, HIP, PyTorch or Triton source files",
       .positional = true,
       .optional = true},
      {.name = "target",
       .destination = &targets_,
       .value_name = "NAME",
       .help = "cpu, local, or a target of the config (default: the config's; else local if a GPU answers)",
       .letter = is_test() ? 't' : '\0'},
      {.name = "config",
       .destination = &config_file_,
       .value_name = "FILE",
       .help = "Default: warpgauge.yml or gpuci.yml in the working folder",
       .letter = 'c'},
      {.name = "kernel-config",
       .destination = &kernel_config_,
       .value_name = "FILE",
       .help = "A list of kernels, each with its settings or its own commands; `discover` writes one",
       .letter = 'k'},
  };
  const Parameters projects = {
      {.name = "testcase",
       .destination = &testcase_,
       .value_name = "COMMAND",
       .help = "Test with this command, whose exit status counts; {file} in it is the source file",
       .letter = 't'},
      {"compile-cmd", &compile_command_, "COMMAND", "Build with this command before --testcase"},
      {"no-perf", &no_perf_, "", "Do not read the GPU's hardware counters"}};
  const Parameters last = {
      {"mutate", &mutate_, "", "Plant faults in each kernel, and list those that its test lets through"},
      recording.parameter()};
  for (const Parameters& more :
       {is_test() ? Parameters() : projects, flags_.parameters(), sweep_.parameters(), outputs_.parameters(), last}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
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
  std::vector<kernel::FileRequest> files =
      kernel_config_ ? load_kernel_config(kernel_config_->text, context.warn) : std::vector<kernel::FileRequest>();
  for (const Given& path : paths_) {
    kernel::FileRequest& file = files.emplace_back(kernel::FileRequest{path.text});
    if (!testcase_) continue;
    if (!fs::exists(path.text)) throw input_error("does not exist", "check the path", {path.text});
    file.commands = {.test = {split_command(*testcase_)}};
    if (compile_command_) file.commands->compile = {split_command(*compile_command_)};
  }
  return files;
}

kernel::TestRequest KernelCall::make_request(const Context& context) {
  config_ = load_config(config_file_);
  std::vector<kernel::FileRequest> files = named_files(context);
  for (kernel::FileRequest& file : files) file.defaults = config_.settings_for(file.path).overridden_by(file.defaults);
  outputs_.check();
  return {sweep_.expand(files, flags_), !is_test() && !no_perf_, mutate_, context.progress};
}

KernelReport KernelCall::run_on_targets(const kernel::TestRequest& request, const Job& job) const {
  std::vector<target::Target> targets = targets_.empty() ? config_.targets : std::vector<target::Target>();
  for (const Given& name : targets_) targets.push_back(config_.find_target(name.text));
  if (targets.empty()) {
    auto [target, session] = target::open_default();
    return job(request, target.name, session);
  }
  KernelReport all;
  for (const target::Target& target : targets) {
    KernelReport report;
    try {
      target::Session session = target::open(target);
      report = job(request, target.name, session);
    } catch (const Error& error) {
      if (targets.size() == 1 || error.code() != ExitCode::no_verdict) throw;
      report = failure_of_target(request, target, error);
    }
    all.results.insert(all.results.end(), report.results.begin(), report.results.end());
    all.rankings.insert(all.rankings.end(), report.rankings.begin(), report.rankings.end());
  }
  return all;
}

Outcome KernelCall::finish(const KernelReport& report, const Context& context, Json& json,
                           const std::string& text) const {
  const std::string run = recording.finish(command_, report, context, json);
  for (std::size_t i = 0; i < report.results.size() && !is_test(); ++i)
    add_performance_fields(json["results"][i], report.results[i]);
  return {exit_code_of(report.results), outputs_.write(command_, report, context, text + run, json)};
}

std::string report_text(const report::Style& style, const KernelReport& report) {
  std::string text;
  std::size_t ranked = 0;
  for (const TestResult& result : report.results) text += report::result_text(style, result) + "\n";
  for (const Ranking& ranking : report.rankings) ranked += ranking.standings.size();
  text += report::rankings_text(style, report.rankings);
  return ranked == report.results.size() ? text : text + report::table(style, report::summary_rows(report.results), 4);
}

}  // namespace warpgauge::ops
