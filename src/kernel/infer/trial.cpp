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

/// Writes a scalar without converting it to double, which would lose the low bits of a 64-bit integer.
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
      : recipe_(recipe), signature_(signature), scalars_(recipe.free_scalars(signature)), trial_{scale} {}

  /// Computes the scalars and the launch, and returns whether there is a launch. Strides depend on the launch
  /// dimensions, so the launch is first computed with placeholder strides.
  bool settle_launch() {
    if (!settle_scalars_and_launch()) return false;
    for (const auto& [slot, scalar] : scalars_) {
      if (is_pending_stride(scalar)) strides_[slot.name] = evaluate(scalar.choice.expression, variables_);
    }
    return strides_.empty() || settle_scalars_and_launch();
  }

  [[nodiscard]] const Variables& variables() const { return variables_; }

  Trial finish() {
    for (std::size_t slot = 0; slot < signature_.slots.size(); ++slot) {
      const std::string& name = signature_.slots[slot].name;
      if (signature_.slots[slot].is_pointer) {
        add_buffer(slot);
      } else {
        trial_.summary.scalars.emplace_back(name, static_cast<double>(variables_[name].value));
      }
    }
    for (const auto& [slot, scalar] : recipe_.launcher_only)
      trial_.summary.scalars.emplace_back(slot.name, static_cast<double>(variables_[slot.name].value));
    for (const long slot : recipe_.summed_over) {
      trial_.longest_loop =
          std::max(trial_.longest_loop, static_cast<double>(variables_[signature_.slots[slot].name].value));
    }
    trial_.variables = std::move(variables_);
    return std::move(trial_);
  }

 private:
  static bool is_pending_stride(const SlotRecipe& scalar) {
    return scalar.role == ScalarRole::stride && scalar.choice.inferred && !scalar.choice.by_scale;
  }

  bool settle_scalars_and_launch() {
    variables_.clear();
    settling_.clear();
    for (const auto& scalar : scalars_) settle_scalar(scalar);
    if (recipe_.launcher) return call_launcher();
    trial_.plan.parameters.clear();
    for (const KernelParameter& parameter : signature_.parameters)
      trial_.plan.parameters.emplace_back(parameter.size, '\0');
    for (const auto& [slot, scalar] : scalars_) {
      write_scalar(slot, variables_[slot.name].value, scalar.choice.expression,
                   &trial_.plan.parameters[slot.parameter].at(slot.offset));
    }
    set_dimensions("block", dimensions("block", recipe_.block.expression), trial_.summary.block, trial_.plan.block);
    set_dimensions("grid", dimensions("grid", recipe_.grid.expression), trial_.summary.grid, trial_.plan.grid);
    trial_.summary.shared_bytes = trial_.plan.shared_bytes = whole_number("--shared", recipe_.shared, 0, 1 << 30);
    trial_.cooperative = recipe_.cooperative;
    return true;
  }

  bool call_launcher() {
    std::vector<Number> arguments;
    for (const Launcher::Scalar& scalar : recipe_.launcher->scalars) {
      const Variable& value =
          variables_[scalar.passed_to ? signature_.slots[*scalar.passed_to].name : scalar.slot.name];
      arguments.push_back(value.value);
      trial_.launcher_arguments[scalar.slot.name.substr(scalar.slot.name.rfind('.') + 1)] = value;
    }
    const std::optional<RecordedLaunch> launch = recipe_.launcher->call(arguments);
    if (!launch) return false;
    trial_.plan.parameters = launch->parameters;
    for (std::size_t i = 0; i < signature_.slots.size(); ++i) {
      const Slot& slot = signature_.slots[i];
      const Choice& choice = recipe_.slots[i].choice;
      std::string& bytes = trial_.plan.parameters[slot.parameter];
      if (slot.is_pointer) {
        bytes.replace(slot.offset, sizeof(void*), sizeof(void*), '\0');
        continue;
      }
      // No launch depends on a float, so one that was given replaces what the launcher computed.
      if (is_float(slot.scalar()) && !choice.inferred)
        write_scalar(slot, value_of(choice), choice.expression, &bytes.at(slot.offset));
      variables_[slot.name] = {scalar_in(slot, bytes), !is_float(slot.scalar())};
    }
    set_dimensions("block", launch->block, trial_.summary.block, trial_.plan.block);
    set_dimensions("grid", launch->grid, trial_.summary.grid, trial_.plan.grid);
    const std::uint64_t shared = recipe_.shared.inferred ? std::min<std::uint64_t>(launch->shared_bytes, 1 << 30)
                                                         : whole_number("--shared", recipe_.shared, 0, 1 << 30);
    trial_.summary.shared_bytes = trial_.plan.shared_bytes = shared;
    trial_.cooperative = launch->cooperative;
    trial_.plan.cluster = {launch->cluster.x, launch->cluster.y, launch->cluster.z};
    trial_.launchers_buffers = launch->buffers;
    return true;
  }

  [[nodiscard]] Number value_of(const Choice& choice) const {
    return choice.by_scale ? at(*choice.by_scale, trial_.scale) : evaluate(choice.expression, variables_);
  }

  /// Scalars may be given in terms of each other, in any order.
  void settle_scalar(const NamedScalar<const SlotRecipe>& named) {
    constexpr Number placeholder_stride = 4096;
    const auto& [slot, scalar] = named;
    if (variables_.contains(slot.name)) return;
    if (std::count(settling_.begin(), settling_.end(), slot.name) != 0) {
      throw input_error(slot.name + " is given in terms of itself", "give it a number", scalar.choice.expression.place);
    }
    settling_.push_back(slot.name);
    Number value = 0;
    if (is_pending_stride(scalar)) {
      value = std::min<Number>(strides_.contains(slot.name) ? strides_[slot.name] : placeholder_stride,
                               highest(slot.scalar()));
    } else {
      for (const std::string& name : names_in(scalar.choice.expression.text)) {
        for (const auto& other : scalars_) {
          if (other.slot.name == name) settle_scalar(other);
        }
      }
      value = value_of(scalar.choice);
    }
    std::array<char, 8> bytes{};
    write_scalar(slot, value, scalar.choice.expression, bytes.data());
    variables_[slot.name] =
        is_float(slot.scalar()) ? Variable{load(slot.scalar(), bytes.data()), false} : Variable{value};
  }

  [[nodiscard]] std::uint64_t whole_number(const std::string& what, const Choice& choice, Number least,
                                           Number most) const {
    const Given& expression = choice.expression;
    const Number value = value_of(choice);
    if (value >= least && value <= most && value == std::trunc(value)) return static_cast<std::uint64_t>(value);
    throw input_error(fmt::format("{} {} comes to {:.20g}", what, expression.text, value),
                      fmt::format("the value must be a whole number from {:.0f} to {:.0f}", least, most),
                      expression.place);
  }

  [[nodiscard]] Dim3 dimensions(const std::string& what, const Given& given) const {
    std::array<std::uint32_t, 3> sizes = {1, 1, 1};
    const std::vector<std::string> parts = split_expressions(given.text);
    if (parts.size() > 3)
      throw input_error("--" + what + " " + given.text + " has more than three parts", "write X, X,Y or X,Y,Z",
                        given.place);
    for (std::size_t axis = 0; axis < parts.size(); ++axis) {
      sizes[axis] = whole_number("--" + what, {{parts[axis], given.place}}, 1, 0x7fffffff);
    }
    return {sizes[0], sizes[1], sizes[2]};
  }

  void set_dimensions(const std::string& what, const Dim3& size, Dim3& summary, std::array<std::uint32_t, 3>& plan) {
    summary = size;
    plan = {size.x, size.y, size.z};
    for (std::size_t axis = 0; axis < 3; ++axis) variables_[what + "Dim." + "xyz"[axis]] = {Number(plan[axis])};
  }

  [[nodiscard]] protocol::Fill fill_of(const SlotRecipe& buffer, const Slot& slot) const {
    const FillChoice& choice = buffer.fill;
    if (!choice.has_range()) return {.kind = choice.kind, .follows_class = buffer.follows_class};
    const protocol::Fill fill{choice.kind, static_cast<double>(evaluate(choice.low, variables_)),
                              static_cast<double>(evaluate(choice.high, variables_))};
    const bool holds_one =
        is_float(slot.scalar()) ? fill.low <= fill.high : std::ceil(fill.low) <= std::floor(fill.high);
    if (holds_one && std::isfinite(fill.low) && std::isfinite(fill.high) && fill.high >= lowest(slot.scalar()) &&
        fill.low <= highest(slot.scalar())) {
      return fill;
    }
    throw input_error(
        fmt::format("the range {} to {} holds no {} for {}", fill.low, fill.high, slot.type_name, slot.name),
        "give the low end first, within the type's range", choice.low.place);
  }

  void add_buffer(std::size_t index) {
    const Slot& slot = signature_.slots[index];
    const SlotRecipe& buffer = recipe_.slots[index];
    const std::uint64_t count = buffer.choice.inferred && trial_.is_allocated(index)
                                    ? *trial_.launchers_buffers[index].allocated_bytes / slot.element.size
                                    : whole_number("the element count of " + slot.name + ",", buffer.choice, 0, 0x1p40);
    const bool is_zeroed = !buffer.fill_is_given && recipe_.launcher && trial_.launchers_buffers[index].is_zeroed;
    const protocol::Fill fill = is_zeroed ? protocol::Fill{protocol::Fill::Kind::zeros} : fill_of(buffer, slot);
    bytes_ += static_cast<double>(count) * static_cast<double>(slot.element.size);
    if (bytes_ > static_cast<double>(recipe_.buffer_limit)) {
      throw input_error(fmt::format("with {} elements in {}, the buffers pass the limit of {} GiB", count, slot.name,
                                    recipe_.buffer_limit >> 30),
                        "give smaller sizes with --arg", buffer.choice.expression.place);
    }
    const bool in_place = buffer.use.atomics || (buffer.use.reads && buffer.use.writes);
    trial_.plan.buffers.push_back({slot.name, slot.element, count, fill, in_place, slot.parameter, slot.offset});
    trial_.buffer_slots.push_back(index);
    trial_.summary.element_counts.emplace_back(slot.name, count);
  }

  const Recipe& recipe_;
  const Signature& signature_;
  std::vector<NamedScalar<const SlotRecipe>> scalars_;
  Variables variables_;
  std::map<std::string, Number> strides_;
  std::vector<std::string> settling_;
  double bytes_ = 0;
  Trial trial_;
};

}  // namespace

