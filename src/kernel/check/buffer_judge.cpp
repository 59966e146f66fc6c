#include "kernel/check/buffer_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernel/check/comparison.hpp"
#include "kernel/check/error_pattern.hpp"

namespace warpgauge::kernel {
namespace {

class BufferJudge {
 public:
  BufferJudge(const std::vector<BufferRole>& roles, const Settings& settings, const std::vector<Observation>& launches,
              std::size_t buffer, Judgement& judgement)
      : roles_(roles),
        settings_(settings),
        launches_(launches),
        buffer_(buffer),
        role_(roles[buffer]),
        judgement_(judgement) {}

  void run() {
    const bool has_reference = !launches_.front().expected.empty();
    const bool is_input = role_.is_const || (has_reference && role_.is_read && !changed_in(&Observation::expected));
    if (is_input) return check_input_kept();
    for (const Observation& launch : launches_) {
      if (!is_poisoned() || (role_.may_be_larger && !has_reference) || !check_all_written(launch, has_reference)) break;
    }
    if (has_reference && (changed_in(&Observation::expected) || changed_in(&Observation::actual))) check_values();
    if (has_reference && !changed_in(&Observation::expected) && !changed_in(&Observation::actual) && is_poisoned()) {
      add(FindingKind::weak_check, Severity::warning,
          "neither the kernel nor the reference writes any of " + role_.name);
    }
    if (!has_reference && changed_in(&Observation::actual)) check_finite();
  }

 private:
  [[nodiscard]] Values values(const Contents& contents) const { return {role_.element, contents[buffer_]}; }
  [[nodiscard]] std::size_t bytes(std::size_t buffer) const { return launches_.front().initial[buffer].size(); }
  [[nodiscard]] bool is_poisoned() const { return role_.is_poisoned && bytes(buffer_) != 0; }

  [[nodiscard]] bool changed_in(Contents Observation::*side) const {
    return std::any_of(launches_.begin(), launches_.end(),
                       [&](const Observation& launch) { return (launch.*side)[buffer_] != launch.initial[buffer_]; });
  }

  /// Returns whether a value kept its poison in every launch. The poison value differs between launches.
  [[nodiscard]] bool untouched(Contents Observation::*side, std::size_t index) const {
    return std::all_of(launches_.begin(), launches_.end(), [&](const Observation& launch) {
      return values(launch.*side).has_bits_of(values(launch.initial), index);
    });
  }

  /// Returns whether one launch left a value unwritten. A float's poison is a NaN that arithmetic never produces, so it
  /// is detected even if other launches write the value. An integer may equal its poison by chance.
  [[nodiscard]] bool left_out(const Observation& launch, Contents Observation::*side, std::size_t index) const {
    const Values result = values(launch.*side);
    if (!result.has_bits_of(values(launch.initial), index)) return false;
    return is_float(result.type(index)) || untouched(side, index);
  }

  /// Returns a value's name, such as "C[17]", "particles[17].x" or "output[2, 5]".
  [[nodiscard]] std::string name_of(std::size_t index) const {
    const std::size_t fields = role_.element.fields.size();
    const std::string& field = role_.field_names[index % fields];
    std::size_t rest = index / fields;
    std::string inner;
    for (std::size_t axis = role_.shape.size(); axis > 1; --axis) {
      inner.insert(0, fmt::format(", {}", rest % role_.shape[axis - 1]));
      rest /= role_.shape[axis - 1];
    }
    return fmt::format("{}[{}{}]{}{}", role_.name, rest, inner, field.empty() ? "" : ".", field);
  }

  [[nodiscard]] std::string share(std::size_t count, std::size_t of) const {
    return fmt::format("{} of {} {} of {}", count, of, role_.element.fields.size() == 1 ? "elements" : "values",
                       role_.name);
  }

  [[nodiscard]] std::string show(double value, std::size_t index) const {
    const protocol::Scalar type = role_.element.fields[index % role_.element.fields.size()].type;
    if (!is_float(type)) return fmt::format("{:.0f}", value);
    return type == protocol::Scalar::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  }

  Finding& add(FindingKind kind, Severity severity, const std::string& message, const std::string& hint = {}) {
    return judgement_.findings.emplace_back(Finding{.kind = kind,
                                                    .severity = severity,
                                                    .message = message,
                                                    .place = role_.place,
                                                    .hint = hint,
                                                    .buffer = role_.name});
  }

  /// Records that a value is bad. An element is bad if any of its fields is.
  void note_bad(std::vector<bool>& bad_elements, std::size_t index) const {
    bad_elements.resize(bytes(buffer_) / role_.element.size);
    bad_elements[index / role_.element.fields.size()] = true;
  }

