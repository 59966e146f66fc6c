// The fields of a kernel's or a program's test, and of rankings.

#include "base/symbols/demangle.hpp"
#include "model/json/fields.hpp"

namespace warpgauge {
namespace {

/// A standing together with the ranking that it is in.
struct RankedCandidate {
  const Ranking* ranking = nullptr;
  const Standing* standing = nullptr;

  void declare(Fields& fields) const {
    fields.name_type("standing");
    const Standing none;
    const Standing& own = standing != nullptr ? *standing : none;
    const TestResult& result = own.result;
    fields.derive(
        "file", [&] { return result.file; }, "The candidate's file.");
    fields.derive(
        "kernel", [&] { return result.kernel; }, "Its kernel. It is null for a program.", null_if_empty);
    fields.derive(
        "id", [&] { return result.id; }, "Its id in a kernel config.", null_if_empty);
    fields.derive(
        "variant", [&] { return result.variant; }, "Its macros, block or git ref.", null_if_empty);
    fields.derive(
        "target", [&] { return ranking->target; }, "Where it ran.");
    fields.derive(
        "problem", [&] { return ranking->problem; }, "The sizes, in a sweep.", null_if_empty);
    fields.derive(
        "rank", [&] { return standing - ranking->standings.data() + 1; }, "Its place. The best is 1.");
    fields.derive(
        "verdict", [&] { return result.verdict(); }, "The verdict of its test.");
    fields.derive(
        "baseline", [&] { return own.is_baseline; }, "Whether the others are compared with it.");
    declare_speedup(fields, own.speedup);
    fields.derive(
        "no_speedup_reason", [&] { return own.speedup ? "" : own.no_speedup_reason; }, "Why the speedup is null.",
        null_if_empty);
    fields.derive(
        "estimated_speedup", [&] { return own.estimated_speedup; }, "The cost model's speedup over the baseline.");
    fields.derive(
        "estimated_ns", [&] { return result.estimate ? std::optional(result.estimate->time_ns()) : std::nullopt; },
        "The cost model's time. It is not a measurement.");
    fields.derive(
        "gpu", [&] { return result.estimate ? result.estimate->gpu : ranking->gpu; }, "The GPU that was modelled.",
        null_if_empty);
    fields.derive(
        "median_ns",
        [&] { return result.timing ? std::optional(stats::median(result.timing->samples_ns)) : std::nullopt; },
        "Its median time on a GPU.");
    fields.derive(
        "counters", [&] { return result.total_counters(); }, "Its counts on the CPU engine.");
    fields.derive(
        "differences", [&] { return own.differences; }, "What else differs from the baseline.");
    fields.derive(
        "reasons", [&] { return own.reasons; }, "What the counters say about why it differs.");
  }
};

enum class RankedBy { counters, profiler, time };

EnumNames enum_names(RankedBy) {
  static constexpr std::array names = {"counters", "profiler", "time"};
  return names;
}

std::optional<RankedBy> ranked_by(Basis basis) {
  if (basis == Basis::none) return std::nullopt;
  return basis == Basis::time ? RankedBy::time : basis == Basis::profiler ? RankedBy::profiler : RankedBy::counters;
}

std::vector<std::string> names_of_ties(const Ranking& ranking) {
  std::vector<std::string> names;
  for (const Standing& standing : ranking.standings) {
    if (standing.ties_with_first) names.push_back(standing.name);
  }
  return names;
}

std::vector<RankedCandidate> ranked_candidates(std::span<const Ranking> rankings) {
  std::vector<RankedCandidate> all;
  for (const Ranking& ranking : rankings) {
    for (const Standing& standing : ranking.standings) all.push_back({&ranking, &standing});
  }
  return all;
}

struct Connection {
  std::string target;
  int round_trips = 0;