Number scalar_in(const Slot& slot, const std::string& parameter) {
  const char* bytes = &parameter.at(slot.offset);
  if (is_float(slot.scalar()) || traits(slot.scalar()).size < 8) return load(slot.scalar(), bytes);
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, sizeof bits);
  return traits(slot.scalar()).is_signed ? Number(static_cast<std::int64_t>(bits)) : Number(bits);
}

bool is_launch_variable(std::string_view name) {
  return (name.starts_with("blockDim.") || name.starts_with("gridDim.")) && name.size() == name.find('.') + 2 &&
         name.back() >= 'x' && name.back() <= 'z';
}

std::string dimensions_text(const Dim3& size) {
  if (size.z != 1) return fmt::format("{},{},{}", size.x, size.y, size.z);
  return size.y != 1 ? fmt::format("{},{}", size.x, size.y) : std::to_string(size.x);
}

std::optional<Trial> make_trial(const Recipe& recipe, const Signature& signature, Scale scale) {
  TrialMaker maker(recipe, signature, scale);
  return maker.settle_launch() ? std::optional(maker.finish()) : std::nullopt;
}

Variables variables_at(const Recipe& recipe, const Signature& signature, Scale scale) {
  TrialMaker maker(recipe, signature, scale);
  maker.settle_launch();
  return maker.variables();
}

