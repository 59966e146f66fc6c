#pragma once

#include "base/json.hpp"
#include "model/trace_report.hpp"

namespace warpgauge {

struct TraceRun {
  std::vector<TraceReport> reports;
  std::optional<RankComparison> ranks;
};

/// The JSON of `trace`, as far as advice needs it. Of a diff it reads side B. It throws where a field is amiss.
TraceRun read_trace_run(const Json& document);

}  // namespace warpgauge
