#include "kernel/run/kernel_candidate.hpp"

#include <algorithm>

#include "base/symbols/demangle.hpp"
#include "base/text.hpp"
#include "kernel/infer/follower.hpp"
#include "kernel/run/advice.hpp"
#include "kernel/run/cause.hpp"
#include "kernel/run/cuda_reference.hpp"
#include "kernel/run/debug_build.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/run/unchecked_parts.hpp"
#include "kernel/run/value_classes.hpp"
#include "kernel/run/variable_faults.hpp"
#include "kernel/search/launch_search.hpp"

namespace warpgauge::kernel {
namespace {

std::unique_ptr<Reference> make_reference(const fs::path& file, const Subject& subject, const Recipe& recipe,
                                          const Toolchain& toolchain, target::Session& session) {
  read_user_text(file, 16 << 20);
  const std::string kind = lowercase(file.extension().native());
  if (kind == ".cu" || kind == ".hip") return make_cuda_reference(file, subject, recipe, toolchain, session);
  if (kind == ".py") return make_python_reference(file, subject.signature(), subject.settings.timeout());
  if (kind == ".cpp" || kind == ".cc" || kind == ".cxx") {
    return make_cpp_reference(file, subject.signature(), toolchain, subject.module->summary.flags,
                              subject.settings.timeout());
  }
  throw input_error("the reference " + file.native() + " is of no known kind", "give a .cpp, .cu, .hip or .py file",
                    subject.settings.reference->place);
}

/// A kernel that never reads blockIdx may be meant for one block. But if its reference is another version of it that
/// uses many, it must handle that version's sizes, and its grid too if it strides by the grid.
std::optional<Hypothesis> sizes_of_other_version(const Reference& reference, const Subject& subject) {
  const KernelAnalysis& analysis = *subject.analysis;
  if (subject.launcher || std::ranges::count(analysis.trace.uses_block, true) != 0) return std::nullopt;
  const std::optional<Trial> trial = reference.trial_of_many_blocks(kernel_display_name(subject.symbol));
  if (!trial) return std::nullopt;
  Hypothesis hypothesis;
  auto scalar = trial->summary.scalars.begin();
  for (const Slot& slot : subject.signature().slots) {
    if (slot.is_pointer) continue;
    const double value = (scalar++)->second;
    if (!is_float(slot.scalar())) hypothesis.scalars[slot.name] = std::to_string(static_cast<std::int64_t>(value));
  }
  if (std::ranges::count(analysis.trace.uses_grid_size, true) != 0)
    hypothesis.grid = dimensions_text(trial->summary.grid);
  return hypothesis;
}

/// A kernel that never reads blockIdx, and has no loop over its size, was given a size that fits one block.
std::optional<Finding> single_block_warning(const Attempt& attempt, const Subject& subject) {
  const KernelAnalysis& analysis = *subject.analysis;
  if (std::ranges::count(analysis.trace.uses_block, true) != 0) return std::nullopt;
  for (const long slot : analysis.geometry.fit_in_block) {
    if (!attempt.recipe.slots[slot].choice.inferred) continue;
    const std::string& size = subject.signature().slots[slot].name;
    return Finding{
        .kind = FindingKind::single_block,
        .message = "the kernel never reads blockIdx, so it handles " + size + " only up to the size of one block",
        .hint =
            "index by blockIdx.x * blockDim.x + threadIdx.x; or, if one block is meant, give --arg " + size + "=VALUE"};
  }
  return std::nullopt;
}

}  // namespace

KernelCandidate::KernelCandidate(Subject subject, const Toolchain& toolchain, target::Session& session,
                                 TestResult blank)
    : Candidate(std::move(blank)), subject_(std::move(subject)), session_(session) {
  analyze(subject_);
  const Settings& settings = subject_.settings;
  static_cast<void>(settings.engine_check_list());
  const bool on_gpu = session.device.gpu.has_value();
  if (!on_gpu && !settings.never_samples()) subject_.buffer_limit = session.device.model().memory_bytes;
  attempt_ = first_attempt(subject_, on_gpu);
  if (attempt_.trials.empty()) {
    subject_.launcher_omission =
        "the launch in " + subject_.launcher->name + "(): it does not launch this kernel with these scalars";
    subject_.launcher.reset();
    attempt_ = first_attempt(subject_, on_gpu);
  }
  if (settings.reference) {
    result_.reference = reference_path(*settings.reference);
    reference_ = make_reference(*result_.reference, subject_, attempt_.recipe, toolchain, session);
    if (const auto wider = sizes_of_other_version(*reference_, subject_))
      attempt_ = first_attempt(subject_, on_gpu, *wider);
  }
  result_.kernel = kernel_display_name(subject_.symbol);
  result_.build = subject_.module->summary;
  describe_launch();
  const auto resources = subject_.module->resources.find(subject_.symbol);
  if (resources != subject_.module->resources.end()) result_.resources = resources->second;
  result_.no_timing_reason = on_gpu ? "the kernel did not pass its checks" : engine_gives_no_time;
}

std::vector<Trial> KernelCandidate::followed_trials(Recipe& recipe) const {
  const Follower follower(recipe, subject_.signature(), leader_->attempt_.recipe, leader_->subject_.signature());
  std::vector<Trial> trials;
  for (const Trial& theirs : leader_->attempt_.trials) {
    if (std::optional<Trial> own = follower.follow(theirs)) trials.push_back(std::move(*own));
  }
  return trials;
}

bool KernelCandidate::follow(const Candidate& baseline) {
  const auto* leader = dynamic_cast<const KernelCandidate*>(&baseline);
  if (leader == nullptr) return false;
  const Attempt& theirs = leader->attempt_;
  // The first trial gives the counters, so it must be the same for both.
  const Attempt& as_given = leader->requested_ ? *leader->requested_ : theirs;
  const Follower follower(attempt_.recipe, subject_.signature(), as_given.recipe, leader->subject_.signature());
  if (!follower.can_follow(as_given.trials.front()) || !follower.follow(as_given.trials.front())) return false;
  leader_ = leader;
  if (leader->requested_) {
    requested_ = attempt_;
    if (leader->reduced_sizes_.empty() || !reduce_sizes(leader->reduced_sizes_)) return true;
  }
  attempt_.trials = followed_trials(attempt_.recipe);
  const bool same_outputs = std::ranges::all_of(attempt_.trials, [&](const Trial& own) {
    return have_same_sizes(own, *std::ranges::find(theirs.trials, own.scale, &Trial::scale));
  });
  if (reference_ || !same_outputs || subject_.signature().buffer_of_pointers() != nullptr) return true;
  Subject reference_code = leader->subject_;
  reference_code.settings.checks = Given{"bounds"};  // The baseline has already passed the other checks.
  reference_ = leader->reference_ ? leader->reference_
                                  : make_kernel_reference(std::move(reference_code), theirs.recipe, session_);
  result_.reference = leader->result_.reference.value_or(leader->result_.label());
  return true;
}

void KernelCandidate::drop_reference() {
  reference_.reset();
  result_.reference.reset();
}

void KernelCandidate::check() {
  const bool on_gpu = session_.device.gpu.has_value();
  if (!on_gpu && leader_ == nullptr) plan_sizes();
  subject_.buffer_limit = max_buffer_bytes;
  if (!requested_ || !reduced_sizes_.empty()) check_whole_launches();
  describe_launch();
  if (requested_) {
    sample_requested_size();
  } else if (attempt_.passes()) {
    timed_ = timed_trial();
    if (!on_gpu) sample_timed_size();
    if (on_gpu && subject_.settings.estimate) estimate();
  }
  note_omissions();
  conclude();
}

void KernelCandidate::check_whole_launches() {
  const auto start = std::chrono::steady_clock::now();
  const TrialChecker trial_checker = checker();
  Attempts attempts(
      trial_checker, leader_ == nullptr ? TrialSource() : [&](Recipe& recipe) { return followed_trials(recipe); });
  const Recipe first_guess = attempt_.recipe;
  attempt_ = search_launch(std::move(attempt_), attempts);
  if (leader_ == nullptr) reconsider_variable_fault(attempt_, first_guess, trial_checker);
  checks_took_ = std::chrono::steady_clock::now() - start;
  check_debug_build(attempt_, trial_checker);
  add_causes(attempt_, trial_checker);
  if (attempt_.passes() && reference_) check_value_classes(attempt_, trial_checker, attempts.time_limit());

  TestResult& found = attempt_.result;
  add_new(result_.findings, found.findings);
  result_.not_checked.insert(result_.not_checked.begin(), found.not_checked.begin(), found.not_checked.end());
  result_.cases = std::move(found.cases);
  result_.tolerances = std::move(found.tolerances);
  result_.launches = std::move(found.launches);
  if (auto warning = single_block_warning(attempt_, subject_); warning && attempt_.passes())
    result_.findings.push_back(std::move(*warning));
  if (found.estimate && attempt_.passes())
    set_estimate(std::move(*found.estimate), attempt_.trials.front().summary, result_);
}

/// Records the flags that describe the launch. If a trial failed, they are that trial's, so that they reproduce the
/// fault.
void KernelCandidate::describe_launch() {
  const Signature& signature = subject_.signature();
  const Recipe& own = attempt_.recipe;
  const Recipe recipe =
      leader_ == nullptr
          ? own
          : Follower(own, signature, leader_->attempt_.recipe, leader_->subject_.signature()).described();
  result_.settings = settings_of(attempt_.trials[attempt_.failed.value_or(0)], recipe, signature);
  if (own.launcher) result_.launcher = own.launcher->name;
}

void KernelCandidate::note_omissions() {
  std::vector<std::string> omissions;
  if (!reference_) omissions.emplace_back(values_left_out);
  if (!subject_.launcher_omission.empty()) omissions.push_back(subject_.launcher_omission);
  std::vector<std::string> conditions, unbounded, unreached;
  for (const Given& assumption : attempt_.recipe.assumptions) conditions.push_back(assumption.text);
  if (!conditions.empty()) omissions.push_back("other scalars: it was assumed that " + join(conditions, " && "));
  for (const std::size_t slot : attempt_.trials.front().buffer_slots) {
    const SlotRecipe& buffer = attempt_.recipe.slots[slot];
    if (buffer.basis != CountBasis::observed) continue;
    const bool is_accessed = std::ranges::count(subject_.analysis->trace.buffer_accesses, slot, &Access::array) != 0;
    const bool is_empty = buffer.choice.expression.text == "0";
    if (!is_empty || is_accessed) (is_empty ? unreached : unbounded).push_back(subject_.signature().slots[slot].name);
  }
  if (!unreached.empty())
    omissions.push_back("the code that accesses " + join(unreached, ", ") +
                        ": it did not run with these scalars; give others with --arg");
  if (!unbounded.empty())
    omissions.push_back("the upper bound of " + join(unbounded, ", ") +
                        ": no size formula matches the kernel's accesses; give a size with --arg");
  if (const std::set<std::string>& variables = subject_.analysis->dependence.host_variables; !variables.empty()) {
    std::vector<std::string> names;
    names.reserve(variables.size());
    for (const std::string& variable : variables) names.push_back(kernel_display_name(variable));
    omissions.push_back("what host code would put in " + join(names, ", ") + ": it held zeros");
  }
  std::ranges::move(checks_left_out(subject_.settings, session_.device), std::back_inserter(omissions));
  result_.not_checked.insert(result_.not_checked.begin(), omissions.begin(), omissions.end());
}

void KernelCandidate::conclude() {
  std::erase_if(result_.findings, [](const Finding& finding) { return finding.severity == Severity::advice; });
  if (!has_error(result_.findings)) add_advice(result_);
  add_build_findings(result_);
  tidy_places(result_, subject_.place);
}

}  // namespace warpgauge::kernel