std::vector<Setting> settings_of(const Trial& trial, const Recipe& recipe, const Signature& signature) {
  std::vector<Setting> all;
  const auto add_scalar = [&](const Slot& slot, const SlotRecipe& scalar) {
    const Choice& choice = scalar.choice;
    const bool is_as_written = !choice.inferred || (scalar.role == ScalarRole::setting && !choice.by_scale);
    const Variable& variable = trial.variables.at(slot.name);
    const std::string value = is_as_written         ? choice.expression.text
                              : variable.is_integer ? fmt::format("{:.0f}", variable.value)
                                                    : fmt::format("{:.7g}", variable.value);
    all.push_back({"arg", slot.name + "=" + value, choice.inferred});
  };
  for (const auto& [slot, scalar] : recipe.launcher_only) add_scalar(slot, scalar);
  for (std::size_t i = 0; i < recipe.slots.size(); ++i) {
    if (!signature.slots[i].is_pointer) add_scalar(signature.slots[i], recipe.slots[i]);
  }
  for (std::size_t buffer = 0; buffer < trial.buffer_slots.size(); ++buffer) {
    const std::size_t slot = trial.buffer_slots[buffer];
    const protocol::BufferPlan& plan = trial.plan.buffers[buffer];
    const Choice& count = recipe.slots[slot].choice;
    const bool is_number = count.by_scale || (count.inferred && trial.is_allocated(slot));
    FillChoice fill = recipe.slots[slot].fill;
    fill.kind = plan.fill.kind;
    all.push_back({"arg",
                   fmt::format("{}=[{}]{}", plan.name, is_number ? std::to_string(plan.count) : count.expression.text,
                               fill.text()),
                   count.inferred});
  }
  const auto add_launch = [&](const char* flag, const Choice& choice, const std::string& value) {
    const bool is_number = choice.inferred && (recipe.launcher || choice.by_scale);
    all.push_back({flag, is_number ? value : choice.expression.text, choice.inferred});
  };
  add_launch("block", recipe.block, dimensions_text(trial.summary.block));
  add_launch("grid", recipe.grid, dimensions_text(trial.summary.grid));
  if (trial.plan.shared_bytes != 0) add_launch("shared", recipe.shared, std::to_string(trial.plan.shared_bytes));
  return all;
}

}  // namespace warpgauge::kernel
