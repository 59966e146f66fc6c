#pragma once

#include "kernel/infer/recipe.hpp"

namespace warpgauge::kernel {

/// A recipe evaluated at one scale: concrete scalars, buffer sizes and launch dimensions.
struct Trial {
  Scale scale = Scale::odd;
  protocol::Case plan;
  CaseSummary summary;
  Variables variables;                    ///< Every scalar, with blockDim and gridDim.
  Variables launcher_arguments;           ///< By the launcher's own names.
  std::vector<std::size_t> buffer_slots;  ///< The slot of each buffer in `plan`.
  /// One per slot if there is a launcher, and otherwise empty.
  std::vector<RecordedLaunch::Buffer> launchers_buffers;
  double longest_loop = 1;  ///< The largest size that one output may be a sum over.
  bool cooperative = false;

  void add_launch(const protocol::Inputs& inputs) {
    plan.inputs.push_back(inputs);
    summary.seeds.push_back(inputs.seed);
  }

  void set_count(std::size_t buffer, std::uint64_t count) {
    plan.buffers[buffer].count = summary.element_counts[buffer].second = count;
  }

  [[nodiscard]] double buffer_bytes() const {
    double bytes = 0;
    for (const protocol::BufferPlan& buffer : plan.buffers) bytes += static_cast<double>(buffer.bytes());
    return bytes;
  }
  [[nodiscard]] double threads() const {
    return static_cast<double>(summary.grid.volume()) * static_cast<double>(summary.block.volume());
  }

  /// Whether the launcher allocated this buffer, so that its size is no guess.
  [[nodiscard]] bool is_allocated(std::size_t slot) const {
    return !launchers_buffers.empty() && launchers_buffers[slot].allocated_bytes;
  }
};

/// The value of a scalar slot, from the bytes of its parameter.
Number scalar_in(const Slot& slot, const std::string& parameter);

/// Returns whether `name` is a launch dimension, such as "blockDim.x".
bool is_launch_variable(std::string_view name);

/// Formats a size as `--block` takes it, such as "256" or "16,16".
std::string dimensions_text(const Dim3& size);

/// Evaluates a recipe at one scale. Returns null if the launcher does not launch the kernel at that scale. Throws an
/// input error if a value does not fit its type or the launch exceeds a limit.
std::optional<Trial> make_trial(const Recipe& recipe, const Signature& signature, Scale scale);

/// Returns the scalars at one scale, and the launch dimensions if the launcher accepts those scalars. Buffers are not
/// sized, so their size limit does not apply.
Variables variables_at(const Recipe& recipe, const Signature& signature, Scale scale);

/// The flags that would give this trial's launch.
std::vector<Setting> settings_of(const Trial& trial, const Recipe& recipe, const Signature& signature);

}  // namespace warpgauge::kernel
