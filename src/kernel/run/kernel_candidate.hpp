#pragma once

#include <chrono>
#include <memory>

#include "kernel/candidate.hpp"
#include "kernel/compare/precision.hpp"
#include "kernel/infer/size_reduction.hpp"
#include "kernel/run/sampled_result.hpp"
#include "kernel/run/trial_check.hpp"

namespace warpgauge::kernel {

/// A single kernel that the runner launches. The checks are in kernel_candidate.cpp, sampled launches are in
/// kernel_sampling.cpp, timing is in kernel_timing.cpp, and mutation testing is in kernel_mutation.cpp.
class KernelCandidate : public Candidate {
 public:
  /// Makes a first guess at the launch and builds the reference, so that bad input is rejected before anything runs.
  KernelCandidate(Subject subject, const Toolchain& toolchain, target::Session& session, TestResult blank);

  bool follow(const Candidate& baseline) override;
  void drop_reference() override;
  [[nodiscard]] std::string precision() const override { return precision_of(subject_.signature()); }
  void check() override;
  bool mutate() override;
  void estimate() override;
  void time() override;
  bool time_together(const std::vector<Candidate*>& all) override;
  void profile() override;

 private:
  [[nodiscard]] TrialChecker checker() const { return {subject_, session_, reference_.get()}; }
  [[nodiscard]] std::vector<Trial> followed_trials(Recipe& recipe) const;
  /// Returns the largest valid launch. Call it only after the checks have finalized the recipe.
  [[nodiscard]] Trial timed_trial() const;
  void take_timing(RunnerOutcome& outcome, std::size_t own_case);
  void check_whole_launches();
  /// Decides whether the sizes that the user gave run whole. If not, it sets `requested_`, and reduces them if it can.
  void plan_sizes();
  /// Returns false, and changes nothing, if the kernel cannot be launched with these sizes.
  bool reduce_sizes(const NamedSizes& sizes);
  [[nodiscard]] SampledOutcome sample(target::Session& engine, const Trial& trial, std::uint64_t budget) const;
  void sample_requested_size();
  void sample_timed_size();
  void describe_launch();
  void note_omissions();
  void conclude();

  Subject subject_;
  target::Session& session_;
  std::shared_ptr<Reference> reference_;
  const KernelCandidate* leader_ = nullptr;  ///< The candidate whose inputs this one uses, if any.
  Attempt attempt_;                          ///< The first guess. After check(), the attempt that decided the verdict.
  /// Set if the user's sizes are too large to run whole. It is the first guess at those sizes.
  std::optional<Attempt> requested_;
  NamedSizes reduced_sizes_;    ///< What `attempt_` has in place of those sizes. If it is empty, nothing runs whole.
  std::optional<Trial> timed_;  ///< On the CPU engine, this is the launch that is sampled.
  Seconds checks_took_{};
};

}  // namespace warpgauge::kernel
