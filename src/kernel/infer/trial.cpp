#include "kernel/infer/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/text.hpp"
#include "kernel/infer/expression.hpp"

namespace warpgauge::kernel {
namespace {

using protocol::Scalar;

/// Not through a double, which would lose the low bits of a 64-bit integer.
void write_scalar(const Slot& slot, Number value, const Given& expression, char* destination) {
  const Scalar type = slot.scalar();
  const Number top =
      traits(type).size == 8 && !is_float(type) ? (traits(type).is_signed ? 0x1p63L : 0x1p64L) - 1 : highest(type);
  const bool in_range = value >= lowest(type) && value <= top;
  if (is_float(type) ? !in_range && std::isfinite(value) : !in_range || value != std::trunc(value)) {
    throw input_error(
        fmt::format("{}={} does not fit its type, {}", slot.name, expression.text, slot.type_name),
        fmt::format("give a {}number from {} to {:.20g}", is_float(type) ? "" : "whole ", lowest(type), top),
        expression.place);
  }
  if (is_float(type)) return store(type, static_cast<double>(value), destination);
  const std::uint64_t bits = value < 0 ? static_cast<std::int64_t>(value) : static_cast<std::uint64_t>(value);
  std::memcpy(destination, &bits, traits(type).size);
}

class TrialMaker {
 public:
  TrialMaker(const Recipe& recipe, const Signature& signature, Scale scale)
      : recipe_(recipe), signature_(signature), scale_(scale) {}

  Trial run() {
    for (const KernelParameter& parameter : signature_.parameters)
      trial_.plan.parameters.emplace_back(parameter.size, '\0');
    for (std::size_t slot = 0; slot < signature_.slots.size(); ++slot) {
      if (signature_.slots[slot].is_pointer) continue;
      settle_scalar(slot);
      const std::string& name = signature_.slots[slot].name;
      trial_.summary.scalars.emplace_back(name, static_cast<double>(variables_[name].value));
    }
    trial_.summary.block = dimensions("block", recipe_.block.expression, trial_.plan.block);
    trial_.summary.grid = dimensions("grid", recipe_.grid.expression, trial_.plan.grid);
    trial_.plan.shared_bytes = whole_number("--shared", recipe_.shared.expression, 0, 1 << 30);
    trial_.summary.shared_bytes = trial_.plan.shared_bytes;
    for (std::size_t slot = 0; slot < signature_.slots.size(); ++slot) {
      if (signature_.slots[slot].is_pointer) add_buffer(slot);
    }
    for (const long slot : recipe_.summed_over) {
      trial_.longest_loop =
          std::max(trial_.longest_loop, static_cast<double>(variables_[signature_.slots[slot].name].value));
    }
    return std::move(trial_);
  }

 private:
  /// Scalars may be given in terms of each other, in any order.
  void settle_scalar(std::size_t index) {
    const Slot& slot = signature_.slots[index];
    const SlotRecipe& scalar = recipe_.slots[index];
    if (variables_.contains(slot.name)) return;
    if (std::count(settling_.begin(), settling_.end(), slot.name) != 0) {
      throw input_error(slot.name + " is given in terms of itself", "give it a number", scalar.choice.expression.place);
    }
    settling_.push_back(slot.name);
    for (const std::string& name : names_in(scalar.choice.expression.text)) {
      for (std::size_t other = 0; other < signature_.slots.size(); ++other) {
        if (!signature_.slots[other].is_pointer && signature_.slots[other].name == name) settle_scalar(other);
      }
    }
    const Number value = scalar.by_scale ? (*scalar.by_scale)[static_cast<std::size_t>(scale_)]
                                         : evaluate(scalar.choice.expression, variables_);
    char* bytes = &trial_.plan.parameters[slot.parameter].at(slot.offset);
    write_scalar(slot, value, scalar.choice.expression, bytes);
    variables_[slot.name] = is_float(slot.scalar()) ? Variable{load(slot.scalar(), bytes), false} : Variable{value};
  }

  [[nodiscard]] std::uint64_t whole_number(const std::string& what, const Given& expression, Number least,
                                           Number most) const {
    const Number value = evaluate(expression, variables_);
    if (value >= least && value <= most && value == std::trunc(value)) return static_cast<std::uint64_t>(value);
    throw input_error(fmt::format("{} {} comes to {:.20g}", what, expression.text, value),
                      fmt::format("it must be a whole number from {:.0f} to {:.0f}", least, most), expression.place);
  }

  Dim3 dimensions(const std::string& what, const Given& given, std::array<std::uint32_t, 3>& sizes) {
    const std::vector<std::string> parts = split_expressions(given.text);
    if (parts.size() > 3)
      throw input_error("--" + what + " " + given.text + " has over three parts", "write X, X,Y or X,Y,Z", given.place);
    for (std::size_t axis = 0; axis < parts.size(); ++axis) {
      sizes[axis] = whole_number("--" + what, {parts[axis], given.place}, 1, 0x7fffffff);
    }
    for (std::size_t axis = 0; axis < 3; ++axis) variables_[what + "Dim." + "xyz"[axis]] = {Number(sizes[axis])};
    return {sizes[0], sizes[1], sizes[2]};
  }

  [[nodiscard]] protocol::Fill fill_of(const FillChoice& choice, const Slot& slot) const {
    if (choice.kind != protocol::Fill::Kind::uniform) return {choice.kind};
    const protocol::Fill fill{choice.kind, static_cast<double>(evaluate(choice.low, variables_)),
                              static_cast<double>(evaluate(choice.high, variables_))};
    const bool holds_one =
        is_float(slot.scalar()) ? fill.low <= fill.high : std::ceil(fill.low) <= std::floor(fill.high);
    if (holds_one && std::isfinite(fill.low) && std::isfinite(fill.high) && fill.high >= lowest(slot.scalar()) &&
        fill.low <= highest(slot.scalar())) {
      return fill;
    }
    throw input_error(fmt::format("random({},{}) holds no {} for {}", fill.low, fill.high, slot.type_name, slot.name),
                      "give the low end first, within the type's range", choice.low.place);
  }

  void add_buffer(std::size_t index) {
    const Slot& slot = signature_.slots[index];
    const SlotRecipe& buffer = recipe_.slots[index];
    const std::uint64_t count =
        whole_number("the element count of " + slot.name + ",", buffer.choice.expression, 0, 0x1p40);
    bytes_ += static_cast<double>(count) * static_cast<double>(slot.element.size);
    if (bytes_ > most_buffer_bytes) {
      throw input_error(fmt::format("with {} elements in {}, the buffers pass the limit of {} GiB", count, slot.name,
                                    most_buffer_bytes >> 30),
                        "give smaller sizes with --arg", buffer.choice.expression.place);
    }
    const bool in_place = buffer.use.atomics || (buffer.use.reads && buffer.use.writes);
    trial_.plan.buffers.push_back(
        {slot.name, slot.element, count, fill_of(buffer.fill, slot), in_place, slot.parameter, slot.offset});
    trial_.buffer_slots.push_back(index);
    trial_.summary.element_counts.emplace_back(slot.name, count);
  }

  const Recipe& recipe_;
  const Signature& signature_;
  Scale scale_;
  Variables variables_;
  std::vector<std::string> settling_;
  double bytes_ = 0;
  Trial trial_;
};

}  // namespace

Trial make_trial(const Recipe& recipe, const Signature& signature, Scale scale) {
  return TrialMaker(recipe, signature, scale).run();
}

}  // namespace warpgauge::kernel
