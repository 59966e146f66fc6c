#include "kernel/check/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernel/check/comparison.hpp"

namespace warpgauge::kernel {
namespace {

using protocol::Fill;

class BufferJudge {
 public:
  BufferJudge(const Trial& trial, const Recipe& recipe, const Signature& signature, const Settings& settings,
              const std::vector<Observation>& launches, std::size_t buffer, Judgement& judgement)
      : trial_(trial),
        recipe_(recipe),
        settings_(settings),
        launches_(launches),
        buffer_(buffer),
        plan_(trial.plan.buffers[buffer]),
        slot_(signature.slots[trial.buffer_slots[buffer]]),
        use_(recipe.slots[trial.buffer_slots[buffer]].use),
        judgement_(judgement) {}

  void run() {
    const bool has_reference = !launches_.front().expected.empty();
    const bool is_input = slot_.is_const || (has_reference && use_.reads && !changed_in(&Observation::expected));
    if (is_input) return check_input_kept();
    if (is_poisoned()) check_all_written(has_reference);
    if (has_reference && (changed_in(&Observation::expected) || changed_in(&Observation::actual))) check_values();
    if (has_reference && !changed_in(&Observation::expected) && !changed_in(&Observation::actual) && is_poisoned()) {
      add("unwritten-output", Severity::error, "neither the kernel nor the reference writes any of " + plan_.name);
    }
  }

 private:
  [[nodiscard]] Values values(const Contents& contents) const { return {plan_.element, contents[buffer_]}; }
  [[nodiscard]] bool is_poisoned() const { return plan_.fill.kind == Fill::Kind::poison && plan_.count != 0; }

  [[nodiscard]] bool changed_in(Contents Observation::*side) const {
    return std::any_of(launches_.begin(), launches_.end(),
                       [&](const Observation& launch) { return (launch.*side)[buffer_] != launch.initial[buffer_]; });
  }

  /// Whether a value kept its poison through every launch. The poison differs between them.
  [[nodiscard]] bool untouched(Contents Observation::*side, std::size_t index) const {
    return std::all_of(launches_.begin(), launches_.end(), [&](const Observation& launch) {
      return values(launch.*side).has_bits_of(values(launch.initial), index);
    });
  }

  /// "C[17]", or "particles[17].x".
  [[nodiscard]] std::string name_of(std::size_t index) const {
    const std::size_t fields = plan_.element.fields.size();
    const std::string& field = slot_.field_names[index % fields];
    return fmt::format("{}[{}]{}{}", plan_.name, index / fields, field.empty() ? "" : ".", field);
  }

  [[nodiscard]] std::string share(std::size_t count, std::size_t of) const {
    return fmt::format("{} of {} {} of {}", count, of, plan_.element.fields.size() == 1 ? "elements" : "values",
                       plan_.name);
  }

  [[nodiscard]] std::string show(double value, std::size_t index) const {
    const protocol::Scalar type = plan_.element.fields[index % plan_.element.fields.size()].type;
    if (!is_float(type)) return fmt::format("{:.0f}", value);
    return type == protocol::Scalar::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  }

  Finding& add(const std::string& kind, Severity severity, const std::string& message, const std::string& hint = {}) {
    return judgement_.findings.emplace_back(Finding{.kind = kind,
                                                    .severity = severity,
                                                    .message = message,
                                                    .place = use_.first_write,
                                                    .hint = hint,
                                                    .buffer = plan_.name});
  }

  void check_input_kept() {
    for (const Observation& launch : launches_) {
      if (launch.actual[buffer_] == launch.initial[buffer_]) continue;
      const Comparison exact{.tolerances = std::vector<Tolerance>(plan_.element.fields.size()),
                             .forbidden = [](std::size_t) { return true; }};
      const auto mismatch = compare(values(launch.actual), values(launch.initial), exact);
      if (!mismatch) continue;
      const std::size_t at = mismatch->worst_index;
      add("input-modified", Severity::error,
          fmt::format("the kernel changes {}, which {}: {} was {} and is {}", share(mismatch->elements, mismatch->of),
                      slot_.is_const ? "is const" : "the reference leaves alone", name_of(at),
                      show(mismatch->expected, at), show(mismatch->actual, at)),
          slot_.is_const ? "" : "if it is meant as an output or as scratch space, make the reference write it too")
          .mismatch = mismatch;
      return;
    }
  }

