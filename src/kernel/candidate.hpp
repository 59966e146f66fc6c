#pragma once

#include <memory>
#include <vector>

#include "model/test_result.hpp"

namespace warpgauge::kernel {

/// A kernel or program in any language, built and ready to be checked, timed and profiled on one target. Each step adds
/// to result(). A bug in the code under test is recorded there as a finding, and is never thrown.
class Candidate {
 public:
  explicit Candidate(TestResult blank) : result_(std::move(blank)) {}
  Candidate(const Candidate&) = delete;
  Candidate& operator=(const Candidate&) = delete;
  virtual ~Candidate() = default;

  /// Makes this candidate use the baseline's inputs and, if no reference was given, the baseline's outputs as the
  /// expected values. Call it before check(). Returns false and changes nothing if the two cannot take the same inputs.
  /// `baseline` must outlive this object.
  virtual bool follow(const Candidate& /*baseline*/) { return false; }

  /// Turns off the comparison of output values with a reference. Call it before check().
  virtual void drop_reference() {}

  /// The floating-point types of its buffers, such as "half" or "half,float". It is empty where they are unknown.
  [[nodiscard]] virtual std::string precision() const { return {}; }

  virtual void check() = 0;
  /// Runs mutation testing on a candidate that passed: injects bugs and records those that the checks miss. Returns
  /// false if this kind of candidate cannot be mutated.
  virtual bool mutate() { return false; }

  /// For a candidate that passed on a GPU, adds the cost model's estimate for that GPU to its result, if it can.
  virtual void estimate() {}

  /// time(), time_together() and profile() are called only on a GPU, and only while the verdict is a pass. Calling
  /// time() again takes a new measurement in a new process.
  virtual void time() {}
  /// Times the candidates in `all`, which includes this one, in a single process and on the same buffers. Each round
  /// runs them in a new random order, and sample i of every result comes from round i. Returns false without doing
  /// anything if they cannot share a process. A candidate that fails gets a finding, and the others are timed without
  /// it.
  virtual bool time_together(const std::vector<Candidate*>& /*all*/) { return false; }
  /// Reads the GPU's hardware counters.
  virtual void profile() {}

  [[nodiscard]] TestResult& result() { return result_; }
  [[nodiscard]] const TestResult& result() const { return result_; }
  [[nodiscard]] bool passes() const { return result_.verdict() == Verdict::pass; }

  /// Returns all results. A program has one for each of its benchmark sections.
  [[nodiscard]] virtual std::vector<TestResult> results() const { return {result_}; }

 protected:
  TestResult result_;
};

/// A candidate whose result is known without running it, because it does not compile or is skipped.
class NotRunCandidate : public Candidate {
 public:
  using Candidate::Candidate;
  void check() override {}
};

using Candidates = std::vector<std::unique_ptr<Candidate>>;

}  // namespace warpgauge::kernel
