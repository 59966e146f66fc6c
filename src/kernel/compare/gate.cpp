#include "kernel/compare/gate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/quantities.hpp"
#include "base/text.hpp"
#include "kernel/compare/estimates.hpp"

namespace warpgauge::kernel {
namespace {

Finding not_comparable(const Standing& older, const std::string& why) {
  return {.kind = FindingKind::not_comparable,
          .message = "the kernel cannot be gated against " + older.name + ": " + why,
          .hint =
              "use the same device, mode and sizes for both, and run the baseline again if it is an old one; without a "
              "GPU, "
              "only code that runs on the CPU engine has an estimate"};
}

std::optional<Finding> gate_time(const Standing& older, Standing& newer, double limit) {
  using enum stats::SlowdownCheck::Answer;
  stats::Speedup& speedup = *newer.speedup;
  if (!speedup.interval) return not_comparable(older, "fewer than five samples give no interval");
  const auto [answer, estimate, interval] = stats::check_slowdown(speedup, limit);
  if (answer == within_limit) return std::nullopt;
  const std::string figures =
      fmt::format("{:+.1f}% (95%: {:+.1f}% to {:+.1f}%) compared with {}, and the limit is {:g}%", 100 * estimate,
                  100 * interval.low, 100 * interval.high, older.name, 100 * limit);
  if (answer == past_limit)
    return Finding{.kind = FindingKind::regression, .message = "the kernel is slower: " + figures};
  if (speedup.change == stats::Change::same) speedup.change = stats::Change::inconclusive;
  return Finding{.kind = FindingKind::gate_inconclusive,
                 .severity = answer == unknown ? Severity::error : Severity::warning,
                 .message = "the slowdown may or may not exceed the limit: " + figures,
                 .hint = speedup.resolution > limit / 2
                             ? fmt::format("a tick of the GPU's clock is {:.1f}% of the time: gate against a git ref, "
                                           "time the baseline again, or use a larger size",
                                           100 * speedup.resolution)
                             : "take more samples with --runs, or use a quieter GPU"};
}

std::optional<Finding> gate_estimate(const Standing& older, const EstimatePair& estimates, double limit) {
  const EstimatedSlowdown slowdown = estimated_slowdown(estimates);
  if (!slowdown.is_beyond_error || slowdown.growth <= limit) return std::nullopt;
  const auto& [before, after] = estimates;
  return Finding{
      .kind = FindingKind::regression,
      .message = fmt::format("the estimated time on the {} grew from {} to {} compared with {}, which is "
                             "beyond the cost model's error: the time for {} went from {} to {}",
                             after.gpu, duration_text(before.time_ns()), duration_text(after.time_ns()), older.name,
                             name_of(slowdown.resource), duration_text(before.resources()[slowdown.resource]),
                             duration_text(after.resources()[slowdown.resource])),
      .place = slowdown.place,
      .hint = "--verbose shows each line's share of each resource"};
}

/// Without estimates nothing can be shown to be slower, but code that does no more of anything is not.
bool does_no_more(const TestResult& before, const TestResult& after, double limit) {
  const std::optional<Counters> then = before.total_counters(), now = after.total_counters();
  return then && now && std::ranges::none_of(counter_fields, [&](const auto& field) {
           return static_cast<double>((*now).*field.second) > (1 + limit) * static_cast<double>((*then).*field.second);
         });
}

std::optional<Finding> gate_finding(const Standing& older, Standing& newer, const Limits& limits) {
  if (!newer.does_same_work) return not_comparable(older, join(newer.differences, "; "));
  if (newer.speedup) return gate_time(older, newer, limits.slowdown);
  if (const auto estimates = comparable_estimates(older.result, newer.result))
    return gate_estimate(older, *estimates, limits.growth);
  if (!newer.result.estimate) return not_comparable(older, newer.no_speedup_reason);
  if (does_no_more(older.result, newer.result, limits.growth)) return std::nullopt;
  return not_comparable(older, "the counters have grown, and the baseline has no estimate for the same launch");
}

}  // namespace

bool is_gate_finding(const Finding& finding) {
  const FindingKind kind = finding.kind;
  return kind == FindingKind::regression || kind == FindingKind::gate_inconclusive ||
         kind == FindingKind::not_comparable || kind == FindingKind::no_baseline;
}

void note_no_baseline(TestResult& result, const std::string& why) {
  result.findings.push_back(
      {FindingKind::no_baseline, Severity::warning, "the kernel has no baseline: " + why, {result.file}});
}

void apply_gate(Ranking& ranking, const Limits& limits, TestResult& result) {
  if (result.verdict() != Verdict::pass) return;
  const std::size_t old_place = ranking.standings.at(0).is_baseline ? 0 : 1;
  const Standing& older = ranking.standings.at(old_place);
  Standing& newer = ranking.standings.at(1 - old_place);
  if (older.result.verdict() != Verdict::pass) {
    const auto& findings = older.result.findings;
    const auto error =
        std::find_if(findings.begin(), findings.end(), [](auto& each) { return each.severity == Severity::error; });
    return note_no_baseline(result,
                            older.name + " did not pass" + (error == findings.end() ? "" : ": " + error->message));
  }
  std::optional<Finding> finding = gate_finding(older, newer, limits);
  if (!finding) return;
  if (finding->place.file.empty()) finding->place = {result.file};
  result.findings.push_back(*finding);
  newer.result.findings.push_back(*finding);
  if (old_place == 1 && result.verdict() != Verdict::pass) std::swap(ranking.standings[0], ranking.standings[1]);
  if (result.verdict() != Verdict::pass)
    ranking.standings[0].ties_with_first = ranking.standings[1].ties_with_first = false;
}

}  // namespace warpgauge::kernel
