#include "kernel/job.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/demangle.hpp"
#include "base/text.hpp"
#include "kernel/build/diagnostics.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/run/kernel_test.hpp"
#include "kernel/run/program_test.hpp"

namespace warpgauge::kernel {
namespace {

using Step = std::function<std::vector<TestResult>()>;

Step known_already(TestResult result) {
  return [result = std::move(result)] { return std::vector{result}; };
}

void check_argument(const Given& argument, const std::vector<std::string>& known) {
  const std::string name = argument_name(argument);
  if (std::find(known.begin(), known.end(), name) != known.end()) return;
  throw input_error("--arg " + name + " names no parameter", suggest(name, known, "Parameters"), argument.place);
}

/// Builds everything, and returns the steps that are left to run.
class Planner {
 public:
  Planner(const TestRequest& request, const std::string& target_name, target::Session& session)
      : request_(request), session_(session), blank_{.target = target_name, .device = session.device} {}

  std::vector<Step> run() {
    std::vector<SourceFile> sources;
    sources.reserve(request_.files.size());
    for (const FileRequest& file : request_.files) sources.emplace_back(file.path, file.defaults, request_.flags);
    toolchain_ = find_toolchain();
    for (const SourceFile& source : sources) add_file(source);
    // A flag serves every kernel that has such a parameter, but it must serve one.
    for (const Given& argument : request_.flags.arguments) {
      if (all_compiled_) check_argument(argument, parameters_);
    }
    return std::move(steps_);
  }

 private:
  void add_file(const SourceFile& source) {
    TestResult blank = blank_;
    blank.file = source.path();
    request_.progress("building " + source.path());
    try {
      const Compiler compiler = source.compiler(toolchain_, session_.device);
      // Naming a kernel tests it alone, even where the file has a main.
      if (compiler.outline().has_main && request_.flags.kernels.empty()) {
        add_program(source, compiler, blank);
      } else {
        add_kernels(source, compiler, blank);
      }
    } catch (const CompileFailure& failure) {
      all_compiled_ = false;
      blank.findings = failure.findings;
      blank.no_timing_reason = "it does not compile";
      steps_.push_back(known_already(blank));
    }
  }

  void add_program(const SourceFile& source, const Compiler& compiler, TestResult blank) {
    const Settings& flags = request_.flags;
    if (request_.files.size() == 1 &&
        (flags.reference || flags.grid || flags.block || flags.shared || !flags.arguments.empty())) {
      throw input_error("has a main(), which makes its own arguments and checks its own results",
                        "add --kernel NAME to test one kernel alone, or drop --arg, --grid, --block and --reference",
                        {source.path()});
    }
    static_cast<void>(source.settings().engine_check_list());
    const BuiltProgram program = compiler.build_program();
    blank.build = program.summary;
    Command command{.arguments = {program.executable}, .output = Output::show};
    add_library_folder(command, toolchain_.library_folder, false);
    steps_.emplace_back([&request = request_, &session = session_, command, settings = source.settings(), blank] {
      request.progress("running " + blank.file);
      return run_program(command, session, settings, blank);
    });
  }

  void add_kernels(const SourceFile& source, const Compiler& compiler, const TestResult& blank) {
    Selection selection = source.select_kernels(compiler);
    for (const KernelDefinition& kernel : selection.templates_left_out) {
      const Place place{display_path(kernel.place.file), kernel.place.line};
      const std::string message = "the template arguments of " + kernel.name + " cannot be inferred";
      const std::string hint =
          "add --kernel '" + kernel.name + "<...>', as a flag or in a `// warpgauge:` comment above it";
      if (selection.subjects.empty()) throw input_error(message, hint, place);
      TestResult skipped = blank;
      skipped.kernel = kernel.name;
      skipped.skipped = true;
      skipped.findings = {{"not-tested", Severity::warning, message, place, hint}};
      steps_.push_back(known_already(skipped));
    }
    if (selection.subjects.empty()) {
      throw input_error("has no __global__ kernel and no main()", "name a CUDA source file", {source.path()});
    }
    for (Subject& subject : selection.subjects) {
      // A reference may stand in the same file as its kernel.
      const std::string name = kernel_display_name(subject.symbol);
      if (name == "reference" && selection.subjects.size() > 1) continue;
      note_parameters(subject);
      auto test = std::make_shared<KernelTest>(std::move(subject), toolchain_, session_);
      steps_.emplace_back([&request = request_, test, blank, name] {
        request.progress("testing " + name);
        return std::vector{test->run(blank)};
      });
    }
  }

  void note_parameters(const Subject& subject) {
    const auto signature = subject.module->signatures.find(subject.symbol);
    if (signature == subject.module->signatures.end() || !signature->second.problem.empty()) return;
    std::vector<std::string> own;
    for (const Slot& slot : signature->second.slots) {
      own.push_back(slot.name);
      if (std::find(parameters_.begin(), parameters_.end(), slot.name) == parameters_.end())
        parameters_.push_back(slot.name);
    }
    for (const Given& argument : subject.settings.arguments) {
      if (argument.place.file == subject.place.file) check_argument(argument, own);
    }
  }

  const TestRequest& request_;
  target::Session& session_;
  TestResult blank_;
  Toolchain toolchain_;
  std::vector<Step> steps_;
  std::vector<std::string> parameters_;
  bool all_compiled_ = true;
};

}  // namespace

std::vector<TestResult> test_files(const TestRequest& request, const std::string& target_name,
                                   target::Session& session) {
  std::vector<TestResult> results;
  for (const Step& step : Planner(request, target_name, session).run()) {
    for (TestResult& result : step()) results.push_back(std::move(result));
  }
  return results;
}

TestResult execute(const std::vector<std::string>& arguments, Output output, const Settings& settings) {
  const std::string& program = arguments.at(0);
  const bool runnable = contains(program, "/") ? fs::is_regular_file(program) && access(program.c_str(), X_OK) == 0
                                               : find_on_path(program).has_value();
  if (!runnable) {
    throw input_error("is not a program that can be run",
                      program.ends_with(".cu")                         ? "`warpgauge test` takes source files"
                      : fs::exists(program) && !contains(program, "/") ? "write it as ./" + program
                                                                       : "check the path and its permissions",
                      {program});
  }
  const target::Target cpu = target::built_in_targets().front();
  target::Session session = target::open(cpu);
  const TestResult blank{.file = program, .target = cpu.name, .device = session.device};
  return run_program({.arguments = arguments, .output = output}, session, settings, blank).front();
}

}  // namespace warpgauge::kernel
