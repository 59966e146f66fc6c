#include "kernel/compare/gate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "kernel/compare/costs.hpp"

namespace warpgauge::kernel {
namespace {

Finding not_comparable(const Standing& older, const std::string& why) {
  return {.kind = FindingKind::not_comparable,
          .message = "the kernel cannot be gated against " + older.name + ": " + why,
          .hint =
              "use the same device, mode and sizes for both; without a GPU, only code that runs on the CPU engine has "
              "counters"};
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

using CounterField = std::pair<std::string_view, std::uint64_t Counters::*>;

/// Returns the counter that grew most among the `parts` that make up a cost.
CounterField grown_most(const Counters& before, const Counters& after,
                        const std::vector<std::uint64_t Counters::*>& parts) {
  const auto growth = [&](auto part) { return static_cast<double>(after.*part) - static_cast<double>(before.*part); };
  const auto part =
      *std::max_element(parts.begin(), parts.end(), [&](auto a, auto b) { return growth(a) < growth(b); });
  return *std::find_if(counter_fields.begin(), counter_fields.end(), [&](auto& field) { return field.second == part; });
}

std::optional<Finding> gate_counters(const Standing& older, const TestResult& result, double limit) {
  const Counters before = *older.result.total_counters(), after = *result.total_counters();
  const Costs then(before), now(after);
  const auto regression = [&](const char* cost, double was, double is,
                              const std::vector<std::uint64_t Counters::*>& parts) {
    const auto [name, field] = grown_most(before, after, parts);
    return Finding{.kind = FindingKind::regression,
                   .message = fmt::format(
                       "{} grew by {:.1f}% compared with {}, and the limit is {:g}%: {} went from {} to {}", cost,
                       100 * (is / std::max(was, 1.0) - 1), older.name, 100 * limit, name, before.*field, after.*field),
                   .place = costliest_line(result, field),
                   .hint = "--verbose shows each line's counts"};
  };
  if (now.traffic > (1 + limit) * then.traffic) {
    return regression("global memory traffic", then.traffic, now.traffic,
                      {&Counters::global_load_sectors, &Counters::global_store_sectors, &Counters::bulk_load_sectors,
                       &Counters::bulk_store_sectors});
  }
  // Tiling spends instructions to save traffic.
  if (now.work > (1 + limit) * then.work && now.product() > (1 + limit) * then.product()) {
    return regression(
        "warp instructions plus bank conflicts", then.work, now.work,
        {&Counters::warp_instructions, &Counters::shared_load_conflicts, &Counters::shared_store_conflicts});
  }
  return std::nullopt;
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
  const bool has_counters = older.result.total_counters() && result.total_counters();
  std::optional<Finding> finding = !newer.does_same_work ? not_comparable(older, join(newer.differences, "; "))
                                   : newer.speedup       ? gate_time(older, newer, limits.slowdown)
                                   : has_counters        ? gate_counters(older, result, limits.growth)
                                                         : not_comparable(older, newer.no_speedup_reason);
  if (!finding) return;
  if (finding->place.file.empty()) finding->place = {result.file};
  result.findings.push_back(*finding);
  newer.result.findings.push_back(*finding);
  if (old_place == 1 && result.verdict() != Verdict::pass) std::swap(ranking.standings[0], ranking.standings[1]);
  if (result.verdict() != Verdict::pass)
    ranking.standings[0].ties_with_first = ranking.standings[1].ties_with_first = false;
}

}  // namespace warpgauge::kernel
