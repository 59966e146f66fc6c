#include "kernel/compare/standings.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "kernel/compare/differences.hpp"
#include "kernel/compare/estimates.hpp"
#include "kernel/compare/reasons.hpp"

namespace warpgauge::kernel {
namespace {

bool has_passed(const Score& score) { return score.standing.result.verdict() == Verdict::pass; }

std::optional<stats::Speedup> speedup_between(const Score& baseline, const Score& score, Pairing pairing) {
  const auto estimate = pairing == Pairing::in_rounds ? stats::paired_speedup : stats::unpaired_speedup;
  return estimate(baseline.times_ns, score.times_ns, std::max(baseline.tick_ns, score.tick_ns));
}

std::string why_no_speedup(const Score& baseline, const Score& score) {
  const std::string& reason = score.standing.result.no_timing_reason;
  return !has_passed(score)          ? "the kernel did not pass"
         : score.times_ns.empty()    ? (reason.empty() ? "the kernel was not timed" : reason)
         : !has_passed(baseline)     ? "the baseline did not pass"
         : baseline.times_ns.empty() ? "the baseline was not timed"
                                     : "a time was 0";
}

void set_against(const Score& baseline, Score& score, Pairing pairing) {
  Standing& standing = score.standing;
  standing.is_baseline = &score == &baseline;
  standing.speedup = speedup_between(baseline, score, pairing);
  if (standing.speedup && standing.is_baseline) standing.speedup = {1, {{1, 1}}, stats::Change::same};
  if (!standing.speedup) standing.no_speedup_reason = why_no_speedup(baseline, score);
  if (!has_passed(score) || !has_passed(baseline)) return;
  if (const auto estimates = comparable_estimates(baseline.standing.result, standing.result))
    standing.estimated_speedup = estimates->before.time_ns() / estimates->after.time_ns();
  if (standing.is_baseline) return;
  for (const Difference& difference : differences_between(baseline.standing.result, standing.result)) {
    // Within one command, the other differences are ones that the user asked for, so they are not listed.
    if (difference.decisive || pairing == Pairing::apart) standing.differences.push_back(difference.text);
    if (difference.decisive) standing.does_same_work = false;
  }
  standing.reasons = reasons_for_change(baseline.standing.result, standing.result);
}

/// Returns the value to rank by. Lower is better.
std::optional<double> measure(const Score& score, Basis basis) {
  if (basis == Basis::counters) {
    const std::optional<double> speedup = score.standing.estimated_speedup;
    return speedup ? std::optional(1 / *speedup) : std::nullopt;
  }
  return score.standing.speedup ? std::optional(1 / score.standing.speedup->estimate) : std::nullopt;
}

std::pair<int, double> order_of(const Score& score, Basis basis) {
  constexpr std::array tiers = {0, 5, 4, 3};
  const int tier = tiers.at(static_cast<std::size_t>(score.standing.result.verdict()));
  const std::optional<double> value = measure(score, basis);
  if (tier != 0 || !value) return {std::max(tier, 2), measure(score, Basis::counters).value_or(0)};
  return {score.standing.does_same_work ? 0 : 1, *value};
}

bool ties(const Score& first, const Score& score, Basis basis, Pairing pairing) {
  if (order_of(score, basis).first != 0) return false;
  if (basis == Basis::counters) {
    const auto estimates = comparable_estimates(first.standing.result, score.standing.result);
    return estimates && !estimated_slowdown(*estimates).is_beyond_error;
  }
  const auto speedup = speedup_between(first, score, pairing);
  return speedup && speedup->change != stats::Change::slower;
}

}  // namespace

Score score_of(const TestResult& result) {
  Score score{{result, result.label()}};
  if (result.timing && has_passed(score)) {
    score.times_ns = result.timing->samples_ns;
    score.tick_ns = result.timing->tick_ns;
  }
  return score;
}

Ranking rank(std::vector<Score> scores, std::size_t baseline, Basis basis, Pairing pairing) {
  for (Score& score : scores) set_against(scores.at(baseline), score, pairing);
  const auto can_measure_by = [&](Basis way) {
    return std::any_of(scores.begin(), scores.end(),
                       [&](auto& each) { return has_passed(each) && measure(each, way); });
  };
  if (!can_measure_by(basis)) basis = can_measure_by(Basis::counters) ? Basis::counters : Basis::none;
  std::stable_sort(scores.begin(), scores.end(),
                   [&](const Score& a, const Score& b) { return order_of(a, basis) < order_of(b, basis); });
  Ranking ranking{.target = scores.back().standing.result.target, .basis = basis};
  for (Score& score : scores) {
    score.standing.ties_with_first = &score != scores.data() && ties(scores[0], score, basis, pairing);
    ranking.standings.push_back(score.standing);
  }
  return ranking;
}

void mark_changes_of_winner(std::vector<Ranking>& rankings) {
  std::map<std::string, std::vector<std::string>> leaders;
  for (Ranking& ranking : rankings) {
    if (ranking.winner() == nullptr) continue;
    std::vector<std::string> best, still_best;
    for (const Standing& standing : ranking.standings) {
      if (&standing == ranking.winner() || standing.ties_with_first) best.push_back(standing.name);
    }
    std::vector<std::string>& so_far = leaders[ranking.series + "\n" + ranking.gpu];
    std::copy_if(so_far.begin(), so_far.end(), std::back_inserter(still_best),
                 [&](const std::string& name) { return std::count(best.begin(), best.end(), name) != 0; });
    ranking.winner_changed = !so_far.empty() && still_best.empty();
    so_far = still_best.empty() ? best : still_best;
  }
}

}  // namespace warpgauge::kernel
