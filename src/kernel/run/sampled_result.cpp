#include "kernel/run/sampled_result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "kernel/run/engine_run.hpp"

namespace warpgauge::kernel {
namespace {

std::string at_size(const CaseSummary& size) { return size.scalars.empty() ? "" : " at " + scalars_text(size); }

void add_sample(SampledOutcome& outcome, const CaseSummary& size, TestResult& result) {
  if (outcome.sample && outcome.sample->size.blocks_run < outcome.sample->size.blocks)
    result.sampled = outcome.sample->size;
  if (outcome.estimate) set_estimate(std::move(*outcome.estimate), size, result);
  add_new(result.findings, outcome.findings);
}

}  // namespace

std::string SampledOutcome::why_unusable() const {
  if (sample && !sample->why_abandoned.empty()) return sample->why_abandoned;
  const auto withheld = std::ranges::find_if(findings, withholds_verdict);
  return withheld != findings.end() ? withheld->message : sample || has_error(findings) ? "" : "it launched no kernel";
}

std::string scalars_text(const CaseSummary& size) {
  std::vector<std::string> parts;
  parts.reserve(size.scalars.size());
  for (const auto& [name, value] : size.scalars) parts.push_back(fmt::format("{}={:.12g}", name, value));
  return join(parts, " ");
}

void set_estimate(Estimate estimate, const CaseSummary& size, TestResult& result) {
  if (estimate.gpu.empty()) estimate.gpu = result.device->model().name;
  estimate.scalars = size.scalars;
  result.small_estimate = std::exchange(result.estimate, std::move(estimate));
}

void add_inferred_sample(SampledOutcome outcome, const CaseSummary& size,
                         const std::function<bool(const Finding&)>& is_certain, TestResult& result) {
  if (const std::string why = outcome.why_unusable(); !why.empty())
    return result.not_checked.push_back(
        fmt::format("the size that a GPU would time ({}): {}", scalars_text(size), why));
  std::erase_if(outcome.findings, [](const Finding& finding) { return finding.severity != Severity::error; });
  if (!outcome.findings.empty()) outcome.estimate.reset();
  for (Finding& finding : outcome.findings) {
    finding.message = fmt::format("in a sampled launch{}, {}", at_size(size), finding.message);
    if (is_certain(finding)) continue;
    finding.message += fmt::format(" ({})", name_of(std::exchange(finding.kind, FindingKind::size_limit)));
    finding.severity = Severity::warning;
    finding.hint.clear();
  }
  add_sample(outcome, size, result);
}

void add_requested_sample(SampledOutcome outcome, CaseSummary size,
                          const std::function<bool(const Finding&)>& is_certain, TestResult& result) {
  size.sampled = true;
  result.cases.push_back(size);
  if (const std::string why = outcome.why_unusable(); !why.empty()) {
    return result.findings.push_back(
        {.kind = FindingKind::inconclusive,
         .message = "the launch is too large to run whole, and cannot be sampled: " + why,
         .hint = "give smaller sizes with --arg, or add --sampling never and a long --timeout"});
  }
  for (Finding& finding : outcome.findings) {
    if (finding.severity != Severity::error || is_certain(finding)) continue;
    finding.message += fmt::format(" ({}), but a size or the launch was guessed",
                                   name_of(std::exchange(finding.kind, FindingKind::inconclusive)));
    finding.hint = finding.buffer.empty() ? "give the launch with --grid, --block and --shared"
                                          : "give its size with --arg '" + finding.buffer + "=[COUNT]'";
  }
  add_sample(outcome, size, result);
  if (result.sampled) {
    result.not_checked.push_back(
        fmt::format("{} of the {} blocks{}: the launch was sampled, so its values were not compared",
                    result.sampled->blocks - result.sampled->blocks_run, result.sampled->blocks, at_size(size)));
  } else {
    result.not_checked.push_back(fmt::format("values{}: the launch is too large to compare them", at_size(size)));
  }
  result.not_checked.insert(result.not_checked.end(), outcome.not_checked.begin(), outcome.not_checked.end());
}

}  // namespace warpgauge::kernel
