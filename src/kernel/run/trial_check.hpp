#pragma once

#include "kernel/check/buffer_judge.hpp"
#include "kernel/check/reference.hpp"
#include "kernel/run/runner_call.hpp"
#include "kernel/run/subject.hpp"

namespace warpgauge::kernel {

/// One guess at how to launch a kernel, and the result of checking it.
struct Attempt {
  Hypothesis hypothesis;
  Recipe recipe;
  std::vector<Trial> trials;
  std::optional<std::size_t> failed;  ///< The index of the trial that failed.
  TestResult result;  ///< Only its findings, cases, tolerances, launches, estimate and omissions are filled.
  std::optional<Finding> reference_failure;  ///< Set if a reference kernel also fails on that trial's inputs.
  bool is_idle = false;  ///< The kernel can write, yet no launch of the first trial changed a buffer.

  [[nodiscard]] bool passes() const { return !failed; }
  /// Returns the first error. The attempt must have failed.
  [[nodiscard]] const Finding& fault() const;
};

/// Launches a kernel's trials and checks their outputs.
class TrialChecker {
 public:
  /// `reference` may be null.
  TrialChecker(const Subject& subject, target::Session& session, Reference* reference)
      : subject_(subject), session_(session), reference_(reference) {}

  [[nodiscard]] const Subject& subject() const { return subject_; }
  [[nodiscard]] target::Session& session() const { return session_; }
  [[nodiscard]] Reference* reference() const { return reference_; }

  /// Runs the trials in one process. If `image` is given, it is loaded instead of the kernel's module.
  [[nodiscard]] RunnerOutcome launch(std::span<const Trial> trials, const RunnerOptions& options,
                                     std::string_view image = {}) const;

  /// Checks the trials' outputs in order, and returns the index of the first trial that fails.
  std::optional<std::size_t> assess(const Recipe& recipe, std::span<const Trial> trials, RunnerOutcome& outcome,
                                    TestResult& result) const;

  /// In a long float sum, the reference may be less accurate than the kernel. So after a mismatch, this runs the
  /// reference again rounding up and down, stores the results in `launches`, and calls `judged` again.
  Judgement allow_for_rounding(const Trial& trial, std::vector<Observation>& launches,
                               const std::function<Judgement()>& judged) const;

  /// Launches and checks an attempt's trials, and reports the first one that fails.
  void check(Attempt& attempt, const RunnerOptions& options) const;
  /// Like check(), but with one process per trial, which is faster if an early trial is likely to fail.
  void check_one_by_one(Attempt& attempt, const RunnerOptions& options) const;

 private:
  void ask_reference(const Trial& trial, std::vector<Observation>& launches, Contents Observation::*answer,
                     Rounding rounding) const;
  std::vector<Finding> judge_trial(const Recipe& recipe, const Trial& trial, std::vector<Observation>& launches,
                                   TestResult& result) const;

  const Subject& subject_;
  target::Session& session_;
  Reference* reference_;
};

/// The trials that check a recipe, each with its launches. Scales that its launcher or its assumptions rule out are
/// left out, so there may be none.
std::vector<Trial> trials_of(const Recipe& recipe, const Subject& subject, bool on_gpu);

Finding finding_of(const ReferenceFailure& failure);

}  // namespace warpgauge::kernel
