#include "kernel/run/value_classes.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "kernel/check/class_traits.hpp"
#include "kernel/check/judge.hpp"
#include "kernel/check/values.hpp"
#include "kernel/run/cause.hpp"
#include "kernel/run/engine_run.hpp"
#include "protocol/fill.hpp"

namespace warpgauge::kernel {
namespace {

using protocol::ValueClass;

/// Above this, five more launches would take too long, and only a long sum gets its exact inputs.
constexpr std::uint64_t max_bytes_for_all_classes = 64 << 20;
constexpr double long_exact_sum = 1024;
/// How many times the reference's own sensitivity a kernel may be off.
constexpr double sensitivity_factor = 8;

class ClassCheck {
 public:
  ClassCheck(Attempt& attempt, const TrialChecker& checker, Seconds timeout)
      : attempt_(attempt),
        checker_(checker),
        timeout_(timeout),
        trial_(attempt.trials.front()),
        roles_(roles_of(trial_, attempt.recipe, checker.subject().signature(), &checker.subject().analysis->trace)) {}

  void run() {
    std::vector<const ClassTraits*> chosen;
    for (const ClassTraits& each : value_classes) {
      if (!applies(each.values)) continue;
      if (is_affordable(each.values)) {
        chosen.push_back(&each);
      } else {
        skip(each, "the buffers are too large");
      }
    }
    // A fault or a reference failure ends the process, so the classes are run one at a time to find which caused it.
    if (!chosen.empty() && !check_together(chosen) && chosen.size() > 1) {
      for (const ClassTraits* each : chosen) {
        if (attempt_.passes()) check_together({each});
      }
    }
    for (const auto& [reason, classes] : skipped_)
      attempt_.result.not_checked.push_back("inputs " + join(classes, ", or ") + ": " + reason);
  }

 private:
  [[nodiscard]] bool applies(ValueClass values) const {
    return std::ranges::any_of(trial_.plan.buffers, [&](const protocol::BufferPlan& buffer) {
      return buffer.fill.follows_class &&
             std::ranges::any_of(buffer.element.fields, [&](auto& field) { return changes(values, field.type); });
    });
  }

  [[nodiscard]] bool is_affordable(ValueClass values) const {
    std::uint64_t bytes = 0;
    for (const protocol::BufferPlan& buffer : trial_.plan.buffers) bytes += buffer.bytes();
    const auto is_long_sum = [](const BufferRole& role) { return !role.is_const && role.sum_length >= long_exact_sum; };
    return bytes <= max_bytes_for_all_classes ||
           (values == ValueClass::whole && std::ranges::any_of(roles_, is_long_sum));
  }

  void skip(const ClassTraits& traits, const std::string& reason) { skipped_[reason].emplace_back(traits.inputs); }

  [[nodiscard]] std::vector<Contents> reference_for(const std::vector<protocol::Inputs>& inputs) const {
    std::vector<Observation> launches;
    launches.reserve(inputs.size());
    for (const protocol::Inputs& each : inputs) launches.push_back(with_inputs(trial_.plan, each));
    return checker_.reference()->run(trial_, launches, Rounding::nearest);
  }

  /// Returns false, having judged nothing, where one of several classes ended a process.
  bool check_together(const std::vector<const ClassTraits*>& classes) {
    const std::uint64_t seed = trial_.plan.inputs.front().seed;
    Trial trial = trial_;
    trial.plan.inputs.clear();
    for (const ClassTraits* each : classes) trial.plan.inputs.push_back({.seed = seed, .values = each->values});
    try {
      std::vector<Contents> expected = reference_for(trial.plan.inputs);
      RunnerOutcome outcome = checker_.launch({&trial, 1}, {timeout_, Output::capture});
      if (has_error(outcome.findings)) {
        if (classes.size() == 1) take_fault(*classes[0], outcome.findings, expected[0]);
        return false;
      }
      for (std::size_t i = 0; i < classes.size() && attempt_.passes(); ++i) {
        outcome.launches[0][i].expected = std::move(expected[i]);
        judge_class(*classes[i], {std::move(outcome.launches[0][i])});
      }
      return true;
    } catch (const ReferenceFailure&) {
      if (classes.size() == 1) skip(*classes[0], "the reference fails on them");
      return false;
    }
  }

  void take_fault(const ClassTraits& traits, std::vector<Finding> findings, const Contents& expected) {
    const Finding& fault = *std::ranges::find(findings, Severity::error, &Finding::severity);
    const protocol::Inputs inputs{.seed = trial_.plan.inputs.front().seed, .values = traits.values};
    if (fault.kind == FindingKind::assertion) return skip(traits, "the kernel asserts that they do not occur");
    if (withholds_verdict(fault) || fault.kind == FindingKind::timeout)
      return skip(traits, "the kernel did not finish on them");
    if (is_out_of_domain(traits, with_inputs(trial_.plan, inputs).initial, expected)) return;
    report(traits, std::move(findings));
  }

  /// Where the reference itself gives NaN or overflows, the kernel is not meant for such inputs.
  bool is_out_of_domain(const ClassTraits& traits, const Contents& initial, const Contents& expected) {
    for (std::size_t buffer = 0; buffer < roles_.size(); ++buffer) {
      if (expected[buffer] == initial[buffer]) continue;
      const Values before(roles_[buffer].element, initial[buffer]), after(roles_[buffer].element, expected[buffer]);
      for (std::size_t i = 0; i < after.size(); ++i) {
        if (after[i] < INFINITY || after.has_bits_of(before, i)) continue;
        skip(traits, "the reference gives NaN or overflows on them");
        return true;
      }
    }
    return false;
  }

