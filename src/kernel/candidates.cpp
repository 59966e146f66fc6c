#include "kernel/candidates.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/symbols/demangle.hpp"
#include "base/text.hpp"
#include "kernel/compile/diagnostics.hpp"
#include "kernel/modelled_gpu.hpp"
#include "kernel/project/command_candidate.hpp"
#include "kernel/python/extension_file.hpp"
#include "kernel/python/python_candidates.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/run/kernel_candidate.hpp"
#include "kernel/run/program_candidate.hpp"

namespace warpgauge::kernel {
namespace {

void check_argument(const Given& argument, const std::vector<std::string>& known) {
  const std::string name = argument_name(argument);
  if (std::find(known.begin(), known.end(), name) != known.end()) return;
  throw input_error("--arg " + name + " names no parameter", suggest(name, known, "Parameters"), argument.place);
}

std::optional<std::string> unknown_name_in(const std::string& expression, const std::vector<std::string>& known) {
  for (const std::string& name : names_in(expression)) {
    if (!is_launch_variable(name) && std::ranges::find(known, name) == known.end()) return name;
  }
  return std::nullopt;
}

void check_assumption(const Given& assumption, const std::vector<std::string>& known) {
  if (const auto name = unknown_name_in(assumption.text, known)) {
    throw input_error("--assume '" + assumption.text + "' names " + *name + ", which is not a parameter",
                      suggest(*name, known, "Parameters"), assumption.place);
  }
}

/// A compile command that calls nvcc itself may name an architecture, and so imply a GPU.
Settings with_flags_of_nvcc_steps(Settings settings, const ProjectCommands& commands) {
  for (std::vector<std::string> step : commands.compile) {
    if (settings.gpu || step.empty() || fs::path(step[0]).filename() != "nvcc") continue;
    const std::string architecture = take_architecture(step, Device{});
    if (!architecture.empty()) settings.nvcc_flags.push_back({"-arch=sm_" + architecture});
  }
  return settings;
}

class Preparer {
 public:
  Preparer(const TestRequest& request, Purpose purpose, const std::string& target_name, target::Session& session)
      : request_(request),
        purpose_(purpose),
        session_(session),
        blank_{.target = target_name, .device = session.device} {}

  std::vector<CandidateEntry> run() {
    for (const FileRequest& file : request_.files) {
      if (!file.commands) read_user_text(file.path, 16 << 20);
    }
    for (const FileRequest& file : request_.files) add_file(file);
    // An `--arg` flag applies to every kernel that has such a parameter, but it must match at least one kernel.
    if (knows_all_parameters_ && purpose_ != Purpose::older_version && !request_.is_partial) {
      for (const Given& argument : request_.files.at(0).flags.arguments) check_argument(argument, parameters_);
    }
    for (const Given& assumption : request_.files.at(0).flags.assumptions) {
      for (const std::string& condition : split_conjunction(assumption.text)) {
        if (!knows_all_parameters_ || purpose_ == Purpose::older_version || request_.is_partial ||
            used_conditions_.contains(condition))
          continue;
        if (!parameters_.empty()) check_assumption({condition}, parameters_);
        throw input_error("--assume '" + condition + "' applies to no kernel",
                          "the condition must name scalars of one CUDA or HIP kernel that is tested alone");
      }
    }
    return std::move(entries_);
  }

 private:
  void add(std::unique_ptr<Candidate> candidate) { entries_.push_back({std::move(candidate), file_}); }

  void add_file(const FileRequest& file) {
    file_ = &file;
    TestResult blank = blank_;
    blank.file = file.path;
    blank.id = file.id;
    blank.variant = trim(file.problem + " " + file.tuning);
    if (file.commands) {
      const Settings settings = file.defaults.overridden_by(file.flags);
      target::Session& session = session_for(with_flags_of_nvcc_steps(settings, *file.commands), session_, blank);
      return add(std::make_unique<CommandCandidate>(*file.commands, settings, built_, session, blank));
    }
    request_.progress("building " + blank.label());
    try {
      if (file.defaults.overridden_by(file.flags).is_python(file.path)) {
        add_python(blank);
      } else {
        add_source_or_extension(blank);
      }
    } catch (const CompileFailure& failure) {
      knows_all_parameters_ = false;
      blank.findings.insert(blank.findings.begin(), failure.findings.begin(), failure.findings.end());
      blank.no_timing_reason = "the code does not compile";
      add(std::make_unique<NotRunCandidate>(blank));
    }
  }

  void add_python(const TestResult& blank) {
    for (auto& each : python_candidates(file_->path, file_->defaults, file_->flags, session_, blank, &parameters_))
      add(std::move(each));
  }

  /// If the flags or the project's build lead to PyTorch's headers, the file builds, and its kernels are tested alone.
  void add_source_or_extension(TestResult& blank) {
    const TestResult untouched = blank;
    const SourceFile source(file_->path, file_->defaults, file_->flags);
    file_session_ = &session_for(source.settings(), session_, blank);
    try {
      add_source(source, blank);
    } catch (const CompileFailure& failure) {
      if (!can_test_as_extension(file_->path, failure.findings, source.settings(), session_)) throw;
      add_python(untouched);
    }
  }

