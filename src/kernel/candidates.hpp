#pragma once

#include "kernel/candidate.hpp"
#include "kernel/request.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

struct Entrant {
  std::unique_ptr<Candidate> candidate;
  const FileRequest* request;
};

enum class Purpose {
  test,
  compare,  ///< The kernels do one job, so a buffer's size that cannot be inferred for one is taken from another.
  recall,   ///< Of an older version, which may lack parameters that the flags name.
};

/// Builds every kernel and program of the files for one target, so that wrong input is refused before anything runs.
std::vector<Entrant> prepare(const TestRequest& request, Purpose purpose, const std::string& target_name,
                             target::Session& session);

}  // namespace warpgauge::kernel
