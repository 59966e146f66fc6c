#pragma once

#include "kernel/candidate.hpp"
#include "kernel/request.hpp"

namespace warpgauge::kernel {

/// Timing every variant of a large sweep takes long on a GPU. This returns those that are worth it: the baseline, which
/// is the first, and the quarter that the cost model expects to be fastest. Each of the others gets its reason for
/// having no time. Only candidates that passed on a GPU are left out.
std::vector<Candidate*> shortlist(std::vector<Candidate*> candidates, const TestRequest& request);

}  // namespace warpgauge::kernel