  /// Returns whether all of the reference's outputs are whole numbers that are too small to be whole by accident.
  [[nodiscard]] bool is_whole(std::size_t buffer, const Content& bytes) const {
    const Values values(roles_[buffer].element, bytes);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) continue;
      const bool is_small = !is_float(values.type(i)) || std::abs(values[i]) * epsilon(values.type(i)) < 0.25;
      if (values[i] != std::trunc(values[i]) || !is_small) return false;
    }
    return true;
  }

  void judge_class(const ClassTraits& traits, std::vector<Observation> launches) {
    const Observation& launch = launches[0];
    if (is_out_of_domain(traits, launch.initial, launch.expected)) return;
    std::vector<BufferRole> roles = roles_;
    for (std::size_t i = 0; i < roles.size(); ++i)
      roles[i].sums_are_exact = traits.values == ValueClass::whole && is_whole(i, launch.expected[i]);
    const auto judged = [&] { return judge_buffers(roles, checker_.subject().settings, launches); };
    attempt_.result.cases.front().value_classes.emplace_back(traits.name);
    if (!has_error(judged().findings)) return;
    if (traits.values == ValueClass::whole) confirm_exactness(launch.inputs, roles);
    // Ties are always ill-conditioned, but they are the point of their class, so it gets no such allowance.
    const bool is_discontinuous = traits.values != ValueClass::ties && allow_for_sensitivity(launch, roles);
    if (is_discontinuous) return skip(traits, "the reference is ill-conditioned on them");
    std::vector<Finding> findings = checker_.allow_for_rounding(trial_, launches, judged).findings;
    if (has_error(findings) && !launch.rounded_up.empty()) {
      allow_for_lost_digits(launch, roles);
      if (!has_error(judged().findings)) return skip(traits, "the reference's own rounding is too coarse on them");
    }
    report(traits, std::move(findings));
  }

  /// A long sum in the reference is only known to lie between its results when rounded down and up.
  static void allow_for_lost_digits(const Observation& launch, std::vector<BufferRole>& roles) {
    for (std::size_t buffer = 0; buffer < roles.size(); ++buffer) {
      const Values up(roles[buffer].element, launch.rounded_up[buffer]),
          down(roles[buffer].element, launch.rounded_down[buffer]);
      double& atol = roles[buffer].least_tolerance.atol;
      for (std::size_t i = 0; i < up.size(); ++i) {
        if (std::isfinite(up[i] - down[i])) atol = std::max(atol, std::abs(up[i] - down[i]) / 2);
      }
    }
  }

  /// Checks exactness on more inputs, because a single large result can be whole by chance.
  void confirm_exactness(protocol::Inputs inputs, std::vector<BufferRole>& roles) const {
    std::vector<protocol::Inputs> others;
    while (others.size() < 4) others.push_back((++inputs.seed, inputs));
    for (const Contents& expected : reference_for(others)) {
      for (std::size_t i = 0; i < roles.size(); ++i) roles[i].sums_are_exact &= is_whole(i, expected[i]);
    }
  }

  /// Widens the tolerances by how far the reference moves. Returns whether it jumps, as an argmax does at a tie.
  bool allow_for_sensitivity(const Observation& launch, std::vector<BufferRole>& roles) const {
    std::vector<protocol::Inputs> nearby(4, launch.inputs);
    for (std::size_t i = 0; i < nearby.size(); ++i) nearby[i].jitter = std::array{1, -1, 2, -2}[i];
    bool jumps = false;
    const std::vector<Contents> answers = reference_for(nearby);
    for (std::size_t buffer = 0; buffer < roles.size(); ++buffer) {
      if (launch.expected[buffer] == launch.initial[buffer] && !roles[buffer].is_poisoned) continue;
      const Values expected(roles[buffer].element, launch.expected[buffer]);
      double largest = 0, movement = 0;
      for (const Contents& answer : answers) {
        const Values moved(roles[buffer].element, answer[buffer]);
        for (std::size_t i = 0; i < expected.size(); ++i) {
          if (std::isfinite(expected[i])) largest = std::max(largest, std::abs(expected[i]));
          if (moved.has_bits_of(expected, i)) continue;
          const double distance = std::abs(moved[i] - expected[i]);
          jumps = jumps || !is_float(expected.type(i)) || !std::isfinite(distance);
          movement = std::max(movement, distance);
        }
      }
      jumps = jumps || (largest > 0 && sensitivity_factor * movement > largest);
      // An exact sum has no rounding to be sensitive to.
      if (!roles[buffer].sums_are_exact) roles[buffer].least_tolerance.atol = sensitivity_factor * movement;
    }
    return jumps;
  }

  void report(const ClassTraits& traits, std::vector<Finding> findings) {
    for (Finding& finding : findings) {
      if (finding.severity != Severity::error) continue;
      add_cause(finding, checker_, trial_, {.seed = trial_.plan.inputs.front().seed, .values = traits.values});
      blame_on_class(traits, finding);
      if (traits.must_match) attempt_.failed = 0;
      attempt_.result.findings.push_back(std::move(finding));
    }
  }

  Attempt& attempt_;
  const TrialChecker& checker_;
  Seconds timeout_;
  const Trial& trial_;
  std::vector<BufferRole> roles_;
  std::map<std::string, std::vector<std::string>> skipped_;  ///< The classes, by the reason.
};

}  // namespace

void check_value_classes(Attempt& attempt, const TrialChecker& checker, Seconds timeout) {
  ClassCheck(attempt, checker, timeout).run();
}

}  // namespace warpgauge::kernel
