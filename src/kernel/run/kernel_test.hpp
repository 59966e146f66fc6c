#pragma once

#include <chrono>
#include <memory>

#include "kernel/candidate.hpp"
#include "kernel/check/reference.hpp"
#include "kernel/run/runner_call.hpp"
#include "kernel/run/subject.hpp"

namespace warpgauge::kernel {

/// One kernel that the runner launches. kernel_test.cpp checks it, kernel_timing.cpp times it, and
/// kernel_mutation.cpp tests its test.
class KernelTest : public Candidate {
 public:
  /// Works out every launch and builds the reference, so that wrong input is refused before anything runs.
  KernelTest(Subject subject, const Toolchain& toolchain, target::Session& session, TestResult blank);

  bool follow(const Candidate& baseline) override;
  void drop_reference() override;
  void check() override;
  bool mutate() override;
  void time() override;
  bool time_together(const std::vector<Candidate*>& all) override;
  void profile() override;

 private:
  /// In one process.
  [[nodiscard]] RunnerOutcome launch(const std::vector<Trial>& trials, const BuiltModule& module,
                                     Seconds timeout) const;
  /// Judges `trials` up to the first that fails, which it returns.
  const Trial* assess_all(const std::vector<Trial>& trials, RunnerOutcome& outcome, TestResult& result);
  std::vector<Finding> assess(const Trial& trial, std::vector<Observation>& launches, TestResult& result);
  void take_timing(RunnerOutcome& outcome, std::size_t own_case);
  void explain_guesses(const Trial& failed, TestResult& result);
  void conclude();

  Subject subject_;
  target::Session& session_;
  std::shared_ptr<Reference> reference_;
  std::vector<Trial> checks_;
  std::optional<Trial> timed_;
  Seconds time_left_{};  ///< Of the timeout, after the checks.
};

}  // namespace warpgauge::kernel
