#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernel/candidate.hpp"
#include "kernel/settings.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

struct ProgramTraits {
  bool reports_launches = true;  ///< On a GPU, only programs that warpgauge built report their launches.
  bool needs_gpu_work = true;    ///< The test of a PyTorch kernel may use only CPU tensors.
  /// The command is the user's own, so it may run compilers and many programs.
  bool is_project_command = false;
  bool may_only_build = false;    ///< It is not an error if the command builds a project and runs none of it.
  bool follows_gpu_work = false;  ///< An earlier step of the test did GPU work, so this step does not have to.
  std::vector<std::string> launched_earlier;  ///< The mangled names of the kernels that those steps launched.
  std::vector<std::string> defined_kernels;   ///< The names in the program's source, where that is known.
  bool may_run_again = false;  ///< It was built from the tested file, and is not a command that may do anything.
  /// Builds and installs the program with -G, and returns its path. It is set only if the source looks suspect.
  std::function<std::optional<std::string>()> debug_build;
  std::optional<Seconds> time_limit;  ///< Applies if it is shorter than the settings' own.
};

/// Runs a built program and completes `result`, which already names the file and the target. The exit status affects
/// the verdict. Each benchmark section after the first gets its own result.
std::vector<TestResult> run_program(Command command, target::Session& session, const Settings& settings,
                                    TestResult result, const ProgramTraits& traits = {});

/// A program with its own main(). One run both checks it and times its sections.
class ProgramExecution : public Candidate {
 public:
  ProgramExecution(Command command, target::Session& session, Settings settings, TestResult blank,
                   ProgramTraits traits = {});

  void check() override;
  bool mutate() override;
  void time() override;
  void profile() override;
  [[nodiscard]] std::vector<TestResult> results() const override;

 private:
  Command command_;
  target::Session& session_;
  Settings settings_;
  ProgramTraits traits_;
  TestResult blank_;
  std::vector<TestResult> later_sections_;
  bool timing_is_unused_ = false;
};

}  // namespace warpgauge::kernel
