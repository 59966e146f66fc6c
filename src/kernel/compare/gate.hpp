#pragma once

#include "kernel/request.hpp"
#include "model/ranking.hpp"

namespace warpgauge::kernel {

/// For a ranking of two, an older version as the baseline and `result`: adds to `result`, and to its standing, a
/// `regression` where it is past a limit, or else why that cannot be told.
void apply_gate(Ranking& ranking, const Limits& limits, TestResult& result);

bool is_of_a_gate(const Finding& finding);

/// Says that `result` was not gated.
void note_no_baseline(TestResult& result, const std::string& why);

}  // namespace warpgauge::kernel
