// The sampled launch of a kernel on the CPU engine.
//
// If warpgauge chose the sizes, the launch has the size that a GPU would time. If the user gave sizes that are too
// large to run whole, it has those, and the other checks run at reduced sizes.

#include <algorithm>
#include <utility>

#include "kernel/infer/expression.hpp"
#include "kernel/infer/follower.hpp"
#include "kernel/modelled_gpu.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/run/kernel_candidate.hpp"
#include "kernel/search/attempts.hpp"

namespace warpgauge::kernel {
namespace {

/// A launch runs whole up to these limits, which take some seconds.
constexpr double most_whole_bytes = 1 << 30, most_whole_instructions = 1e9;

double largest_count(const Trial& trial) {
  std::uint64_t count = 0;
  for (const protocol::BufferPlan& buffer : trial.plan.buffers) count = std::max(count, buffer.count);
  return static_cast<double>(count);
}

/// A rough count of the multiply-adds in a launch and its reference.
double operations_of(const Trial& trial) {
  return std::max(trial.threads(), largest_count(trial)) * trial.longest_loop;
}

bool is_quick(const Trial& trial) {
  return trial.buffer_bytes() <= 16 << 20 && trial.threads() <= 1 << 20 && operations_of(trial) <= 1 << 25;
}

bool may_be_too_large(const Trial& trial) {
  return trial.buffer_bytes() > 32 << 20 || trial.threads() > 1 << 22 || operations_of(trial) > 1 << 30;
}

bool is_number(const Choice& choice) { return !choice.inferred && names_in(choice.expression.text).empty(); }

/// The integers that the user gave as numbers. It is empty if the grid or a large buffer would not shrink with them.
NamedSizes reducible_sizes(const Attempt& attempt, const Signature& signature) {
  constexpr std::uint64_t largest_fixed_buffer = 1 << 20;
  const Trial& trial = attempt.trials.front();
  for (std::size_t i = 0; i < trial.buffer_slots.size(); ++i) {
    if (is_number(attempt.recipe.slots[trial.buffer_slots[i]].choice) &&
        trial.plan.buffers[i].count > largest_fixed_buffer)
      return {};
  }
  const bool strides_by_grid = trial.threads() * 2 < operations_of(trial) && trial.summary.grid.y == 1;
  if (is_number(attempt.recipe.grid) && !strides_by_grid) return {};
  NamedSizes sizes;
  for (const auto& [slot, scalar] : attempt.recipe.free_scalars(signature)) {
    const Variable& variable = trial.variables.at(slot.name);
    if (is_number(scalar.choice) && variable.is_integer && variable.value > 0)
      sizes[slot.name] = static_cast<std::uint64_t>(variable.value);
  }
  return sizes;
}

/// Returns null unless the finding is about one of the kernel's buffers.
const SlotRecipe* buffer_of(const Finding& finding, const Recipe& recipe, const Signature& signature) {
  const auto slot = std::ranges::find(signature.slots, finding.buffer, &Slot::name);
  return slot == signature.slots.end() ? nullptr : &recipe.slots[slot - signature.slots.begin()];
}

/// A guessed grid with far more threads than elements may overflow an index that the real grid does not.
bool is_grid_plausible(const Recipe& recipe, const Trial& trial) {
  return recipe.launcher || !recipe.grid.inferred || trial.threads() <= 2 * largest_count(trial);
}

/// Whether the buffers' sizes and contents are as right at any size as they were at the checked ones.
bool inputs_scale_safely(const Recipe& recipe, const Trial& trial) {
  return std::ranges::all_of(trial.buffer_slots, [&](std::size_t slot) {
    const SlotRecipe& buffer = recipe.slots[slot];
    const bool has_formula = !buffer.choice.by_scale && !names_in(buffer.choice.expression.text).empty();
    return has_formula && !buffer.is_strided && (buffer.follows_class || !buffer.use.reads);
  });
}

/// A kernel that breaks in these ways at a reduced size may just need a larger one.
bool may_be_due_to_reduction(const Finding& fault) {
  return withholds_verdict(fault) || fault.kind == FindingKind::out_of_bounds ||
         fault.kind == FindingKind::misaligned || fault.kind == FindingKind::assertion ||
         fault.kind == FindingKind::launch_error;
}

}  // namespace

SampledOutcome KernelCandidate::sample(target::Session& engine, const Trial& trial, std::uint64_t budget) const {
  protocol::Case shape = trial.plan;
  shape.timing.reset();
  const Settings& settings = subject_.settings;
  RunnerOutcome outcome = call_runner(
      engine, {subject_.image_for(engine.device)}, {{{subject_.symbol, trial.cooperative}}, {shape}}, settings,
      {.timeout = settings.timeout(), .output = Output::capture, .estimates = true, .sample_budget = budget});
  if (outcome.estimate) outcome.estimate->gpu = engine.device.model().name;
  return {std::move(outcome.findings), std::move(outcome.not_checked), std::move(outcome.sample),
          std::move(outcome.estimate)};
}

void KernelCandidate::plan_sizes() {
  const Settings& settings = subject_.settings;
  const Trial& first = attempt_.trials.front();
  const bool is_forced = settings.always_samples() && !attempt_.recipe.scales(subject_.signature());
  if (settings.never_samples() || (!is_forced && !may_be_too_large(first))) return;
  if (!is_forced && first.buffer_bytes() <= most_whole_bytes) {
    // If the first guess does not even run, the whole launch shows best what is wrong.
    const SampledOutcome pilot = sample(session_, first, quick_sample_budget);
    if (!pilot.estimate || pilot.sample->warp_instructions <= most_whole_instructions) return;
  }
  requested_ = attempt_;
  const std::vector<NamedSizes> reductions = reductions_of(reducible_sizes(attempt_, subject_.signature()));
  for (const NamedSizes& sizes : reductions) {
    if (reduce_sizes(sizes) && is_quick(attempt_.trials.front())) return;
  }
  if (attempt_.trials.front().buffer_bytes() <= 256 << 20 && attempt_.trials.front().threads() <= 1 << 22) return;
  attempt_ = *requested_;
  reduced_sizes_.clear();
}

bool KernelCandidate::reduce_sizes(const NamedSizes& sizes) try {
  Subject reduced = subject_;
  reduced.buffer_limit = max_buffer_bytes;
  std::erase_if(reduced.settings.arguments,
                [&](const Given& argument) { return sizes.contains(argument_name(argument)); });
  for (Given& argument : arguments_for(sizes)) reduced.settings.arguments.push_back(std::move(argument));
  Attempt attempt = first_attempt(reduced, false);
  if (attempt.trials.empty()) return false;
  subject_.settings = std::move(reduced.settings);
  attempt_ = std::move(attempt);
  reduced_sizes_ = sizes;
  return true;
} catch (const Error& error) {
  if (error.code() != ExitCode::bad_input) throw;
  return false;
}

void KernelCandidate::sample_requested_size() {
  const Signature& signature = subject_.signature();
  std::optional<Finding> reduced_fault;
  std::string reduced_omission;
  if (!attempt_.passes()) {
    const std::string reduced = scalars_text(attempt_.trials[*attempt_.failed].summary);
    if (!may_be_due_to_reduction(attempt_.fault())) {
      for (Finding& finding : result_.findings) {
        if (finding.severity == Severity::error) finding.message.insert(0, "at the reduced size " + reduced + ", ");
      }
      return;
    }
    reduced_fault = attempt_.fault();
    reduced_omission = "the reduced size " + reduced + ": " + reduced_fault->message;
    std::erase_if(result_.findings, [](const Finding& finding) { return finding.severity == Severity::error; });
    result_.cases.clear();
    result_.launches.clear();
    reduced_sizes_.clear();
    attempt_ = *requested_;
  }
  // The checks at the reduced sizes may have corrected the guesses, so their recipe gets the user's sizes back.
  Recipe recipe = attempt_.recipe;
  recipe.buffer_limit = requested_->recipe.buffer_limit;
  const auto given = std::as_const(requested_->recipe).free_scalars(signature);
  for (const auto& [slot, scalar] : recipe.free_scalars(signature)) {
    for (const auto& original : given) {
      if (original.slot.name == slot.name && reduced_sizes_.contains(slot.name)) scalar.choice = original.recipe.choice;
    }
  }
  const bool follows = leader_ != nullptr && leader_->timed_;
  timed_ = follows ? Follower(recipe, signature, leader_->attempt_.recipe, leader_->subject_.signature())
                         .follow(*leader_->timed_)
                   : make_trial(recipe, signature, requested_->trials.front().scale);
  if (!timed_) timed_ = requested_->trials.front();
  timed_->plan.inputs = {requested_->trials.front().plan.inputs.front()};
  timed_->summary.seeds = {timed_->plan.inputs.front().seed};
  result_.settings = settings_of(*timed_, recipe, signature);

  const bool guesses_were_checked = !reduced_sizes_.empty() || follows;
  const auto is_certain = [&](const Finding& finding) {
    const SlotRecipe* buffer = buffer_of(finding, recipe, signature);
    const bool is_launch_known = recipe.launcher || !recipe.grid.inferred;
    if (finding.kind == FindingKind::launch_error) return is_launch_known;
    // At the reduced size, other guesses were tried, and none avoided this fault.
    if (reduced_fault && reduced_fault->kind == finding.kind && reduced_fault->place == finding.place) return true;
    if (!is_grid_plausible(recipe, *timed_)) return false;
    if (finding.kind == FindingKind::index_overflow) return true;
    if (finding.kind != FindingKind::out_of_bounds || buffer == nullptr) return guesses_were_checked || is_launch_known;
    return buffer->basis == CountBasis::stated || (guesses_were_checked && !buffer->choice.by_scale);
  };
  // Whoever asks for sampling where it is not needed wants a quick answer.
  const std::uint64_t budget = subject_.settings.always_samples() ? 4 * quick_sample_budget : thorough_sample_budget;
  add_requested_sample(sample(session_, *timed_, budget), timed_->summary, is_certain, result_);
  if (!reduced_sizes_.empty()) return;
  result_.reference.reset();
  if (reduced_fault && !has_error(result_.findings)) result_.not_checked.push_back(std::move(reduced_omission));
}

void KernelCandidate::sample_timed_size() {
  if (subject_.settings.never_samples() || timed_->summary.scalars == attempt_.trials.front().summary.scalars) return;
  const bool inputs_are_right = inputs_scale_safely(attempt_.recipe, *timed_);
  const auto is_certain = [&](const Finding& finding) {
    if (!is_grid_plausible(attempt_.recipe, *timed_)) return false;
    const bool is_in_buffer = buffer_of(finding, attempt_.recipe, subject_.signature()) != nullptr;
    return finding.kind == FindingKind::index_overflow ||
           (inputs_are_right && is_in_buffer &&
            (finding.kind == FindingKind::out_of_bounds || finding.kind == FindingKind::race));
  };
  add_inferred_sample(sample(session_, *timed_, quick_sample_budget), timed_->summary, is_certain, result_);
  if (has_error(result_.findings)) result_.settings = settings_of(*timed_, attempt_.recipe, subject_.signature());
}

void KernelCandidate::estimate() {
  if (session_.device.is_amd() || result_.estimate) return;
  target::Session engine = target::open_engine();
  SampledOutcome outcome = sample(engine.modelling(model_of(*session_.device.gpu)), *timed_, quick_sample_budget);
  if (outcome.estimate) set_estimate(std::move(*outcome.estimate), timed_->summary, result_);
}

}  // namespace warpgauge::kernel
