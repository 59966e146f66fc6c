#pragma once

#include "kernel/check/buffer_judge.hpp"
#include "kernel/python/step_report.hpp"

namespace warpgauge::kernel {

/// A call of the kernel, and the reference's call on the same inputs.
struct CallPair {
  const CallRecord* actual = nullptr;
  const CallRecord* expected = nullptr;  ///< Null without a reference.
  protocol::Inputs inputs;
};

/// Whether the two have tensors of the same names, types and shapes.
bool same_layout(const CallRecord& a, const CallRecord& b);

/// Judges calls of one layout together. No output gets a tolerance under the one that `least` has for it: a few values
/// do not tell their own scale.
Judgement judge_calls(const std::vector<CallPair>& calls, const Settings& settings,
                      const std::vector<AppliedTolerance>& least = {});

/// The share of a call's float outputs that are NaN or infinite.
double non_finite_share(const CallRecord& call);

}  // namespace warpgauge::kernel
