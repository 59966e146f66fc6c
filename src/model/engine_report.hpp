#pragma once

// How warpgauge and the CPU engine, which runs inside the tested process, talk: settings go in through the
// environment, and records come back through a file, one JSON object a line, so a killed process loses none.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/counters.hpp"
#include "model/dim3.hpp"
#include "model/estimate.hpp"
#include "model/finding.hpp"

namespace warpgauge {

namespace engine_variable {
/// The file that records are appended to. Without it, findings are printed on stderr.
inline constexpr const char* report = "WARPGAUGE_ENGINE_REPORT";
/// "all" (the default), or a comma-separated list of `engine_checks`.
inline constexpr const char* checks = "WARPGAUGE_ENGINE_CHECKS";
/// The name of the GPU that the engine models. The default is "h100".
inline constexpr const char* gpu = "WARPGAUGE_ENGINE_GPU";
/// The ptxas that counts a kernel's registers. The default is the one on PATH or in the CUDA toolkit.
inline constexpr const char* ptxas = "WARPGAUGE_ENGINE_PTXAS";
/// Picks the schedule of warps and blocks.
inline constexpr const char* seed = "WARPGAUGE_ENGINE_SEED";
/// Seconds from the command's start after which a running kernel is stopped, as `timeout` or `out-of-time`.
inline constexpr const char* timeout = "WARPGAUGE_ENGINE_TIMEOUT";
/// The number of worker threads. The default is one per usable core.
inline constexpr const char* threads = "WARPGAUGE_ENGINE_THREADS";
/// The bytes that all allocations together may take.
inline constexpr const char* memory = "WARPGAUGE_ENGINE_MEMORY";
/// With 1, each launch reports its `Extent`s.
inline constexpr const char* extents = "WARPGAUGE_ENGINE_EXTENTS";
/// Turns the cost model on. With "program" it covers every launch and copy. With the name of a timing mode, such as
/// "cold", it covers the first launch alone.
inline constexpr const char* estimate = "WARPGAUGE_ENGINE_ESTIMATE";
/// Makes each launch run only a sample of its blocks, of about this many warp instructions in all.
inline constexpr const char* sample = "WARPGAUGE_ENGINE_SAMPLE";
}  // namespace engine_variable

/// Bounds, alignment and use after free are all `bounds`, which is always on: it guards the engine itself.
inline constexpr auto engine_checks = std::to_array<std::string_view>({"bounds", "leak", "init", "race", "sync"});

/// Launches of one kernel. A record may stand for several launches: `calls` counts them all, and the other
/// fields describe the first.
struct LaunchRecord {
  std::string kernel;  ///< Mangled.
  std::uint64_t calls = 1;
  Dim3 grid;
  Dim3 block;
  Counters counters;
  std::vector<LineCounters> lines;
};

/// The bytes of one allocation or shared variable between the lowest and the highest that one launch accessed.
struct Extent {
  enum class Space : std::uint8_t { global, static_shared, dynamic_shared };

  Space space = Space::global;
  std::string name;
  std::uint64_t size = 0;  ///< Of the whole allocation or static variable.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// What became of the launches that were sampled.
struct SampleRecord {
  SampledLaunch size;
  double warp_instructions = 0;  ///< An estimate for the whole launches.
  /// Why the sample was given up, if it was. Its counts and its estimate then mean nothing.
  std::string why_abandoned;
};

/// The process in which a finding was made.
struct ProgramRun {
  std::vector<std::string> command;
  std::vector<std::string> test_command;  ///< What CTest started, where the process runs under CTest.
  std::string test;                       ///< The test that pytest was running.

  friend bool operator==(const ProgramRun&, const ProgramRun&) = default;
};

/// A test that CTest knows.
struct ProjectTest {
  std::string name;
  std::vector<std::string> command;
};

/// One run of a build tool under the tested command.
struct BuildToolRun {
  std::string folder;
  std::string errors;    ///< What nvcc printed, if it failed.
  std::string left_out;  ///< An entry for `not_checked`, if the engine gets other code than a GPU would.
  std::uint64_t programs_started_before = 0;  ///< Counted as the report is read.
};

/// CTest's own output is kept beside the report, in a file whose name is the report's and then this.
inline constexpr const char* ctest_log_suffix = ".ctest";

struct EngineReport {
  std::vector<Finding> findings;                 ///< Records of one kind, kernel, buffer and place are folded.
  std::vector<LaunchRecord> launches;            ///< There is one per kernel, in the order of their first launches.
  std::vector<std::vector<Extent>> extents;      ///< One list for each launch, where they were asked for.
  std::vector<std::vector<ProgramRun>> origins;  ///< For each finding, the processes that made it.
  std::uint64_t programs_started = 0;            ///< The processes that loaded the engine, whether or not they used it.
  std::vector<std::string> kernels;      ///< The mangled names of all kernels in those processes, launched or not.
  bool has_library_work = false;         ///< Whether a substitute library computed on device memory.
  std::vector<std::string> not_checked;  ///< What the engine's checks had to leave out. No entry repeats.
  std::vector<BuildToolRun> build_steps;
  std::vector<ProjectTest> tests;
  std::string ctest_log;
  std::optional<Estimate> estimate;  ///< Its `gpu` is not set.
  std::optional<SampleRecord> sample;
};

/// One line of the report, with its newline.
std::string report_line(const Finding& finding, const ProgramRun& origin = {});
std::string report_line(const LaunchRecord& launch);
std::string report_line(const std::vector<Extent>& extents);
std::string report_line(const KernelEstimate& estimate);
std::string report_line(const CopyEstimate& copies);
std::string report_line(const SampleRecord& sample);
std::string report_line(const BuildToolRun& step);
std::string report_line(const ProjectTest& test);
std::string not_checked_report_line(const std::string& entry);
/// Names a library function whose work the cost model leaves out.
std::string not_estimated_report_line(const std::string& function);
std::string kernels_report_line(const std::vector<std::string>& kernels);
/// Marks the warning that withdraws an earlier error.
inline constexpr const char* unused_value_hint = "this is harmless in a warm-up launch";
inline constexpr std::string_view program_started_report_line = "{\"program_started\":true}\n";
inline constexpr std::string_view library_work_report_line = "{\"library_work\":true}\n";
/// A macro, so that it joins other text without allocating.
#define WARPGAUGE_ENGINE_OUT_OF_MEMORY "the CPU engine ran out of memory"
/// For when there is no memory left to make a line. Nothing after it is read.
inline constexpr std::string_view out_of_memory_report_line =
    R"({"finding":{"kind":"unsupported","severity":"error","count":1,"message":")" WARPGAUGE_ENGINE_OUT_OF_MEMORY
    R"(","file":null,"line":null,"hint":"use a smaller size, or allow more: ulimit -v"}})"
    "\n";

/// Appends to the report at `path`, or with an empty path to stderr, and allocates nothing. If that fails it ends the
/// process, since carrying on would turn lost findings into a pass.
void append_to_report(const char* path, std::string_view lines);

/// Reads whole lines; a last one that was cut off is left out.
EngineReport parse_engine_report(std::string_view text);

}  // namespace warpgauge
