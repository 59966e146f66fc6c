#pragma once

#include <chrono>
#include <memory>

#include "kernel/check/reference.hpp"
#include "kernel/run/runner_call.hpp"
#include "kernel/run/subject.hpp"

namespace warpgauge::kernel {

/// Checks one kernel and, on a GPU, times it.
class KernelTest {
 public:
  /// Works out every launch and builds the reference, so that wrong input is refused before anything runs.
  KernelTest(Subject subject, const Toolchain& toolchain, target::Session& session);

  /// Completes `result`, which names the file and the target.
  TestResult run(TestResult result);

 private:
  /// Launches `trials` in one process and judges them, up to the first that fails, which it returns.
  const Trial* attempt(const std::vector<Trial>& trials, TestResult& result);
  std::vector<Finding> assess(const Trial& trial, std::vector<Observation>& launches, TestResult& result);
  void time(TestResult& result);
  void explain_guesses(const Trial& failed, TestResult& result);

  Subject subject_;
  target::Session& session_;
  std::unique_ptr<Reference> reference_;
  std::string reference_file_;
  std::vector<Trial> checks_;
  std::optional<Trial> timed_;
  Seconds time_left_{};
  RunnerOutcome outcome_;
};

}  // namespace warpgauge::kernel
