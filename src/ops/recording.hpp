#pragma once

#include "model/ranking.hpp"
#include "ops/operation.hpp"

namespace warpgauge::ops {

/// What every operation that tests kernels ends with.
struct Recording {
  bool disabled = false;

  Parameter parameter() { return {"no-record", &disabled, "", "Do not keep this run in the store"}; }

  /// Stores the results as one run, and adds `run_id`, `results` and any rankings to `json`. If the store cannot be
  /// written, that is a warning: the results are still shown. Returns a line that names the run.
  std::string finish(const std::string& command, const KernelReport& report, const Context& context, Json& json) const;
};

}  // namespace warpgauge::ops
