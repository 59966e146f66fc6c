#pragma once

#include "analyzers/specs.hpp"

namespace warpgauge::analyzers {

struct Analysis {
  std::string advice;
  std::string failure;  ///< Empty where the tool ended well.
  bool is_cut = false;
};

/// Keeps `text` within the cap on advice, and says where it did not.
Analysis capped(std::string text);

/// Runs the tool in a folder of its own, for `timeout` in all. No process of it is left.
Analysis analyze(const Spec& spec, const RunFiles& files, Seconds timeout);

}  // namespace warpgauge::analyzers