  void declare(Fields& fields) {
    fields.add("target", target, "The target that was connected to.");
    fields.add("round_trips", round_trips, "How many round trips the work took once it was connected.");
  }
};

std::vector<Connection> connections_of(const KernelReport& report) {
  std::vector<Connection> all;
  all.reserve(report.round_trips.size());
  for (const auto& [target, count] : report.round_trips) all.push_back({target, count});
  return all;
}

}  // namespace

void declare(Fields& fields, Setting& setting) {
  fields.add("flag", setting.flag, "The flag that would set it, without dashes.");
  fields.add("value", setting.value, "The flag's value.");
  fields.add("inferred", setting.inferred, "Whether warpgauge inferred it.");
}

void declare(Fields& fields, CaseSummary& shape) {
  fields.add("scalars", shape.scalars, "The value of each scalar argument.", required | non_finite);
  fields.add("element_counts", shape.element_counts, "The number of elements in each buffer.", required);
  fields.add("grid", shape.grid, "Blocks in the grid.", required);
  fields.add("block", shape.block, "Threads per block.", required);
  fields.add("shared_bytes", shape.shared_bytes, "Dynamic shared memory per block.");
  fields.add("seeds", shape.seeds, "The seed of each set of inputs.");
  fields.add("timed", shape.timed, "Whether this is the case that was timed.", required);
  fields.add("sampled", shape.sampled, "Whether only some of its blocks ran, with no values compared.");
  fields.add("value_classes", shape.value_classes, "The further classes of input that ran, such as negative.");
}

void declare(Fields& fields, AppliedTolerance& tolerance) {
  fields.add("buffer", tolerance.buffer, "The output that it applied to.");
  fields.add("rtol", tolerance.rtol, "The relative tolerance.", non_finite);
  fields.add("atol", tolerance.atol, "The absolute tolerance.", non_finite);
}

void declare(Fields& fields, Resources& used) {
  fields.add("architecture", used.architecture, "The architecture that these figures hold for.", required);
  fields.add("registers", used.registers, "Registers per thread.", required);
  fields.add("spill_store_bytes", used.spill_store_bytes, "Register spill stores per thread.");
  fields.add("spill_load_bytes", used.spill_load_bytes, "Register spill loads per thread.");
  fields.add("stack_bytes", used.stack_bytes, "Stack per thread.");
  fields.add("static_shared_bytes", used.static_shared_bytes, "Static shared memory per block.");
  fields.add("occupancy", used.occupancy, "The theoretical occupancy, from 0 to 1. Only a GPU's driver gives it.");
}

void declare(Fields& fields, BuildSummary& build) {
  fields.add("compiler", build.compiler, "The compiler and its version.", required);
  fields.add("architecture", build.architecture, "The architecture that was built for.", required);
  fields.add("flags", build.flags, "The user's compiler flags.");
  fields.add("source_hash", build.source_hash, "A hash of the file and its local includes.", null_if_empty);
  fields.add("hip_mapped_to_cuda", build.is_mapped_hip, "Whether nvcc built HIP source, as there was no AMD GPU.");
  fields.add("on_target", build.on_target, "Whether the target's own compiler built it.");
  fields.add("cached", build.cached, "Whether the build came from the cache.");
}

void declare(Fields& fields, LaunchRecord& launch) {
  std::string shown_name = kernel_display_name(launch.kernel);
  fields.add("kernel", fields.is_reading() ? launch.kernel : shown_name, "The kernel's name.", required);
  fields.add("calls", launch.calls, "How often it was launched. The other fields are of the first launch.", required);
  fields.add("grid", launch.grid, "Blocks in the grid.", required);
  fields.add("block", launch.block, "Threads per block.", required);
  fields.add("counters", launch.counters, "The launch's counts.", required);
  fields.add("lines", launch.lines, "The counts of each source line.", required);
}

void declare(Fields& fields, Mutant& mutant) {
  fields.add("kind", mutant.kind, "The kind of fault that was planted.");
  fields.add("file", mutant.place.file, "The source file.");
  fields.add("line", mutant.place.line, "The line in that file.");
  fields.add("change", mutant.change, "The change to the PTX.");
  fields.add("caught_by", mutant.caught_by, "The finding that caught it, or null if it survived.", null_if_empty);
}

void declare(Fields& fields, Timing& timing) {
  fields.name_type("timing");
  const stats::Summary summary = fields.is_writing() ? timing.summary() : stats::Summary();
  fields.derive(
      "median_ns", [&] { return summary.median; }, "The median time of one launch.");
  fields.derive(
      "mean_ns", [&] { return summary.mean; }, "The mean.");
  fields.derive(
      "min_ns", [&] { return summary.min; }, "The shortest sample.");
  fields.derive(
      "max_ns", [&] { return summary.max; }, "The longest sample.");
  fields.derive(
      "ci95_ns", [&] { return summary.median_interval; }, "The 95% confidence interval of the median.");
  fields.derive(
      "samples", [&] { return summary.count; }, "The number of samples.");
  fields.derive(
      "noise", [&] { return summary.noise; }, "The standard deviation divided by the mean.");
  fields.add("mode", timing.mode, "How it was timed: cold, warm, graph or sustained.", required);
  fields.add("stopped_by", timing.stopped_by, "The criterion that ended the sampling.");
  fields.add("launches_per_sample", timing.launches_per_sample, "How many launches one sample averages.", required);
  fields.add("launch_latency_excluded", timing.launch_latency_excluded, "Whether the host's latency was kept out.");
  fields.add("tick_ns", timing.tick_ns, "The resolution of a sample.", required);
  fields.add("empty_kernel_ns", timing.empty_kernel_ns, "The time of an empty kernel, measured in the same way.");
  fields.add("dropped_samples", timing.dropped_samples, "Samples dropped because the GPU was throttled or shared.");
  fields.add("power_capped_samples", timing.power_capped_samples, "Samples taken at the power limit.");
  fields.add("sm_clock_mhz", timing.sm_clock_mhz, "The SM clock during the timing.");
  fields.add("buffer_bytes", timing.buffer_bytes, "The size of the buffers read plus that of the buffers written.");
  fields.derive(
      "bytes_per_s", [&] { return timing.bytes_per_s(); }, "An estimate: buffer_bytes over the median.");
  fields.add("peak_bytes_per_s", timing.peak_bytes_per_s, "The GPU's theoretical memory bandwidth.");
  fields.add("samples_ns", timing.samples_ns, "Every sample, in the order taken.", required);
  if (fields.is_reading() && timing.samples_ns.empty()) throw std::invalid_argument("it has no samples");
}

void declare(Fields& fields, ProfiledDurations& ns) {
  fields.add("avg", ns.average, "The mean of a launch.");
  fields.add("min", ns.min, "The shortest launch.");
  fields.add("max", ns.max, "The longest launch.");
  fields.add("total", ns.total, "The sum of all launches.");
}

void declare(Fields& fields, KernelCounters& kernel) {
  fields.add("name", kernel.name, "The kernel's name.", required);
  fields.add("dispatch_count", kernel.dispatch_count, "How many launches were profiled.", required);
  fields.add("dispatch_count_is_capped", kernel.dispatch_count_is_capped, "Whether later launches ran unprofiled.");
  fields.add("profiled_duration_ns", kernel.profiled_duration_ns, "Durations under the profiler, which are no timing.");
  std::vector<std::pair<std::string, std::string>> reasons;
  if (!kernel.profiled_duration_ns) reasons.emplace_back("profiled_duration_ns", kernel.no_duration_reason);
  for (const HardwareMetricName& name : hardware_metric_names) {
    Reading& reading = kernel[name.metric];
    fields.add(std::string(name.key), reading.value, "A hardware counter, averaged over the profiled launches.");
    if (!reading.value) reasons.emplace_back(name.key, reading.why_not);
  }
  fields.add("not_measured", reasons, "For each field that is null, the reason.");
  if (!fields.is_reading()) return;
  for (const auto& [key, reason] : reasons) {
    const auto name = std::ranges::find(hardware_metric_names, key, &HardwareMetricName::key);
    if (name != hardware_metric_names.end()) kernel[name->metric].why_not = reason;
    if (key == "profiled_duration_ns") kernel.no_duration_reason = reason;
  }
}

void declare(Fields& fields, HardwareCounters& counters) {
  fields.add("profiler", counters.profiler, "The vendor's profiler that was used.", null_if_empty);
  fields.add("unavailable_reason", counters.unavailable_reason, "Why there are no counters.", null_if_empty);
  fields.add("kernels", counters.kernels, "Each kernel's counters, with the longest-running first.", required);
}

void declare(Fields& fields, TestResult& result) {
  fields.name_type("test");
  // These belong to the build, but stand beside it in the JSON.
  std::uint64_t compile_ns = result.build ? result.build->compile_ns : 0;
  std::optional<int> wave_size = result.build ? result.build->wave_size : std::nullopt;
  Verdict verdict = result.verdict();
  std::string no_timing_reason = result.timing ? "" : result.no_timing_reason;

  fields.add("file", result.file, "The file or program that was tested.", required);
  fields.add("kernel", result.kernel, "The kernel. It is null for a program.", null_if_empty);
  fields.add("id", result.id, "Its id in a kernel config.", null_if_empty);
  fields.add("variant", result.variant, "The combination of a sweep, or a git ref.", null_if_empty);
  fields.add("target", result.target, "The target that it ran on.", required);
  fields.add("device", result.device, "The GPU, or the CPU engine.");
  fields.add("verdict", verdict, "The verdict `error` means that none could be reached.", required);
  fields.add("reference", result.reference, "What its outputs were compared with.");
  fields.add("launcher", result.launcher, "The file's host function that gave the launch.");
  fields.add("compile_ns", compile_ns, "How long the build took, even if it is now cached.", null_if_empty);
  fields.add("findings", result.findings, "Errors, warnings and advice.", required);
  fields.add("not_checked", result.not_checked, "What the verdict does not cover, each with the reason.");
  fields.add("timing", result.timing, "Its time on a GPU.");
  fields.add("no_timing_reason", no_timing_reason, "Why the timing is null.", null_if_empty);
  fields.add("estimate", result.estimate, "The cost model's estimate for the modelled GPU.");
  fields.derive(
      "no_estimate_reason", [&] { return std::string(result.estimate ? "" : result.no_estimate_reason()); },
      "Why the estimate is null.", null_if_empty);
  fields.add("small_estimate", result.small_estimate, "The estimate at the first size that was checked, if another.");
  fields.add("sampled", result.sampled, "How much of the largest launch ran. It is null if every block did.");
  fields.derive(
      "counters",
      [&] { return result.launches.empty() ? std::nullopt : std::optional(result.launches.front().counters); },
      "The CPU engine's counts for the first launch.");
  fields.add("hardware_counters", result.hardware_counters, "Counters from the vendor's profiler.");
  fields.add("wave_size", wave_size, "The threads per warp that it was built for.");
  fields.add("resources", result.resources, "The registers and memory that the kernel needs.");
  fields.add("exit_status", result.exit_status, "A program's exit status.");
  fields.add("settings", result.settings, "Each argument and launch setting, given or inferred.");
  fields.add("cases", result.cases, "Each set of sizes that was launched.", required);
  fields.add("tolerances", result.tolerances, "The tolerances that outputs were held to.");
  fields.add("launches", result.launches, "The CPU engine's counts for each kernel.", required);
  fields.add("mutants", result.mutants, "The faults that --mutate planted.");
  fields.add("build", result.build, "How it was compiled.");
  fields.only_if(result.has_magpie_fields, [&] { declare_magpie_fields(fields, result); });

  if (!fields.is_reading()) return;
  result.skipped = verdict == Verdict::skipped;
  result.no_timing_reason = no_timing_reason;
  if (result.build) result.build->compile_ns = compile_ns;
  if (result.build) result.build->wave_size = wave_size;
}

/// A ranking's outcome. Its candidates are listed apart, in `ranking`.
void declare(Fields& fields, Ranking& ranking) {
  fields.add("target", ranking.target, "Where the candidates ran.");
  fields.add("problem", ranking.problem, "The sizes, in a sweep.", null_if_empty);
  fields.add("gpu", ranking.gpu, "The modelled GPU, if --gpu names several.", null_if_empty);
  fields.derive(
      "ranked_by", [&] { return ranked_by(ranking.basis); }, "What the order rests on.");
  fields.derive(
      "winner", [&] { return ranking.winner() != nullptr ? std::optional(ranking.winner()->name) : std::nullopt; },
      "The best candidate. It is null if none passed or nothing could be compared.");
  fields.derive(
      "ties", [&] { return names_of_ties(ranking); }, "The candidates that are indistinguishable from the best.");
  fields.add("left_out", ranking.left_out, "The candidates that the cost model kept from being timed.");
  fields.add("changed", ranking.winner_changed, "Whether the winner at the previous size is clearly beaten here.");
}

void declare(Fields& fields, Rankings& rankings) {
  fields.derive(
      "ranking", [&] { return ranked_candidates(rankings.all); }, "Each candidate's place, best first.");
  fields.derive(
      "winners", [&] { return rankings.all; }, "The winner for each target and problem.");
}

void declare(Fields& fields, KernelReport& report) {
  fields.add("results", report.results, "One result for each kernel or program on each target.", required);
  if (fields.is_reading() && report.results.empty()) throw std::invalid_argument("its list of results is empty");
  Rankings rankings{report.rankings};
  fields.only_if(!report.rankings.empty(), [&] { declare(fields, rankings); });
  fields.derive(
      "connections", [&] { return connections_of(report); }, "Each remote connection.", omit_if_empty);
  declare_costs(fields, report.bills);
}

}  // namespace warpgauge
