#pragma once

#include <span>

#include "engine/program/program.hpp"
#include "model/engine_report.hpp"

namespace warpgauge::engine {

/// Sums what each site counted into the record's totals and, if wanted, its source lines.
void add_counters(const Program& program, std::span<const SiteCounts> counts, bool by_line, LaunchRecord& record);

}  // namespace warpgauge::engine
