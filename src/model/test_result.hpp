#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/engine_report.hpp"
#include "model/finding.hpp"
#include "model/hardware_counters.hpp"
#include "model/timing.hpp"

namespace warpgauge {

enum class Verdict { pass, fail, error, skipped };
inline constexpr std::array verdict_names = {"pass", "fail", "error", "skipped"};

/// One argument or part of the launch, as the flag that would set it.
struct Setting {
  std::string flag;   ///< "arg"
  std::string value;  ///< "A=[N]:random"
  bool inferred = false;
};

/// One set of sizes that was launched.
struct CaseSummary {
  std::vector<std::pair<std::string, double>> scalars;
  std::vector<std::pair<std::string, std::uint64_t>> element_counts;
  Dim3 grid;
  Dim3 block;
  std::uint64_t shared_bytes = 0;
  std::vector<std::uint64_t> seeds;
  bool timed = false;
  bool sampled = false;                    ///< Only some of its blocks ran, and its values were not compared.
  std::vector<std::string> value_classes;  ///< The extra classes of input that were checked, such as "negative".
};

struct AppliedTolerance {
  std::string buffer;
  double rtol = 0;
  double atol = 0;
};

struct Resources {
  std::string architecture;  ///< What the figures hold for: "sm_90".
  int registers = 0;
  std::uint64_t spill_store_bytes = 0;
  std::uint64_t spill_load_bytes = 0;
  std::uint64_t stack_bytes = 0;
  std::uint64_t static_shared_bytes = 0;
  std::optional<double> occupancy;  ///< Resident warps over the most possible; only a GPU's driver knows.
};

struct BuildSummary {
  std::string compiler;
  bool on_target = false;  ///< Built by another machine's own compiler.
  std::string architecture;
  std::vector<std::string> flags;
  std::string source_hash;  ///< Of the file and its local includes.
  std::uint64_t compile_ns = 0;
  bool cached = false;            ///< Then `compile_ns` is what the cached build took.
  bool is_mapped_hip = false;     ///< Whether nvcc built HIP source, because there was no AMD GPU.
  std::optional<int> wave_size;   ///< The lanes of a warp that the code was built for: 32, or 64 on most AMD GPUs.
  std::vector<Finding> findings;  ///< Warnings from a build that succeeded.
};

/// A fault that was planted in a kernel, to see whether its test notices.
struct Mutant {
  std::string kind;  ///< "dropped-barrier", "off-by-one", "swapped-operands" or "dropped-store".
  Place place;
  std::string change;     ///< In the PTX.
  std::string caught_by;  ///< The kind of finding; empty where the test let it through.
};

/// One kernel, or one program, on one target.
struct TestResult {
  std::string file;
  std::string kernel;   ///< Empty for a program, and for a file that did not compile.
  std::string id;       ///< From a kernel config.
  std::string variant;  ///< What distinguishes it from its file's other results: "N=1024 -DTILE=16", or a git ref.
  std::string target;
  std::optional<Device> device;
  std::optional<std::string> reference;
  std::optional<std::string> launcher;  ///< The host function that gave the launch.
  std::optional<BuildSummary> build;
  bool skipped = false;
  std::vector<Finding> findings;
  /// What the verdict leaves out. Each entry names the thing, then the reason: "values: there is no reference".
  std::vector<std::string> not_checked;
  std::vector<Setting> settings;
  std::vector<CaseSummary> cases;
  std::vector<AppliedTolerance> tolerances;
  std::optional<Timing> timing;
  std::string no_timing_reason;
  /// From the CPU engine. For a kernel, it is of the largest launch whose blocks the engine could run.
  std::optional<Estimate> estimate;
  /// The estimate for the first launch that was checked, if `estimate` is of a larger one.
  std::optional<Estimate> small_estimate;
  std::optional<SampledLaunch> sampled;  ///< Set if only some blocks of the largest launch ran.
  std::optional<Resources> resources;
  std::optional<HardwareCounters> hardware_counters;  ///< Null where none were asked for.
  std::vector<LaunchRecord> launches;                 ///< From the CPU engine.
  std::optional<int> exit_status;                     ///< Of a program that exited.
  std::optional<std::vector<Mutant>> mutants;
  bool has_magpie_fields = false;  ///< Whether its JSON repeats the hardware counters under Magpie's names.

  [[nodiscard]] Verdict verdict() const;
  /// "add.cu: add (N=1024)"
  [[nodiscard]] std::string label() const;
  /// Why `estimate` is null.
  [[nodiscard]] const char* no_estimate_reason() const;
  /// The engine's counts. For a kernel they are its first launch's. For a program, each kernel's first launch is
  /// multiplied by its number of calls.
  [[nodiscard]] std::optional<Counters> total_counters() const;
};

/// Whether an error finding says that nothing could be learnt, rather than that the code is wrong.
bool withholds_verdict(const Finding& finding);

const char* name_of(Verdict verdict);
const char* name_of(Severity severity);
ExitCode exit_code_of(const std::vector<TestResult>& results);

}  // namespace warpgauge
