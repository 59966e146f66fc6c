#include "report/text/test_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "report/text/estimate_text.hpp"
#include "report/text/hardware_counters_text.hpp"
#include "report/text/source_text.hpp"

namespace warpgauge::report {
namespace {

/// A kernel under this many times an empty one's is mostly overhead.
constexpr double short_kernel = 10;

std::string fact(const Style& style, const std::string& label, const std::string& text) {
  return text.empty() ? "" : "  " + style.paint(Colour::faint, fmt::format("{:<9} ", label)) + printable(text) + "\n";
}

std::string flags_text(const std::vector<Setting>& settings, bool inferred) {
  std::vector<std::string> flags;
  for (const Setting& setting : settings) {
    if (setting.inferred == inferred) flags.push_back("--" + setting.flag + " " + quote_word(setting.value));
  }
  return join(flags, " ");
}

/// The scalars that tell the cases apart.
std::string case_text(const CaseSummary& shape, const std::vector<CaseSummary>& all) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < shape.scalars.size(); ++i) {
    const auto& [name, value] = shape.scalars[i];
    const auto differs = [&, value = value](const CaseSummary& other) { return other.scalars[i].second != value; };
    if (std::any_of(all.begin(), all.end(), differs)) parts.push_back(fmt::format("{}={}", name, value));
  }
  return join(parts, " ");
}

std::string checked_text(const TestResult& result) {
  std::vector<std::string> sizes;
  std::size_t launches = 0;
  for (const CaseSummary& shape : result.cases) {
    launches += shape.seeds.size() + shape.value_classes.size();
    if (const std::string text = case_text(shape, result.cases); !text.empty())
      sizes.push_back(text + (shape.timed ? " (timed)" : shape.sampled ? " (sampled)" : ""));
  }
  if (launches == 0 || result.verdict() != Verdict::pass) return {};
  return fmt::format("{} launches{}{}{}", launches, sizes.empty() ? "" : " at ", join(sizes, "; "),
                     result.reference ? ", against " + *result.reference : "");
}

std::string timing_facts(const Style& style, const Timing& timing) {
  const stats::Summary summary = timing.summary();
  std::string time = duration_text(summary.median) + " median";
  if (const auto interval = summary.median_interval) {
    time += fmt::format(" (95%: {} to {})", duration_text(interval->low), duration_text(interval->high));
  }
  time += fmt::format(", {}, {} samples", timing.mode, summary.count);
  if (summary.noise) time += fmt::format(", {:.1f}% noise", 100 * *summary.noise);
  std::string range = fmt::format("mean {}, min {}, max {}", duration_text(summary.mean), duration_text(summary.min),
                                  duration_text(summary.max));
  if (timing.empty_kernel_ns && summary.median < short_kernel * *timing.empty_kernel_ns) {
    range += "; an empty kernel takes " + duration_text(*timing.empty_kernel_ns);
  }
  std::string clock =
      timing.sm_clock_mhz ? fmt::format("{:.0f} MHz", *timing.sm_clock_mhz) : "unknown, so throttling was not watched";
  if (timing.power_capped_samples.value_or(0) != 0)
    clock += fmt::format(", power-capped in {} samples", *timing.power_capped_samples);
  std::string memory;
  if (const auto rate = timing.bytes_per_s(); rate && *rate > 0) {
    memory = "an estimated " + rate_text(*rate) + " (each buffer moved once)";
    if (const auto peak = timing.peak_bytes_per_s) {
      memory += fmt::format(", {:.0f}% of the peak of {}", 100 * *rate / *peak, rate_text(*peak));
      if (*rate > *peak) memory += ", so the buffers are in cache or are not wholly accessed";
    }
  }
  return fact(style, "time", time) + fact(style, "", range) + fact(style, "memory", memory) +
         fact(style, "clock", clock);
}

std::string resources_text(const Resources& resources) {
  std::string text = fmt::format("{} registers, {} bytes spilled, {} bytes of static shared memory",
                                 resources.registers, resources.spill_store_bytes, resources.static_shared_bytes);
  if (resources.occupancy) text += fmt::format(", {:.0f}% occupancy", 100 * *resources.occupancy);
  return text + " on " + resources.architecture;
}

std::string counters_text(const Counters& counts) {
  const std::string copies = counts.bulk_copies == 0
                                 ? ""
                                 : fmt::format("{} bulk copies in {} sectors, ", counts.bulk_copies,
                                               counts.bulk_load_sectors + counts.bulk_store_sectors);
  return fmt::format("{} loads in {} sectors, {} stores in {} sectors, {}{} bank conflicts, {} divergent branches",
                     counts.global_load_requests, counts.global_load_sectors, counts.global_store_requests,
                     counts.global_store_sectors, copies, counts.conflicts(), counts.divergent_branches);
}

std::string mutants_text(const std::vector<Mutant>& mutants) {
  const auto caught = std::count_if(mutants.begin(), mutants.end(), [](auto& each) { return !each.caught_by.empty(); });
  return fmt::format("the test caught {} of {} planted faults", caught, mutants.size());
}