  void add_source(const SourceFile& source, const TestResult& blank) {
    target::Session& session = *file_session_;
    if (!toolchains_.contains(&session)) toolchains_.emplace(&session, toolchain_for(session));
    const Compiler compiler = source.compiler(toolchains_.at(&session), session.device);
    // Naming a kernel tests it alone, even where the file has a main.
    if (compiler.outline().has_main && file_->flags.kernels.empty()) {
      const bool is_only_file = request_.files.back().origin == 0;
      add(make_program_candidate(*file_, is_only_file, source, compiler, session, blank));
    } else {
      add_kernels(source, compiler, blank);
    }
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
      skipped.findings = {{FindingKind::not_tested, Severity::warning, message, place, hint}};
      add(std::make_unique<NotRunCandidate>(skipped));
    }
    if (selection.subjects.empty()) {
      throw input_error("has no __global__ kernel and no main()", "name a CUDA source file", {source.path()});
    }
    const std::size_t first = entries_.size();
    for (const Subject& subject : selection.subjects) {
      // A reference may stand in the same file as its kernel.
      if (kernel_display_name(subject.symbol) == "reference" && selection.subjects.size() > 1) continue;
      note_parameters(subject);
      try {
        add_kernel(subject, compiler.toolchain(), blank);
      } catch (const UntestableKernel& error) {
        if (selection.subjects.size() == 1) throw;
        TestResult untested = blank;
        untested.kernel = kernel_display_name(subject.symbol);
        untested.findings = {
            {FindingKind::inconclusive, Severity::error, error.message(), error.place(), error.hint()}};
        add(std::make_unique<NotRunCandidate>(untested));
      }
    }
    // The file's other results must say that a template was left untested.
    for (std::size_t i = first; i < entries_.size(); ++i) {
      for (const KernelDefinition& kernel : selection.templates_left_out)
        entries_[i].candidate->result().not_checked.push_back("kernel " + kernel.name +
                                                              ": its template arguments are unknown");
    }
  }

  void add_kernel(Subject subject, const Toolchain& toolchain, const TestResult& blank) {
    try {
      add(std::make_unique<KernelCandidate>(subject, toolchain, *file_session_, blank));
    } catch (const Error& error) {
      if (purpose_ == Purpose::test || error.code() != ExitCode::bad_input || buffers_to_lend_.empty()) throw;
      subject.settings = Settings{.arguments = buffers_to_lend_}.overridden_by(subject.settings);
      add(std::make_unique<KernelCandidate>(subject, toolchain, *file_session_, blank));
    }
    if (!buffers_to_lend_.empty()) return;
    for (const Setting& setting : entries_.back().candidate->result().settings) {
      if (setting.flag == "arg" && contains(setting.value, "=[")) buffers_to_lend_.push_back({setting.value});
    }
  }

  void note_parameters(const Subject& subject) {
    const auto signature = subject.module->signatures.find(subject.symbol);
    if (signature == subject.module->signatures.end() || !signature->second.problem.empty()) return;
    std::vector<std::string> own;
    for (const Slot& slot : signature->second.slots) {
      own.push_back(slot.name);
    }
    for (const Launcher::Scalar& scalar :
         subject.launcher ? subject.launcher->scalars : std::vector<Launcher::Scalar>()) {
      if (!scalar.passed_to) own.push_back(scalar.slot.name);
    }
    for (const std::string& name : own) {
      if (std::ranges::find(parameters_, name) == parameters_.end()) parameters_.push_back(name);
    }
    for (const Given& assumption : subject.settings.assumptions) {
      if (assumption.place.file == subject.place.file) check_assumption(assumption, own);
      for (const std::string& condition : split_conjunction(assumption.text)) {
        if (!unknown_name_in(condition, own)) used_conditions_.insert(condition);
      }
    }
    for (const Given& argument : subject.settings.arguments) {
      if (argument.place.file == subject.place.file) check_argument(argument, own);
    }
  }

  const TestRequest& request_;
  Purpose purpose_;
  target::Session& session_;
  TestResult blank_;
  std::map<const target::Session*, Toolchain> toolchains_;
  const FileRequest* file_ = nullptr;
  target::Session* file_session_ = nullptr;  ///< On the CPU engine, it models the GPU that `file_` asks for.
  std::vector<CandidateEntry> entries_;
  std::vector<std::string> parameters_;
  std::set<std::string> used_conditions_;  ///< The `--assume` conditions that applied to some kernel.
  bool knows_all_parameters_ = true;
  std::vector<Given> buffers_to_lend_;
  std::shared_ptr<LastBuilt> built_ = std::make_shared<LastBuilt>();
};

}  // namespace

std::vector<CandidateEntry> prepare(const TestRequest& request, Purpose purpose, const std::string& target_name,
                                    target::Session& session) {
  return Preparer(request, purpose, target_name, session).run();
}

}  // namespace warpgauge::kernel
