#pragma once

#include "kernel/candidates.hpp"
#include "kernel/compare/standings.hpp"

namespace warpgauge::kernel {

/// Times those that have passed, interleaved: in one process where they can share one, else in one process each a
/// round. Programs with nothing to time are measured by the profiler, if it may be used. Returns what the times are.
Basis race(const std::vector<Candidate*>& field, const TestRequest& request, std::vector<Score>& scores);

/// Checks all on the baseline's inputs, and ranks them. If the baseline fails, the next that passes takes its place.
Ranking hold_contest(std::vector<const Entrant*> field, std::size_t baseline, const TestRequest& request);

}  // namespace warpgauge::kernel
