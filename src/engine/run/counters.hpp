#pragma once

#include <span>

#include "engine/program/program.hpp"
#include "model/engine_report.hpp"

namespace warpgauge::engine {

/// Adds the counts of every site to the record's totals and, if `by_line` is set, to its source lines.
void add_counters(const Program& program, std::span<const SiteCounts> counts, bool by_line, LaunchRecord& record);

/// The warp instructions that these counts stand for. A matrix instruction counts as many as take the engine as long.
u64 engine_work(const Program& program, std::span<const SiteCounts> counts);

}  // namespace warpgauge::engine
