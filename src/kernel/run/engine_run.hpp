#pragma once

#include "kernel/settings.hpp"
#include "model/engine_report.hpp"
#include "target/machine.hpp"

namespace warpgauge::kernel {

inline constexpr const char* engine_gives_no_time = "the CPU engine does not measure time";

/// Makes `command` find the CPU engine where it looks for CUDA's libraries.
void direct_to_engine(Command& command, const target::Machine& machine, const Settings& settings);

/// What the engine reported while that command ran.
EngineReport collect_engine_report(target::Machine& machine);

/// Ours first or last, beside what the user has.
void add_library_folder(Command& command, const target::Machine& machine, const std::string& folder, bool first);

/// For a process that did not end by itself with a status: a `timeout`, or else of kind `kind`.
Finding ending_finding(const ProcessResult& process, const std::string& subject, const std::string& kind,
                       Seconds timeout);

bool has_error(const std::vector<Finding>& findings);

/// Adds those of `more` whose kind, buffer and place are not among `findings` yet.
void add_new(std::vector<Finding>& findings, const std::vector<Finding>& more);

}  // namespace warpgauge::kernel
