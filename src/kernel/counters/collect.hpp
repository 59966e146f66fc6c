#pragma once

#include "model/test_result.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

/// Runs `command` again, under the profiler that fits the session's GPU, and sets `result.hardware_counters`. Each of
/// the profiler's runs gets the command's timeout; AMD's make several. Whatever keeps the counters from being read is
/// a `no-counters` warning with its fix, and never changes the verdict or the timing.
void collect_hardware_counters(const Command& command, target::Session& session, TestResult& result);

}  // namespace warpgauge::kernel
