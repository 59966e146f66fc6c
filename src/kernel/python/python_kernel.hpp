#pragma once

#include "kernel/python/python_job.hpp"

namespace warpgauge::kernel {

/// A function or model, with everything needed to run it and what its check has found out about it.
struct PythonKernel {
  PythonKernel(fs::path interpreter, PythonSubject tested, target::Session& on);

  fs::path python;
  PythonSubject subject;
  /// Set if the sizes that the user gave are too large to run whole. `subject` and `arguments` then have smaller ones.
  std::optional<PythonArguments> requested;
  PythonArguments arguments;
  target::Session* session;

  bool samples = true;  ///< Whether its check on the CPU engine includes a sampled launch.
  CodeTraits traits;
  /// The output depends on earlier calls, so the expected output of a timed call is unknown.
  bool is_stateful = false;

  /// Uses the baseline's inputs and, if this kernel has no reference, the baseline's expected outputs. Returns false
  /// and changes nothing if the two cannot take the same inputs.
  bool follow(const PythonKernel& baseline);
  /// The test whose inputs this one takes: itself, unless it follows another.
  [[nodiscard]] const PythonKernel& leader() const { return baseline_ == nullptr ? *this : baseline_->leader(); }

  [[nodiscard]] std::uint64_t seed() const { return leader().subject.settings.seed.value_or(0); }
  [[nodiscard]] InputSetPlan input_set(Scale scale, std::uint64_t seed, bool uneven = false) const;
  void add_inputs(PythonJob& job, const std::vector<InputSetPlan>& sets) const;

  [[nodiscard]] ContenderPlan tested(Scale scale) const;
  /// Returns the reference, or the tested code itself if there is no reference.
  [[nodiscard]] ContenderPlan reference_code(Scale scale) const;

 private:
  [[nodiscard]] LoadedCode load(const PythonCode& code) const { return {code, arguments.constants_of(*code.file)}; }

  const PythonKernel* baseline_ = nullptr;
  bool uses_baseline_reference_ = false;
};

struct PythonEntry {
  PythonKernel* test;
  TestResult* result;
};

/// Converts a failure into one of the reference or other code that is not under test, which gives no verdict.
Finding as_reference_failure(Finding failure, const Place& fallback);

/// The sizes of a call.
CaseSummary summarize_call(const InputSetPlan& set, const CallRecord& call);

}  // namespace warpgauge::kernel
