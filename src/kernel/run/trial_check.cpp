#include "kernel/run/trial_check.hpp"

#include <algorithm>

#include "kernel/check/judge.hpp"
#include "kernel/infer/size_adjustment.hpp"
#include "kernel/run/engine_run.hpp"

namespace warpgauge::kernel {
namespace {

/// Sums shorter than this round too little for the reference's own error to matter.
constexpr double long_sum = 1024;

bool has_poisoned_integers(const Trial& trial) {
  return std::any_of(trial.plan.buffers.begin(), trial.plan.buffers.end(), [](const protocol::BufferPlan& buffer) {
    const auto is_integer = [](const protocol::Field& field) { return !is_float(field.type); };
    return buffer.fill.kind == protocol::Fill::Kind::poison &&
           std::any_of(buffer.element.fields.begin(), buffer.element.fields.end(), is_integer);
  });
}

/// Returns whether two launches gave different outputs. Elements that both left poisoned are ignored.
bool outputs_differ(const Observation& a, const Observation& b) {
  for (std::size_t buffer = 0; buffer < a.actual.size(); ++buffer) {
    const Content &first = a.actual[buffer], &second = b.actual[buffer];
    if (first == second) continue;
    for (std::size_t i = 0; i < first.size(); ++i) {
      const char one = *first.at(i), other = *second.at(i);
      if (one != other && (one != *a.initial[buffer].at(i) || other != *b.initial[buffer].at(i))) return true;
    }
  }
  return false;
}

/// A later scale may not fit what the user gave, as the tiny one does not fit `--grid N/256`.
std::optional<Trial> trial_if_valid(const Recipe& recipe, const Signature& signature, Scale scale) try {
  return make_trial(recipe, signature, scale);
} catch (const Error&) {
  if (scale == Scale::odd) throw;
  return std::nullopt;
}

RunnerOptions with_estimate(RunnerOptions options) {
  options.estimates = true;
  return options;
}

}  // namespace

const Finding& Attempt::fault() const {
  return *std::ranges::find(result.findings, Severity::error, &Finding::severity);
}

Finding finding_of(const ReferenceFailure& failure) {
  return {.kind = FindingKind::reference_failed, .message = failure.what(), .place = failure.place};
}

std::vector<Trial> trials_of(const Recipe& recipe, const Subject& subject, bool on_gpu) {
  std::vector<Trial> trials;
  auto seed = static_cast<std::uint64_t>(subject.settings.seed.value_or(0));
  for (const Scale scale : checked_scales) {
    if (scale != Scale::odd && !recipe.scales(subject.signature())) break;
    std::optional<Trial> trial = trial_if_valid(recipe, subject.signature(), scale);
    const auto is_same = [&](const Trial& other) { return other.summary.scalars == trial->summary.scalars; };
    if (trial && broken_assumption(recipe, trial->variables) == nullptr && std::ranges::none_of(trials, is_same)) {
      trial->add_launch({seed, false});
      trial->add_launch({seed + 1, true});
      // Repeating the first inputs shows whether the GPU's results are deterministic, and whether an integer equals its
      // poison by chance.
      if (on_gpu || has_poisoned_integers(*trial)) trial->add_launch({seed, true});
      trials.push_back(std::move(*trial));
    }
    seed += 2;
  }
  return trials;
}

RunnerOutcome TrialChecker::launch(std::span<const Trial> trials, const RunnerOptions& options,
                                   std::string_view image) const {
  protocol::Plan plan{{{subject_.symbol, trials.front().cooperative}}};
  for (const Trial& trial : trials) plan.cases.push_back(trial.plan);
  const std::string own = image.empty() ? subject_.image_for(session_.device) : "";
  return call_runner(session_, {image.empty() ? own : image}, plan, subject_.settings, options);
}

void TrialChecker::ask_reference(const Trial& trial, std::vector<Observation>& launches, Contents Observation::*answer,
                                 Rounding rounding) const {
  std::vector<Contents> answers = reference_->run(trial, launches, rounding);
  for (std::size_t i = 0; i < launches.size(); ++i) launches[i].*answer = std::move(answers[i]);
}

Judgement TrialChecker::allow_for_rounding(const Trial& trial, std::vector<Observation>& launches,
                                           const std::function<Judgement()>& judged) const {
  Judgement strict = judged();
  if (strict.longest_sum < long_sum || !reference_->can_round()) return strict;
  ask_reference(trial, launches, &Observation::rounded_up, Rounding::up);
  ask_reference(trial, launches, &Observation::rounded_down, Rounding::down);
  Judgement lenient = judged();
  if (has_error(lenient.findings)) return strict;
  const std::optional<Given>& file = subject_.settings.reference;
  lenient.findings.push_back({.kind = FindingKind::weak_check,
                              .message = "the outputs agree only within the reference's own rounding error",
                              .place = {file ? reference_path(*file) : ""},
                              .hint = "accumulate in double in the reference"});
  return lenient;
}

std::vector<Finding> TrialChecker::judge_trial(const Recipe& recipe, const Trial& trial,
                                               std::vector<Observation>& launches, TestResult& result) const {
  std::vector<Finding> findings;
  if (launches.size() > 2 && outputs_differ(launches.front(), launches.back())) {
    findings.push_back({.kind = FindingKind::nondeterministic,
                        .message = "two launches on the same inputs gave outputs that differ",
                        .hint = "float atomics do that; otherwise, --target cpu finds races"});
  }
  const auto judged = [&] {
    return judge(trial, recipe, subject_.signature(), subject_.settings, launches, &subject_.analysis->trace);
  };
  try {
    if (reference_ != nullptr && !launches.empty())
      ask_reference(trial, launches, &Observation::expected, Rounding::nearest);
    Judgement judgement = allow_for_rounding(trial, launches, judged);
    if (result.tolerances.empty()) result.tolerances = std::move(judgement.tolerances);
    add_new(findings, judgement.findings);
  } catch (const ReferenceFailure& failure) {
    findings.push_back(finding_of(failure));
  }
  return findings;
}

std::optional<std::size_t> TrialChecker::assess(const Recipe& recipe, std::span<const Trial> trials,
                                                RunnerOutcome& outcome, TestResult& result) const {
  add_new(result.findings, outcome.findings);
  for (const std::string& entry : outcome.not_checked) {
    if (std::ranges::count(result.not_checked, entry) == 0) result.not_checked.push_back(entry);
  }
  // After a fault the outputs mean nothing.
  const bool faulted = has_error(outcome.findings);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const bool is_first = result.cases.empty();
    result.cases.push_back(trials[i].summary);
    if (faulted && i == outcome.last_case) return i;
    if (faulted) continue;
    std::vector<Finding> findings = judge_trial(recipe, trials[i], outcome.launches[i], result);
    // Only the first trial is checked for strength, since a tiny trial's output may well be trivial.
    if (!is_first)
      std::erase_if(findings, [](const Finding& finding) { return finding.kind == FindingKind::weak_check; });
    add_new(result.findings, findings);
    if (has_error(result.findings)) return i;
  }
  return std::nullopt;
}

