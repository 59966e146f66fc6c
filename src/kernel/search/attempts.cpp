#include "kernel/search/attempts.hpp"

#include <algorithm>

#include "kernel/infer/size_adjustment.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/search/alternatives.hpp"
#include "kernel/search/buffer_sizing.hpp"

namespace warpgauge::kernel {
namespace {

constexpr int max_attempts = 128;
constexpr int max_shrinkage = 6;
/// Inferred sizes stay below these, so that a check takes a moment.
constexpr double max_inferred_threads = 1 << 22;
constexpr double max_inferred_bytes = 128 << 20;
constexpr Seconds min_patience{10};

bool is_large(const Trial& trial) {
  return trial.buffer_bytes() > max_inferred_bytes || trial.threads() > max_inferred_threads;
}

Attempt attempt_for(const Subject& subject, const Hypothesis& hypothesis, bool on_gpu) {
  Attempt attempt{hypothesis, make_recipe(*subject.analysis, subject.settings, hypothesis, subject.launcher)};
  attempt.recipe.buffer_limit = subject.buffer_limit;
  assume_sums(attempt.recipe, subject);
  attempt.trials = trials_of(attempt.recipe, subject, on_gpu);
  return attempt;
}

Attempt small_enough_attempt(const Subject& subject, Hypothesis hypothesis, bool on_gpu) {
  std::optional<Attempt> first;
  std::exception_ptr refusal;
  for (; hypothesis.shrinkage <= max_shrinkage; ++hypothesis.shrinkage) {
    try {
      Attempt attempt = attempt_for(subject, hypothesis, on_gpu);
      if (!attempt.recipe.scales(subject.signature()) || std::ranges::none_of(attempt.trials, is_large)) return attempt;
      if (!first) first = std::move(attempt);
    } catch (const Error&) {
      if (!refusal) refusal = std::current_exception();
    }
  }
  // Shrinking the guesses did not help, so the user's own settings are too large or invalid.
  if (!first) std::rethrow_exception(refusal);
  return std::move(*first);
}

bool has_odd_trial(const Attempt& attempt) { return !attempt.trials.empty() && attempt.trials[0].scale == Scale::odd; }

/// A launcher may assert that sizes are multiples or small, or may choose another kernel where they are not.
std::vector<Alternative> launchers_preconditions(const Recipe& recipe, const Signature& signature) {
  std::vector<std::string> all;
  for (const auto& [slot, scalar] : recipe.free_scalars(signature)) {
    if (scalar.role == ScalarRole::size && scalar.choice.by_scale) all.push_back(slot.name);
  }
  std::vector<std::vector<std::string>> groups;
  for (auto size = all.rbegin(); size != all.rend(); ++size) groups.push_back({*size});
  if (all.size() > 1) groups.push_back(all);
  std::vector<Alternative> candidates;
  for (const auto& sizes : groups) {
    for (int multiple = 2; multiple <= 1024; multiple *= 2) candidates.push_back(multiples_of(multiple, sizes, {}));
    for (int capacity = 4096; capacity >= 16; capacity /= 2) candidates.push_back(at_most(capacity, sizes, {}));
    candidates.push_back(powers_of_two(sizes, {}));
  }
  return candidates;
}

void require_assumptions_met(const Attempt& attempt, const Signature& signature) {
  const Given* broken = broken_assumption(attempt.recipe, variables_at(attempt.recipe, signature, Scale::odd));
  if (!attempt.trials.empty() || broken == nullptr) return;
  throw input_error("no scalars were found that meet --assume '" + broken->text + "'",
                    "give values that meet it with --arg, or correct the assumption", broken->place);
}

bool has_unknown_size(const Attempt& attempt) {
  const Trial& trial = attempt.trials.front();
  return std::ranges::any_of(trial.buffer_slots, [&](std::size_t slot) {
    return attempt.recipe.slots[slot].basis == CountBasis::unknown && !trial.is_allocated(slot);
  });
}

/// An output that is partly unwritten may be too large, unless it has just been sized.
bool may_have_wrong_size(const Attempt& attempt, bool was_sized) {
  const Recipe& recipe = attempt.recipe;
  const bool has_guess = recipe.shared.inferred ||
                         std::ranges::any_of(attempt.trials.front().buffer_slots,
                                             [&](std::size_t slot) { return recipe.slots[slot].choice.inferred; });
  return has_guess && std::ranges::any_of(attempt.result.findings, [&](const Finding& finding) {
           return finding.kind == FindingKind::out_of_bounds || finding.kind == FindingKind::reference_failed ||
                  (!was_sized && finding.kind == FindingKind::unwritten_output &&
                   finding.severity == Severity::warning);
         });
}

}  // namespace

Attempt first_attempt(const Subject& subject, bool on_gpu, const Hypothesis& hypothesis) {
  Attempt attempt = small_enough_attempt(subject, hypothesis, on_gpu);
  if (subject.launcher && !has_odd_trial(attempt)) {
    for (const Alternative& candidate : launchers_preconditions(attempt.recipe, subject.signature())) {
      Attempt narrowed = small_enough_attempt(subject, candidate.hypothesis, on_gpu);
      if (has_odd_trial(narrowed) && std::ranges::none_of(narrowed.trials, is_large)) return narrowed;
    }
  }
  require_assumptions_met(attempt, subject.signature());
  return attempt;
}

Attempts::Attempts(const TrialChecker& checker, TrialSource follower)
    : checker_(checker), follower_(std::move(follower)) {}

Seconds Attempts::time_limit() const {
  return std::min(checker_.subject().settings.timeout(), std::max(min_patience, 10 * first_took_));
}

void Attempts::size_and_check(Attempt& attempt, const std::function<void()>& check) {
  Sizing sizing;
  const auto resize = [&] {
    Sizing next = size_buffers(attempt, checker_, time_limit());
    if (follower_) attempt.trials = follower_(attempt.recipe);
    add_new(sizing.warnings, next.warnings);
    sizing.fault = next.fault;
    return next.changed;
  };
  const bool needs_sizes = !follows() && has_unknown_size(attempt);
  if (needs_sizes) resize();
  check();
  // A buffer of indexes that has grown can lead the kernel further into another.
  for (int round = 0; round < 2 && may_have_wrong_size(attempt, needs_sizes || round > 0) &&
                      (!follows() || attempt.recipe.shared.inferred) && resize();
       ++round)
    check();
  if (attempt.passes()) return add_new(attempt.result.findings, sizing.warnings);
  // A fault that occurs even with oversized buffers is more reliable, since the overrun may come from a wrong guess.
  const auto is_overrun_of_buffer = [&](const Finding& fault) {
    const std::vector<Slot>& slots = checker_.subject().signature().slots;
    return fault.kind == FindingKind::out_of_bounds &&
           (std::ranges::find(slots, fault.buffer, &Slot::name) != slots.end() || fault.buffer.empty());
  };
  if (sizing.fault && is_overrun_of_buffer(attempt.fault()) && !is_overrun_of_buffer(*sizing.fault) &&
      !withholds_verdict(*sizing.fault) && *attempt.failed == 0)
    attempt.result.findings = {*sizing.fault};
}

void Attempts::check_first(Attempt& attempt) {
  const Subject& subject = checker_.subject();
  // If sizes were guessed, most of the time limit is reserved for retrying at smaller sizes.
  const Seconds whole = subject.settings.timeout();
  const bool can_shrink = attempt.recipe.scales(subject.signature()) && !follows();
  const Seconds timeout = can_shrink ? std::max(std::min(whole, 2 * min_patience), whole / 4) : whole;
  Output output = Output::show;
  size_and_check(attempt, [&] { checker_.check(attempt, {timeout, std::exchange(output, Output::capture)}); });
  const bool was_stopped = !attempt.passes() && (attempt.fault().kind == FindingKind::timeout ||
                                                 attempt.fault().kind == FindingKind::out_of_time);
  if (!was_stopped) first_took_ = std::chrono::steady_clock::now() - start_;
}

std::optional<Attempt> Attempts::try_out(const Hypothesis& hypothesis) try {
  const Subject& subject = checker_.subject();
  const Seconds spent = std::chrono::steady_clock::now() - start_;
  // Even after a launch that used up the time, one smaller launch is tried.
  if (++count_ > max_attempts || (count_ > 1 && spent > subject.settings.timeout())) return std::nullopt;
  Attempt attempt = attempt_for(subject, hypothesis, checker_.session().device.gpu.has_value());
  if (follower_) attempt.trials = follower_(attempt.recipe);
  if (attempt.trials.empty() ||
      (attempt.recipe.scales(subject.signature()) && !follows() && std::ranges::any_of(attempt.trials, is_large)))
    return std::nullopt;
  size_and_check(attempt, [&] { checker_.check_one_by_one(attempt, {time_limit(), Output::capture}); });
  return attempt;
} catch (const Error& error) {
  // A guess that does not fit a type or a limit is not the user's mistake.
  if (error.code() != ExitCode::bad_input) throw;
  return std::nullopt;
}

}  // namespace warpgauge::kernel
