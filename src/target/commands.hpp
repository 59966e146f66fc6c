#pragma once

#include "model/engine_report.hpp"
#include "target/machine.hpp"

namespace warpgauge::target {

/// Where a program is on the machine, for a command with the folder and environment of `setting`. Each candidate is a
/// path, or a name on its PATH.
std::optional<std::string> locate_program(Machine& machine, const std::vector<std::string>& candidates,
                                          const Command& setting = {});

/// Adds `folder` to the command's library search path, before or after the user's own folders.
void add_library_folder(Command& command, const Machine& machine, const std::string& folder, bool first);

/// Makes `command` find the CPU engine where it looks for CUDA's libraries.
void direct_to_engine(Command& command, const Machine& machine, const std::string& checks, std::int64_t seed);

/// Makes the compilers and linkers that `command` starts build what the engine can run, and makes the programs that it
/// starts load the engine whatever their run paths say. src/engine/cuda/adapter/adapter.hpp tells how.
void adapt_project_to_engine(Command& command, const Machine& machine);

/// Tells the Python runner where to keep what it compiles, and which nvcc builds PyTorch extensions.
void provide_python_caches(Command& command, const Machine& machine);

/// Makes each Python that `command` starts use the engine from PyTorch and Triton, if it is directed to the engine, and
/// build extensions quickly.
void adapt_python_programs(Command& command, const Machine& machine);

/// What the engine reported while that command ran.
EngineReport collect_engine_report(Machine& machine);

}  // namespace warpgauge::target