void TrialChecker::check(Attempt& attempt, const RunnerOptions& options) const {
  RunnerOutcome outcome = launch(attempt.trials, with_estimate(options));
  const auto is_slow = [](const Finding& finding) {
    return finding.kind == FindingKind::timeout || finding.kind == FindingKind::out_of_time;
  };
  // A race or a write into a guard zone does not end the process, so the trials must run separately to find which has
  // it.
  const bool is_unplaced =
      has_error(outcome.findings) && outcome.last_case != 0 && std::ranges::none_of(outcome.findings, is_slow);
  if (is_unplaced) {
    check_one_by_one(attempt, {options.timeout, Output::capture});
    // A fault may need what earlier launches left in the module's variables.
    if (!attempt.passes()) return;
  }
  attempt.is_idle = changes_nothing(attempt.recipe, outcome.launches.front());
  attempt.result = {.estimate = std::move(outcome.estimate), .launches = std::move(outcome.counted)};
  attempt.failed = assess(attempt.recipe, attempt.trials, outcome, attempt.result);
}

void TrialChecker::check_one_by_one(Attempt& attempt, const RunnerOptions& options) const {
  attempt.result = {};
  attempt.failed.reset();
  for (std::size_t i = 0; i < attempt.trials.size() && attempt.passes(); ++i) {
    const std::span<const Trial> one(&attempt.trials[i], 1);
    RunnerOutcome outcome = launch(one, i == 0 ? with_estimate(options) : options);
    if (i == 0) {
      attempt.is_idle = changes_nothing(attempt.recipe, outcome.launches.front());
      attempt.result = {.estimate = std::move(outcome.estimate), .launches = std::move(outcome.counted)};
    }
    if (assess(attempt.recipe, one, outcome, attempt.result)) attempt.failed = i;
  }
}

}  // namespace warpgauge::kernel
