#include "kernel/project/command_test.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/locations.hpp"
#include "base/text.hpp"
#include "kernel/build/diagnostics.hpp"
#include "kernel/build/toolchain.hpp"
#include "kernel/run/engine_run.hpp"

namespace warpgauge::kernel {
namespace {

/// A build may well take longer than a test.
constexpr Seconds least_build_timeout{1800};

void append_to_variable(Command& command, const char* name, const std::string& separator, const std::string& text) {
  auto& value = command.environment.try_emplace(name, environment_variable(name)).first->second;
  value = value ? *value + separator + text : text;
}

}  // namespace

CommandTest::CommandTest(ProjectCommands commands, Settings settings, std::shared_ptr<LastBuilt> built,
                         target::Session& session, TestResult blank)
    : Candidate(std::move(blank)),
      commands_(std::move(commands)),
      settings_(std::move(settings)),
      built_(std::move(built)),
      session_(session) {
  static_cast<void>(settings_.engine_check_list());
  result_.no_timing_reason = "it did not pass";
}

bool CommandTest::is_python() const {
  if (!settings_.type) return result_.file.ends_with(".py");
  return settings_.type->text == "pytorch" || settings_.type->text == "triton";
}

Command CommandTest::command_for(const std::vector<std::string>& step) const {
  Command command{step, commands_.environment, commands_.folder, settings_.timeout(), Output::show};
  for (std::string& word : command.arguments) {
    const std::string_view mark = "{file}";
    if (const std::size_t at = word.find(mark); at != std::string::npos) {
      word.replace(at, mark.size(), fs::absolute(result_.file).lexically_normal());
    }
  }
  if (std::string& program = command.arguments.at(0); contains(program, "/")) {
    program = fs::absolute(fs::path(commands_.folder) / program).lexically_normal();
  } else if (const auto path = commands_.environment.find("PATH"); path != commands_.environment.end()) {
    for (const std::string_view folder : split(*path->second, ':')) {
      const fs::path file = fs::absolute(fs::path(commands_.folder) / folder / program);
      if (fs::is_regular_file(file) && access(file.c_str(), X_OK) == 0) program = file;
    }
  }
  if (is_python() && !session_.device.gpu) {
    command.environment["CUDA_VISIBLE_DEVICES"] = "";
    command.environment.try_emplace("TRITON_INTERPRET", "1");
  }
  return command;
}

bool CommandTest::can_run(const std::vector<std::string>& step) {
  const std::string program = command_for(step).arguments.at(0);
  const fs::path path = fs::path(commands_.folder) / program;
  const bool is_path = contains(program, "/");
  if (is_path ? fs::is_regular_file(path) && access(path.c_str(), X_OK) == 0
              : find_on_path(program) || (program == "nvcc" && find_nvcc())) {
    return true;
  }
  result_.findings.push_back(
      {.kind = "target-failed",
       .message =
           program + " cannot be run in " + display_path(fs::absolute(commands_.folder + "/.").lexically_normal()),
       .place = commands_.place.file.empty() ? Place{result_.file} : commands_.place,
       .hint = !fs::exists(path)
                   ? (is_path ? "check the working folder, and that the compile command makes it" : "install it")
               : is_path ? "make it executable"
                         : "write it as ./" + program});
  return false;
}

bool CommandTest::run_compiler(const std::vector<std::string>& step) {
  if (!can_run(step)) return false;
  Command command = command_for(step);
  command.output = Output::capture;
  command.timeout = std::max(command.timeout, least_build_timeout);
  if (const auto nvcc = find_nvcc(); nvcc && !find_on_path("nvcc")) {
    append_to_variable(command, "PATH", ":", nvcc->parent_path());
    if (step[0] == "nvcc") command.arguments[0] = *nvcc;
  }
  // The engine can stand in only for a shared runtime.
  if (!session_.device.gpu) append_to_variable(command, "NVCC_APPEND_FLAGS", " ", "-cudart=shared -lineinfo");
  for (const Given& flag : settings_.nvcc_flags) append_to_variable(command, "NVCC_APPEND_FLAGS", " ", flag.text);
  const ProcessResult process = session_.machine->exec(command);
  if (process.succeeded()) return true;

  const std::string output = process.err + process.out + "\n" + step[0] + " " + process.describe_ending();
  for (Finding finding : read_compile_errors(output, result_.file)) {
    const fs::path there = fs::absolute(fs::path(commands_.folder) / finding.place.file).lexically_normal();
    if (fs::is_regular_file(there)) finding.place.file = display_path(there);
    result_.findings.push_back(std::move(finding));
  }
  result_.no_timing_reason = "it does not compile";
  return false;
}

bool CommandTest::build() {
  if (commands_.compile.empty() || built_->candidate == this) return true;
  built_->candidate = this;
  const auto start = std::chrono::steady_clock::now();
  for (const auto& step : commands_.compile) {
    if (!run_compiler(step)) return false;
  }
  if (result_.build) return true;
  const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - start;
  result_.build = {.compiler = fs::path(commands_.compile.back()[0]).filename(),
                   .source_hash = fs::is_regular_file(result_.file) ? content_hash(read_file(result_.file)) : "",
                   .compile_ns = static_cast<std::uint64_t>(took.count())};
  return true;
}

void CommandTest::check() {
  if (!build()) return;
  const TestResult blank = result_;
  std::vector<Finding> earlier;
  bool launched = false;
  for (const auto& step : commands_.test) {
    if (!can_run(step)) return;
    Command command = command_for(step);
    if (!is_python() && session_.device.gpu && find_nvcc()) {
      add_library_folder(command, find_toolchain().library_folder, false);
    }
    last_step_.emplace(command, session_, settings_, blank, ProgramTraits{false, !is_python()}).check();
    result_ = last_step_->result();
    launched = launched || !result_.launches.empty();
    add_new(earlier, result_.findings);
    if (!passes()) break;
  }
  if (launched) std::erase_if(earlier, [](const Finding& finding) { return finding.kind == "no-kernel"; });
  // What hipcc built looks for an AMD GPU, so neither its failure nor its success says anything here.
  const bool is_hip = settings_.type ? settings_.type->text == "hip" : result_.file.ends_with(".hip");
  if (is_hip && !launched && !session_.device.gpu) {
    earlier = {{"unsupported",
                Severity::error,
                "the test command ran no kernel: what hipcc builds needs an AMD GPU",
                {result_.file},
                "without --compile-cmd and --testcase, portable HIP is built for the CPU engine"}};
  }
  result_.findings = earlier;
}

void CommandTest::time() {
  if (!result_.timing || !build()) return;
  last_step_->result() = result_;
  last_step_->time();
  result_ = last_step_->result();
}

void CommandTest::profile() {
  const auto& step = commands_.profile.empty() ? commands_.test.back() : commands_.profile.back();
  if (!build() || !can_run(step)) return;
  ProgramTest program(command_for(step), session_, settings_, result_);
  program.profile();
  result_ = program.result();
}

std::vector<TestResult> CommandTest::results() const {
  std::vector<TestResult> all = last_step_ ? last_step_->results() : std::vector{result_};
  all[0] = result_;
  return all;
}

}  // namespace warpgauge::kernel