  void check_all_written(bool has_reference) {
    const Values actual = values(launches_.front().actual);
    std::size_t count = 0, first = 0;
    for (std::size_t i = actual.size(); i-- > 0;) {
      if (!untouched(&Observation::actual, i) || (has_reference && untouched(&Observation::expected, i))) continue;
      ++count;
      first = i;
    }
    // After one launch alone, an integer may equal its poison by chance.
    const bool by_chance =
        !has_reference && launches_.size() == 1 && !is_float(actual.type(first)) && count < actual.size() / 16;
    if (count == 0 || by_chance) return;
    add("unwritten-output", Severity::error,
        fmt::format("{} {} never written; the first is {}", share(count, actual.size()), count == 1 ? "is" : "are",
                    name_of(first)),
        has_reference ? ""
                      : fmt::format("if that is meant, give it a fill: --arg '{}=[{}]:zeros'", plan_.name,
                                    recipe_.slots[trial_.buffer_slots[buffer_]].choice.expression.text));
  }

  /// How many terms one output may be the sum of.
  [[nodiscard]] double sum_length() const {
    const auto value_count = [](const protocol::BufferPlan& plan) {
      return static_cast<double>(std::max<std::uint64_t>(plan.count * plan.element.fields.size(), 1));
    };
    double length =
        std::max(trial_.longest_loop, recipe_.mixes_threads ? static_cast<double>(trial_.summary.block.volume()) : 1.0);
    for (const protocol::BufferPlan& other : trial_.plan.buffers)
      length = std::max(length, value_count(other) / value_count(plan_));
    return length;
  }

  [[nodiscard]] std::vector<Tolerance> tolerances() const {
    std::vector<Tolerance> all;
    for (OutputProfile profile : profile_fields(plan_.element, launches_, buffer_)) {
      profile.sum_length = sum_length();
      profile.summed_one_by_one = use_.atomics && !recipe_.mixes_threads;
      all.push_back(choose_tolerance(plan_.element.fields[all.size()].type, profile, settings_.rtol, settings_.atol));
    }
    return all;
  }

  void check_values() {
    Comparison comparison{tolerances()};
    judgement_.tolerances.push_back({plan_.name, comparison.tolerances[0].rtol, comparison.tolerances[0].atol});
    if (is_poisoned()) {
      comparison.ignored = [&](std::size_t i) { return untouched(&Observation::actual, i); };
      comparison.forbidden = [&](std::size_t i) { return untouched(&Observation::expected, i); };
    }
    for (const Observation& launch : launches_) {
      if (!launch.rounded_up.empty()) {
        comparison.alternative = [&](std::size_t i) {
          return (values(launch.rounded_up)[i] + values(launch.rounded_down)[i]) / 2;
        };
      }
      if (const auto mismatch = compare(values(launch.actual), values(launch.expected), comparison)) {
        return report(*mismatch, launch, comparison);
      }
    }
    check_strength({comparison.tolerances, {}, comparison.forbidden});
  }

  void report(const Mismatch& mismatch, const Observation& launch, const Comparison& comparison) {
    const std::size_t at = mismatch.worst_index;
    const bool left_alone = comparison.forbidden && comparison.forbidden(at);
    const std::string expected = left_alone ? "leaves it unwritten" : "has " + show(mismatch.expected, at);
    const std::string allowed =
        mismatch.allowed_error > 0 ? fmt::format(" (±{:.2g} allowed)", mismatch.allowed_error) : "";
    const double error = std::abs(mismatch.actual - mismatch.expected);
    std::string hint;
    if (left_alone) {
      hint = fmt::format("the reference must write {0} in place. If it reads {0} first, the kernel should too",
                         plan_.name);
    } else if (mismatch.allowed_error > 0 && error < 0.02 * std::abs(mismatch.expected)) {
      hint = fmt::format("the relative error there is {:.2g}; if lower precision is meant, set --rtol",
                         error / std::abs(mismatch.expected));
    }
    const bool never_written = !is_poisoned() && !changed_in(&Observation::actual);
    add(never_written ? "unwritten-output" : "wrong-result", Severity::error,
        fmt::format("{} {} wrong with seed {}; the worst is {} = {}, where the reference {}{}",
                    share(mismatch.elements, mismatch.of), mismatch.elements == 1 ? "is" : "are", launch.inputs.seed,
                    name_of(at), show(mismatch.actual, at), expected, allowed),
        hint)
        .mismatch = mismatch;
    judgement_.longest_sum = std::max(judgement_.longest_sum, sum_length());
  }

