#include "kernel/python/python_candidates.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "kernel/compile/diagnostics.hpp"
#include "kernel/counters/collect.hpp"
#include "kernel/modelled_gpu.hpp"
#include "kernel/python/extension_file.hpp"
#include "kernel/python/python_check.hpp"
#include "kernel/python/python_timing.hpp"
#include "kernel/run/advice.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/run/unchecked_parts.hpp"
#include "target/toolchains/find_python.hpp"

namespace warpgauge::kernel {
namespace {

/// Limits how many kernels are checked together, because all their inputs and outputs are on disk at once.
constexpr std::size_t max_checked_at_once = 16;

/// Whether the host code refused its arguments, which is no fault if warpgauge chose their shapes.
bool rejects_its_shapes(const Finding& finding) {
  constexpr std::string_view signs[] = {"values to unpack", "Dimension out of range", "tuple index out of range",
                                        "too many indices", "is invalid for input of size"};
  if (finding.kind == FindingKind::assertion) return finding.kernel.empty();
  return finding.kind == FindingKind::program_failed &&
         std::ranges::any_of(signs, [&](std::string_view sign) { return contains(finding.message, sign); });
}

class PythonCandidate : public Candidate {
 public:
  /// The candidates of one file that have not been checked.
  using Waiting = std::vector<PythonCandidate*>;

  PythonCandidate(PythonKernel test, const TestResult& blank, std::shared_ptr<Waiting> waiting)
      : Candidate(blank), test_(std::move(test)), waiting_(std::move(waiting)) {
    result_.kernel = test_.subject.code.definition->name;
    result_.build = {.compiler = "PyTorch", .source_hash = test_.subject.code.file->hash};
    restate();
    waiting_->push_back(this);
  }

  ~PythonCandidate() override { std::erase(*waiting_, this); }

  bool follow(const Candidate& baseline) override {
    const auto* other = dynamic_cast<const PythonCandidate*>(&baseline);
    const std::string before = what_is_checked();
    if (other == nullptr || other == this || !test_.follow(other->test_)) return false;
    if (what_is_checked() != before) restate();
    return true;
  }

  void drop_reference() override {
    test_.subject.reference.reset();
    restate();
  }

  void check() override {
    require_inputs();
    if (!checked_early_) check_with_others();
    std::erase(*waiting_, this);
    result_ = *std::exchange(checked_early_, std::nullopt);
    result_.no_timing_reason = !test_.session->device.gpu ? engine_gives_no_time
                               : test_.traits.interpreted ? "its file makes Triton interpret it on the CPU"
                                                          : "the kernel did not pass its checks";
    note_omissions();
    if (passes()) add_advice(result_);
    finish();
  }

  bool mutate() override { return mutate_python({&test_, &result_}); }

  void time() override { time_together({this}); }

  bool time_together(const std::vector<Candidate*>& all) override {
    std::vector<PythonEntry> entries;
    for (Candidate* each : all) {
      auto* other = dynamic_cast<PythonCandidate*>(each);
      if (other == nullptr || other->test_.traits.interpreted) return false;
      entries.push_back({&other->test_, &other->result_});
    }
    if (all.size() > 1 && !can_share_a_process(entries)) return false;
    time_python(entries);
    for (Candidate* each : all) dynamic_cast<PythonCandidate*>(each)->finish();
    return true;
  }

  void profile() override { collect_hardware_counters(python_profile_command(test_), *test_.session, result_); }

 private:
  /// A kernel that patches PyTorch would affect the others, and two custom operators of the same name would collide.
  [[nodiscard]] bool can_share_a_process(const std::vector<PythonEntry>& entries) const {
    std::map<std::string, const PythonKernel*> owners;
    for (const PythonEntry& each : entries) {
      const CodeTraits& traits = each.test->traits;
      if (&each.test->leader() != &test_.leader() || !traits.replaced.empty() ||
          traits.switches != test_.traits.switches)
        return false;
      for (const std::string& name : traits.operators) {
        if (contains(name, ".") && owners.emplace(name, each.test).first->second != each.test) return false;
      }
    }
    return true;
  }

  /// Starting Python costs more than most checks, so the file's next kernels are checked now too.
  void check_with_others() {
    std::vector<PythonEntry> entries = {{&test_, &checked_early_.emplace(result_)}};
    for (PythonCandidate* other : *waiting_) {
      if (other->checked_early_ || entries.size() == max_checked_at_once) continue;
      // The engine reads its settings from the environment that the kernels share.
      if (other->test_.session != test_.session || other->engine_settings() != engine_settings()) continue;
      entries.push_back({&other->test_, &other->checked_early_.emplace(other->result_)});
    }
    check_python(entries);
  }

  [[nodiscard]] std::string engine_settings() const { return test_.subject.settings.engine_check_list(); }

  [[nodiscard]] std::string what_is_checked() const {
    std::string text = std::to_string(test_.seed());
    for (const auto& code : {test_.subject.maker, test_.subject.reference})
      text += " " + (code ? code->place().text() : "");
    for (const PythonKernel* each : {&test_, &test_.leader()}) {
      for (const Setting& setting : each->arguments.settings()) text += " " + setting.value;
    }
    return text;
  }

  void restate() {
    checked_early_.reset();
    const auto& reference = test_.subject.reference;
    result_.reference = reference ? std::optional(reference->file->path) : std::nullopt;
    result_.settings = test_.arguments.settings();
  }

