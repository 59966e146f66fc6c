#pragma once

#include "base/parameters.hpp"

namespace warpgauge::ops {

struct KnownValue {
  std::string text;
  std::string about;
};

/// What `parameter` could be given, for a shell to offer: its choices, or the targets, providers, playbooks or latest
/// runs. `all` are its command's parameters. It writes no run and reaches no other machine.
std::vector<KnownValue> known_values(const Parameter& parameter, const Parameters& all);

}  // namespace warpgauge::ops