  /// `named` is the index of the value that the finding's message names.
  [[nodiscard]] ErrorPattern pattern_of(const std::vector<bool>& bad_elements, std::size_t named,
                                        const Observation& launch) const {
    const std::vector<protocol::Field>& fields = role_.element.fields;
    const std::size_t element = named / fields.size();
    ErrorPattern pattern =
        find_error_pattern(bad_elements, role_.shape.size() > 1 ? role_.shape.back() : role_.row_length, element);
    pattern.byte_offset = element * role_.element.size + fields[named % fields.size()].offset;
    pattern.seed = launch.inputs.seed;
    return pattern;
  }

  void check_input_kept() {
    for (const Observation& launch : launches_) {
      if (launch.actual[buffer_] == launch.initial[buffer_]) continue;
      const Comparison exact{.tolerances = std::vector<Tolerance>(role_.element.fields.size()),
                             .forbidden = [](std::size_t) { return true; }};
      const auto mismatch = compare(values(launch.actual), values(launch.initial), exact);
      if (!mismatch) continue;
      const std::size_t at = mismatch->worst_index;
      add(FindingKind::input_modified, Severity::error,
          fmt::format("the kernel changes {}, which {}: {} was {} and is {}", share(mismatch->elements, mismatch->of),
                      role_.is_const ? "is const" : "the reference leaves alone", name_of(at),
                      show(mismatch->expected, at), show(mismatch->actual, at)),
          role_.is_const ? "" : "if it is meant as an output or as scratch space, make the reference write it too")
          .mismatch = mismatch;
      return;
    }
  }

  /// Returns whether every value was written, and adds a finding if not.
  bool check_all_written(const Observation& launch, bool has_reference) {
    const Values actual = values(launch.actual);
    std::size_t count = 0, first = 0;
    bool in_all_launches = true;
    std::vector<bool> unwritten;
    for (std::size_t i = actual.size(); i-- > 0;) {
      if (!left_out(launch, &Observation::actual, i) || (has_reference && left_out(launch, &Observation::expected, i)))
        continue;
      ++count;
      first = i;
      note_bad(unwritten, i);
      in_all_launches = in_all_launches && untouched(&Observation::actual, i);
    }
    // After one launch alone, an integer may equal its poison by chance.
    const bool by_chance =
        !has_reference && launches_.size() == 1 && !is_float(actual.type(first)) && count < actual.size() / 16;
    if (count == 0 || by_chance) return true;
    // Stencils, compaction and padded rows all leave part of an output unwritten, so this is an error only if a
    // reference writes those values.
    add(FindingKind::unwritten_output, has_reference ? Severity::error : Severity::warning,
        fmt::format("{} {} {}; the first is {}", share(count, actual.size()), count == 1 ? "is" : "are",
                    in_all_launches ? "never written" : fmt::format("not written with seed {}", launch.inputs.seed),
                    name_of(first)),
        has_reference ? "" : role_.unwritten_hint)
        .pattern = pattern_of(unwritten, first, launch);
    return false;
  }

  /// Every fill is finite, so a NaN that is not poison was computed by the kernel.
  void check_finite() {
    if (std::ranges::none_of(role_.element.fields, [](const protocol::Field& field) { return is_float(field.type); }))
      return;
    for (const Observation& launch : launches_) {
      const Values actual = values(launch.actual), initial = values(launch.initial);
      std::size_t count = 0, first = 0;
      std::vector<bool> non_finite;
      for (std::size_t i = actual.size(); i-- > 0;) {
        // A mask writes -inf on purpose.
        if (actual[i] < INFINITY || actual.has_bits_of(initial, i)) continue;
        ++count;
        first = i;
        note_bad(non_finite, i);
      }
      if (count == 0) continue;
      add(FindingKind::non_finite_output, Severity::warning,
          fmt::format("finite inputs give NaN or infinity in {}; the first is {} = {}", share(count, actual.size()),
                      name_of(first), actual[first]),
          "the default inputs have both signs; if the kernel needs a narrower range, give a fill such as :random(0,1)")
          .pattern = pattern_of(non_finite, first, launch);
      return;
    }
  }

  [[nodiscard]] std::vector<Tolerance> tolerances() const {
    std::vector<Tolerance> all;
    for (OutputProfile profile : profile_fields(role_.element, launches_, buffer_)) {
      profile.sum_length = role_.sums_are_exact ? 1 : role_.sum_length;
      profile.summed_one_by_one = role_.summed_one_by_one && !role_.sums_are_exact;
      profile.is_exact = role_.sums_are_exact;
      profile.reference_error = role_.reference_error;
      const Tolerance own =
          choose_tolerance(role_.element.fields[all.size()].type, profile, settings_.rtol, settings_.atol);
      all.push_back({std::max(own.rtol, role_.least_tolerance.rtol), std::max(own.atol, role_.least_tolerance.atol)});
    }
    return all;
  }

