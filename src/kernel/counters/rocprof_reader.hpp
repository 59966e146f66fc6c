#pragma once

#include <string_view>

#include "kernel/counters/dispatch.hpp"

namespace warpgauge::kernel {

/// The counters to ask of rocprofv3 on that architecture: a list for each run, since the hardware counts few at once.
std::vector<std::vector<std::string>> rocprofv3_passes(std::string_view architecture);

/// Reads a counter_collection.csv, which has a row for each counter of each dispatch. A damaged table throws an Error.
Dispatches read_rocprofv3(std::string_view text, const std::string& file);

/// Reads the pmc_perf.csv of `rocprof-compute profile`, with the sysinfo.csv beside it, which may be empty.
Dispatches read_rocprof_compute(std::string_view text, std::string_view sysinfo, const std::string& file);

}  // namespace warpgauge::kernel
