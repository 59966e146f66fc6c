#pragma once

#include <string>
#include <vector>

#include "kernel/settings.hpp"
#include "model/test_result.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

/// Runs a built program, and completes `result`, which names the file and the target. Its exit status counts. Each
/// benchmark section after the first gives a result of its own.
std::vector<TestResult> run_program(Command command, target::Session& session, const Settings& settings,
                                    TestResult result);

}  // namespace warpgauge::kernel