  /// This is not checked earlier, because a model may get its inputs from a baseline.
  void require_inputs() const {
    const PythonKernel& leader = test_.leader();
    if (!leader.subject.code.definition->is_class || leader.subject.maker || !leader.arguments.given().empty()) return;
    throw input_error(
        leader.subject.code.definition->name + " has no get_inputs()",
        "add --reference with the file that has Model and get_inputs(), or give its tensors: --arg 'x=[M,N]'",
        leader.subject.code.place());
  }

  void finish() {
    std::vector<std::string> guessed;
    for (const Setting& setting : test_.leader().arguments.settings()) {
      if (setting.inferred) guessed.push_back(setting.value.substr(0, setting.value.find('=')));
    }
    for (Finding& finding : result_.findings) {
      if (finding.kind == FindingKind::timeout && !test_.session->device.gpu)
        finding.hint += "; on the CPU, smaller sizes help too";
      if (guessed.empty() || finding.severity != Severity::error || finding.kind == FindingKind::target_failed)
        continue;
      if (rejects_its_shapes(finding)) {
        finding.kind = FindingKind::inconclusive;
        finding.hint = "give the shapes that it takes, as in --arg 'x=[64,128]'";
      }
      finding.guess_note = join(guessed, ", ") + (guessed.size() == 1 ? " was" : " were") +
                           " guessed, so the fault may come from a guess; set them with --arg, or write get_inputs()";
    }
    tidy_places(result_, test_.subject.code.place());
  }

  void note_omissions() {
    if (!test_.subject.reference) result_.not_checked.insert(result_.not_checked.begin(), values_left_out);
    for (std::string& entry : checks_left_out(test_.subject.settings, test_.session->device))
      result_.not_checked.push_back(std::move(entry));
    for (const Given& assumption : test_.subject.settings.assumptions)
      result_.not_checked.push_back("other sizes: it was assumed that " + assumption.text);
  }

  PythonKernel test_;
  std::shared_ptr<Waiting> waiting_;
  std::optional<TestResult> checked_early_;
};

/// An `--arg` in a comment must apply to a kernel in the same file.
void check_names(const PythonKernel& test, const std::vector<std::string>& known) {
  for (const Given& argument : test.subject.settings.arguments) {
    const std::string name = argument_name(argument);
    if (argument.place.file != test.subject.code.file->path || std::count(known.begin(), known.end(), name) != 0)
      continue;
    throw input_error("--arg " + name + " names no parameter and no constant", suggest(name, known, "Names"),
                      argument.place);
  }
}

/// `-D NAME=VALUE` sets a constant or an option too, so that its values can be ranked. Returns the names.
std::vector<std::string> take_defines(Settings& flags) {
  std::vector<std::string> names;
  for (const Given& flag : flags.nvcc_flags) {
    if (!flag.text.starts_with("-D") || !contains(flag.text, "=")) continue;
    names.push_back(argument_name(flags.arguments.emplace_back(Given{flag.text.substr(2)})));
  }
  return names;
}

/// A sweep over what the file does not have would rank copies of one kernel.
void check_sweep(const TestResult& blank, const std::vector<std::string>& defines,
                 const std::vector<std::string>& known) {
  if (contains(" " + blank.variant, " block=") && std::count(known.begin(), known.end(), "block") == 0) {
    throw input_error("--blocks does not apply to Python", "sweep one of its constants: -D BLOCK=128,256",
                      {blank.file});
  }
  for (const std::string& name : defines) {
    if (!contains(blank.variant, "-D" + name + "=") || std::count(known.begin(), known.end(), name) != 0) continue;
    throw input_error("-D " + name + " names no parameter and no constant", suggest(name, known, "Names"),
                      {blank.file});
  }
}

}  // namespace

Candidates python_candidates(const std::string& path, const Settings& defaults, const Settings& flags,
                             target::Session& session, const TestResult& blank, std::vector<std::string>* parameters) {
  // For another machine, ours only reads the file.
  const fs::path python = session.machine->survey() != nullptr
                              ? find_python("ast", "a Python kernel needs Python 3")
                              : find_python("torch", "a Python kernel needs Python 3 with PyTorch");
  const auto file = std::make_shared<PythonFile>(read_python_file(python, path));
  if (file->syntax_error) throw CompileFailure({*file->syntax_error});
  if (is_extension_file(path)) {
    const Settings settings = defaults.overridden_by(file->comments).overridden_by(flags);
    for (const Given& flag : settings.nvcc_flags) file->nvcc_flags.push_back(flag.text);
  }

  Settings with_defines = flags;
  const auto defines = is_extension_file(path) ? std::vector<std::string>() : take_defines(with_defines);
  std::vector<PythonKernel> tests;
  std::vector<std::string> known;
  std::vector<TestResult> blanks;
  for (PythonSubject& subject : select_python_subjects(python, file, defaults, with_defines)) {
    target::Session& modelling = session_for(subject.settings, session, blanks.emplace_back(blank));
    for (std::string& name : tests.emplace_back(python, std::move(subject), modelling).arguments.names()) {
      if (std::count(known.begin(), known.end(), name) == 0) known.push_back(std::move(name));
    }
  }
  check_sweep(blank, defines, known);
  Candidates candidates;
  const auto waiting = std::make_shared<PythonCandidate::Waiting>();
  for (std::size_t i = 0; i < tests.size(); ++i) {
    check_names(tests[i], known);
    candidates.push_back(std::make_unique<PythonCandidate>(std::move(tests[i]), blanks[i], waiting));
  }
  for (const std::string& name : known) {
    if (parameters != nullptr && std::count(parameters->begin(), parameters->end(), name) == 0)
      parameters->push_back(name);
  }
  return candidates;
}

}  // namespace warpgauge::kernel
