#pragma once

#include <functional>

#include "model/test_result.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

/// Runs a program on the CPU engine, with these variables added to its environment. Without a time limit, it has the
/// usual one.
using ProgramRunner =
    std::function<TestResult(const std::map<std::string, std::string>& environment, std::optional<Seconds> time_limit)>;

/// Runs a program once for each bug that can be planted in the kernels that it launches, and adds the outcomes to
/// `result`. The engine loads the changed PTX in place of the program's own, so nothing is built again.
void mutate_program(const ProgramRunner& run, target::Machine& machine, TestResult& result);

}  // namespace warpgauge::kernel