  /// A pass means little if a kernel that does no work would get it too.
  void check_strength(const Comparison& comparison) {
    if (is_poisoned() && !changed_in(&Observation::actual)) return;
    const auto passes = [&](const auto& impostor_for) {
      return std::all_of(launches_.begin(), launches_.end(), [&](const Observation& launch) {
        return !compare({plan_.element, impostor_for(launch)}, values(launch.expected), comparison);
      });
    };
    const std::string zeros(plan_.bytes(), '\0');
    std::string impostor = passes([&](const Observation&) -> auto& { return zeros; }) ? "all zeros" : "";
    for (std::size_t i = 0; i < trial_.plan.buffers.size() && impostor.empty(); ++i) {
      const protocol::BufferPlan& input = trial_.plan.buffers[i];
      if (input.element != plan_.element || input.count != plan_.count || input.fill.kind == Fill::Kind::poison)
        continue;
      if (passes([&](const Observation& launch) -> auto& { return launch.initial[i]; }))
        impostor = "the input " + input.name;
    }
    if (impostor.empty()) return;
    add("weak-check", Severity::warning, fmt::format("{} would pass as {} too", impostor, plan_.name),
        "tighten --atol and --rtol, or choose inputs that give a more telling output");
  }

  const Trial& trial_;
  const Recipe& recipe_;
  const Settings& settings_;
  const std::vector<Observation>& launches_;
  std::size_t buffer_;
  const protocol::BufferPlan& plan_;
  const Slot& slot_;
  const BufferUse& use_;
  Judgement& judgement_;
};

/// A kernel with somewhere to put a result, that changes nothing.
std::optional<Finding> check_anything_done(const Trial& trial, const Recipe& recipe, const Signature& signature,
                                           const std::vector<Observation>& launches) {
  const auto& slots = trial.buffer_slots;
  const bool has_output =
      std::any_of(slots.begin(), slots.end(), [&](std::size_t i) { return !signature.slots[i].is_const; });
  const bool idle =
      std::all_of(launches.begin(), launches.end(), [](auto& launch) { return launch.actual == launch.initial; });
  if (!has_output || !idle) return std::nullopt;
  const bool could_write = std::any_of(slots.begin(), slots.end(), [&](std::size_t i) {
    return recipe.slots[i].use.writes || recipe.slots[i].use.atomics;
  });
  if (!could_write)
    return Finding{.kind = "unwritten-output", .message = "the kernel never writes to any of its buffers"};
  return Finding{.kind = "weak-check",
                 .severity = Severity::warning,
                 .message = "with these arguments the kernel changes nothing",
                 .hint = "choose arguments that give it work to do"};
}

}  // namespace

Judgement judge(const Trial& trial, const Recipe& recipe, const Signature& signature, const Settings& settings,
                const std::vector<Observation>& launches) {
  Judgement judgement;
  if (launches.empty()) return judgement;
  for (std::size_t buffer = 0; buffer < trial.plan.buffers.size(); ++buffer) {
    BufferJudge(trial, recipe, signature, settings, launches, buffer, judgement).run();
  }
  if (auto finding = check_anything_done(trial, recipe, signature, launches); finding && judgement.findings.empty()) {
    judgement.findings.push_back(std::move(*finding));
  }
  return judgement;
}

}  // namespace warpgauge::kernel
