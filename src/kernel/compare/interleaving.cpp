#include "kernel/compare/interleaving.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "kernel/compare/shortlist.hpp"

namespace warpgauge::kernel {
namespace {

/// Times vary more between processes than within one, so detecting a change takes several processes per candidate.
constexpr int process_rounds = 10;
constexpr int profiler_rounds = 5;

using Rounds = std::map<const Candidate*, std::vector<double>>;

/// Measures each candidate once per round, in random order. A candidate that fails or gives no measurement is dropped.
Rounds take_rounds(std::vector<Candidate*> group, int count,
                   const std::function<std::optional<double>(Candidate&)>& measure_once) {
  Rounds rounds;
  for (int round = 0; round < count && (round == 0 || group.size() > 1); ++round) {
    std::shuffle(group.begin(), group.end(), std::random_device());
    std::erase_if(group, [&](Candidate* candidate) {
      const std::optional<double> figure = measure_once(*candidate);
      if (figure && candidate->passes()) {
        rounds[candidate].push_back(*figure);
        return false;
      }
      rounds.erase(candidate);
      return true;
    });
  }
  return rounds;
}

Rounds time_in_processes(const std::vector<Candidate*>& group) {
  Rounds all_samples;
  Rounds rounds = take_rounds(group, process_rounds, [&](Candidate& candidate) -> std::optional<double> {
    candidate.time();
    const std::optional<Timing>& timing = candidate.result().timing;
    if (!timing) return std::nullopt;
    std::vector<double>& samples = all_samples[&candidate];
    samples.insert(samples.end(), timing->samples_ns.begin(), timing->samples_ns.end());
    return stats::median(timing->samples_ns);
  });
  for (Candidate* candidate : group) {
    if (rounds.contains(candidate)) candidate->result().timing->samples_ns = all_samples[candidate];
  }
  return rounds;
}

/// Profiles the candidate and returns the total duration of all its kernels.
std::optional<double> profiled_duration(Candidate& candidate) {
  candidate.profile();
  const std::optional<HardwareCounters>& counters = candidate.result().hardware_counters;
  if (!counters || counters->kernels.empty()) return std::nullopt;
  double total_ns = 0;
  for (const KernelCounters& kernel : counters->kernels) {
    if (!kernel.profiled_duration_ns || kernel.dispatch_count_is_capped) return std::nullopt;
    total_ns += kernel.profiled_duration_ns->total;
  }
  return total_ns;
}

void warn_unchecked(TestResult& result, const TestResult& baseline) {
  result.findings.push_back({.kind = FindingKind::unchecked,
                             .message = "the kernel's outputs cannot be compared with those of " + baseline.label() +
                                        ", so nothing checks its values",
                             .place = {result.file},
                             .hint = "give both the same parameters and sizes, or add --reference FILE"});
}

}  // namespace

Basis time_interleaved(const std::vector<Candidate*>& group, const TestRequest& request, std::vector<Score>& scores) {
  std::vector<Candidate*> passing;
  std::copy_if(group.begin(), group.end(), std::back_inserter(passing),
               [](const Candidate* each) { return each->passes() && each->result().device->gpu; });
  Basis basis = Basis::time;
  std::optional<Rounds> rounds;
  if (!passing.empty()) request.progress("timing " + std::to_string(passing.size()) + " candidates");
  if (!passing.empty() && !passing[0]->time_together(passing)) rounds = time_in_processes(passing);
  if (request.profile && rounds && rounds->empty()) {
    std::erase_if(passing, [](const Candidate* each) { return !each->passes(); });
    rounds = take_rounds(passing, profiler_rounds, profiled_duration);
    basis = Basis::profiler;
  } else if (request.profile) {
    for (Candidate* candidate : passing) {
      request.progress("profiling " + candidate->result().label());
      if (candidate->passes()) candidate->profile();
    }
  }
  for (const Candidate* candidate : group) {
    Score& score = scores.emplace_back(score_of(candidate->result()));
    if (rounds) score.times_ns = candidate->passes() ? (*rounds)[candidate] : std::vector<double>();
  }
  return basis;
}

Ranking check_and_rank(std::vector<const CandidateEntry*> group, std::size_t baseline, const TestRequest& request) {
  const auto chosen = group.begin() + static_cast<std::ptrdiff_t>(baseline);
  std::rotate(group.begin(), chosen, chosen + 1);
  std::vector<Candidate*> candidates;
  std::vector<bool> same_work;
  const Candidate* leader = nullptr;
  for (const CandidateEntry* entry : group) {
    Candidate& candidate = *candidates.emplace_back(entry->candidate.get());
    TestResult& result = candidate.result();
    request.progress("testing " + result.label());
    // The outputs of a candidate that failed cannot serve as expected values, but its reference still can.
    const Candidate* model = leader != nullptr ? leader : candidates[0];
    const bool follows =
        model != &candidate && (model->passes() || model->result().reference) && candidate.follow(*model);
    candidate.check();
    // A whole program makes its own inputs and checks its own results, so the rules below apply only to kernels.
    const bool is_kernel = !result.cases.empty(), has_leader = leader != nullptr && candidate.passes();
    const bool unchecked = has_leader && is_kernel && !result.reference;
    if (unchecked) warn_unchecked(result, leader->result());
    same_work.push_back(!has_leader || !is_kernel || (follows && !(unchecked && leader->result().reference)));
    if (leader == nullptr && candidate.passes()) leader = &candidate;
  }

  const std::vector<Candidate*> timed = shortlist(candidates, request);
  std::vector<Score> timed_scores, scores;
  std::vector<std::string> left_out;
  const Basis basis = time_interleaved(timed, request, timed_scores);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const auto own = std::ranges::find(timed, candidates[i]);
    scores.push_back(own != timed.end() ? std::move(timed_scores[own - timed.begin()])
                                        : score_of(candidates[i]->result()));
    Standing& standing = scores[i].standing;
    TestResult named{.file = standing.result.file, .kernel = standing.result.kernel, .id = standing.result.id};
    named.variant = group[i]->request->tuning;
    standing.name = named.label();
    if (own == timed.end()) left_out.push_back(standing.name);
    standing.does_same_work = same_work[i];
    if (!same_work[i])
      standing.differences.emplace_back("this kernel could not use the baseline's inputs and reference");
  }
  const auto first_that = [&](const auto& holds) { return std::find_if(scores.begin(), scores.end(), holds); };
  auto anchor = first_that([](const Score& score) { return !score.times_ns.empty(); });
  if (anchor == scores.end())
    anchor = first_that([](auto& score) { return score.standing.result.verdict() == Verdict::pass; });
  const std::size_t position = anchor == scores.end() ? 0 : anchor - scores.begin();
  Ranking ranking = rank(std::move(scores), position, basis, Pairing::in_rounds);
  ranking.problem = group[0]->request->problem;
  ranking.gpu = group[0]->request->gpu;
  ranking.left_out = std::move(left_out);
  return ranking;
}

}  // namespace warpgauge::kernel