std::string pattern_text(const ErrorPattern& pattern) {
  if (pattern.rows * pattern.columns <= 1) return {};
  const std::string position = pattern.rows == 1
                                   ? ""
                                   : fmt::format("    position: row {}, column {} of {} rows x {} columns\n",
                                                 pattern.row, pattern.column, pattern.rows, pattern.columns);
  return position + "    pattern: " + printable(pattern.description) + "\n";
}

}  // namespace

std::string finding_text(const Style& style, const Finding& finding) {
  constexpr std::array colours = {Colour::red, Colour::yellow, Colour::blue};
  std::string text = fmt::format(
      "  {}{}: {}", finding.place.file.empty() ? "" : style.paint(Colour::bold, finding.place.text()) + ": ",
      style.paint(colours.at(static_cast<std::size_t>(finding.severity)), name_of(finding.severity)),
      printable(finding.message));
  if (finding.count > 1) text += fmt::format(" ({} times)", finding.count);
  text += style.paint(Colour::faint, fmt::format(" [{}]", name_of(finding.kind))) + "\n" +
          quote_source(style, finding.place);
  if (finding.pattern) text += pattern_text(*finding.pattern);
  for (const RelatedPlace& related : finding.related) {
    text += printable(fmt::format("    {}: {}\n", related.place.text(), related.message));
    if (related.place != finding.place) text += quote_source(style, related.place);
  }
  if (!finding.hint_to_show().empty()) text += "    hint: " + printable(finding.hint_to_show()) + "\n";
  return text;
}

Cell status_of(const TestResult& result) {
  constexpr std::array colours = {Colour::green, Colour::red, Colour::yellow, Colour::faint};
  const Verdict verdict = result.verdict();
  // A program checks its own values.
  const bool unchecked = verdict == Verdict::pass && !result.reference && !result.cases.empty();
  return {std::string(name_of(verdict)) + (unchecked ? " (no reference)" : ""),
          colours.at(static_cast<std::size_t>(verdict))};
}

std::string result_text(const Style& style, const TestResult& result) {
  const Cell status = status_of(result);
  std::string text = style.paint(Colour::bold, result.label()) + " on " + printable(result.target) + ": " +
                     style.paint(status.colour, status.text) + "\n";
  if (result.launcher) text += fact(style, "launcher", *result.launcher + "()");
  text += fact(style, "given", flags_text(result.settings, false)) +
          fact(style, "inferred", flags_text(result.settings, true));
  text += fact(style, "checked", checked_text(result));
  if (result.verdict() == Verdict::pass) {
    for (const std::string& omission : result.not_checked) text += fact(style, "not checked", omission);
  }
  if (result.build && result.build->is_mapped_hip)
    text += fact(style, "HIP", "built by nvcc and run at wave size 32; most AMD GPUs have 64 lanes");
  if (result.timing) text += timing_facts(style, *result.timing);
  if (!result.timing && result.device && result.device->gpu) text += fact(style, "no time", result.no_timing_reason);
  if (result.resources && (result.timing || style.verbose))
    text += fact(style, "resources", resources_text(*result.resources));
  if (result.launches.size() == 1 && result.verdict() == Verdict::pass)
    text += fact(style, "counters", counters_text(result.launches[0].counters));
  if (result.sampled)
    text += fact(
        style, "sampled",
        fmt::format("{} of the {} blocks of the largest launch", result.sampled->blocks_run, result.sampled->blocks));
  if (result.estimate) text += fact(style, "estimate", estimate_summary(result));
  if (result.hardware_counters) text += hardware_counters_text(style, *result.hardware_counters);
  if (result.mutants) text += fact(style, "mutants", mutants_text(*result.mutants));
  if (style.verbose) {
    for (const AppliedTolerance& each : result.tolerances) {
      text +=
          fact(style, "tolerance", fmt::format("{}: --rtol {:.3g} --atol {:.3g}", each.buffer, each.rtol, each.atol));
    }
    for (const LaunchRecord& launch : result.launches) text += annotated_listing(style, launch);
    if (result.estimate) text += resource_listing(style, *result.estimate);
  }
  std::string guess_note;
  for (const Finding& finding : result.findings) {
    text += finding_text(style, finding);
    if (!finding.guess_note.empty()) guess_note = finding.guess_note;
  }
  return guess_note.empty() ? text : text + "  note: " + printable(guess_note) + "\n";
}

std::vector<std::vector<Cell>> summary_rows(const std::vector<TestResult>& results) {
  std::vector<std::vector<Cell>> rows = {{{"Kernel"}, {"Target"}, {"GPU"}, {"Status"}, {"Median"}, {"Compile"}}};
  for (const TestResult& result : results) {
    const auto& build = result.build;
    rows.push_back({{result.kernel.empty() ? result.label() : std::string(trim(result.kernel + " " + result.variant))},
                    {result.target},
                    {!result.device       ? "-"
                     : result.device->gpu ? result.device->name
                                          : "none (CPU engine)"},
                    status_of(result),
                    {result.timing ? duration_text(result.timing->summary().median) : "-"},
                    {!build || build->compile_ns == 0 ? "-"
                     : build->cached                  ? "cached"
                                     : fmt::format("{:.1f} s", static_cast<double>(build->compile_ns) / 1e9)}});
  }
  return rows;
}

}  // namespace warpgauge::report
