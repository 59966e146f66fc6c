#pragma once

#include "kernel/infer/recipe.hpp"

namespace warpgauge::kernel {

/// The buffers of one launch may take this much in all; the judge holds several copies.
inline constexpr std::uint64_t most_buffer_bytes = std::uint64_t{4} << 30;

/// A recipe worked out at one scale.
struct Trial {
  protocol::Case plan;
  CaseSummary summary;
  std::vector<std::size_t> buffer_slots;  ///< For each buffer of the plan.
  double longest_loop = 1;                ///< The largest size that one output may be a sum over.

  void add_launch(const protocol::Inputs& inputs) {
    plan.inputs.push_back(inputs);
    summary.seeds.push_back(inputs.seed);
  }
};

/// Values that do not fit their types, and launches past a limit, are input errors.
Trial make_trial(const Recipe& recipe, const Signature& signature, Scale scale);

}  // namespace warpgauge::kernel