  void check_values() {
    Comparison comparison{tolerances()};
    judgement_.tolerances.push_back({role_.name, comparison.tolerances[0].rtol, comparison.tolerances[0].atol});
    if (is_poisoned()) comparison.forbidden = [&](std::size_t i) { return untouched(&Observation::expected, i); };
    for (const Observation& launch : launches_) {
      if (is_poisoned()) comparison.ignored = [&](std::size_t i) { return left_out(launch, &Observation::actual, i); };
      if (!launch.rounded_up.empty()) {
        comparison.alternative = [&](std::size_t i) {
          return (values(launch.rounded_up)[i] + values(launch.rounded_down)[i]) / 2;
        };
      }
      std::vector<bool> wrong;
      comparison.on_wrong = [&](std::size_t i) { note_bad(wrong, i); };
      if (const auto mismatch = compare(values(launch.actual), values(launch.expected), comparison)) {
        if (role_.order_may_vary && is_reordering(launch)) continue;
        report(*mismatch, launch, comparison);
        judgement_.findings.back().pattern = pattern_of(wrong, mismatch->worst_index, launch);
        return;
      }
    }
    check_strength({.tolerances = comparison.tolerances, .forbidden = comparison.forbidden, .stops_at_first = true});
  }

  /// Returns whether the kernel wrote the same elements as the reference, but in a different order.
  [[nodiscard]] bool is_reordering(const Observation& launch) const {
    const auto sorted_elements = [&](const Content& bytes) {
      std::vector<std::string_view> elements;
      for (std::size_t at = 0; at < bytes.size(); at += role_.element.size)
        elements.emplace_back(bytes.at(at), role_.element.size);
      std::ranges::sort(elements);
      return elements;
    };
    return sorted_elements(launch.actual[buffer_]) == sorted_elements(launch.expected[buffer_]);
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
                         role_.name);
    } else if (mismatch.allowed_error > 0 && error < 0.02 * std::abs(mismatch.expected)) {
      hint = fmt::format("the relative error there is {:.2g}; if lower precision is intended, set --rtol",
                         error / std::abs(mismatch.expected));
    }
    const bool never_written = !is_poisoned() && !changed_in(&Observation::actual);
    add(never_written ? FindingKind::unwritten_output : FindingKind::wrong_result, Severity::error,
        fmt::format("{} {} wrong with seed {}; the worst is {} = {}, where the reference {}{}",
                    share(mismatch.elements, mismatch.of), mismatch.elements == 1 ? "is" : "are", launch.inputs.seed,
                    name_of(at), show(mismatch.actual, at), expected, allowed),
        hint)
        .mismatch = mismatch;
    judgement_.longest_sum = std::max(judgement_.longest_sum, role_.sum_length);
  }

  /// A pass means little if a kernel that does no work would get it too.
  void check_strength(const Comparison& comparison) {
    if (is_poisoned() && !changed_in(&Observation::actual)) return;
    const auto passes = [&](const auto& impostor_for) {
      return std::all_of(launches_.begin(), launches_.end(), [&](const Observation& launch) {
        return !compare({role_.element, impostor_for(launch)}, values(launch.expected), comparison);
      });
    };
    const Content zeros(std::string(bytes(buffer_), '\0'));
    std::string impostor = passes([&](const Observation&) -> auto& { return zeros; }) ? "all zeros" : "";
    for (std::size_t i = 0; i < roles_.size() && impostor.empty(); ++i) {
      const BufferRole& input = roles_[i];
      if (input.element != role_.element || bytes(i) != bytes(buffer_) || input.is_poisoned) continue;
      if (passes([&](const Observation& launch) -> auto& { return launch.initial[i]; }))
        impostor = "the input " + input.name;
    }
    if (impostor.empty()) return;
    add(FindingKind::weak_check, Severity::warning, fmt::format("{} would pass as {} too", impostor, role_.name),
        "tighten --atol and --rtol, or choose inputs that give more varied outputs");
  }

  const std::vector<BufferRole>& roles_;
  const Settings& settings_;
  const std::vector<Observation>& launches_;
  std::size_t buffer_;
  const BufferRole& role_;
  Judgement& judgement_;
};

}  // namespace

Judgement judge_buffers(const std::vector<BufferRole>& roles, const Settings& settings,
                        const std::vector<Observation>& launches) {
  Judgement judgement;
  for (std::size_t buffer = 0; buffer < roles.size() && !launches.empty(); ++buffer) {
    BufferJudge(roles, settings, launches, buffer, judgement).run();
  }
  return judgement;
}

}  // namespace warpgauge::kernel
