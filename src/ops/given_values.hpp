#pragma once

#include "base/parameters.hpp"

namespace warpgauge::ops {

/// It must be among them.
const Parameter& parameter_named(const Parameters& parameters, std::string_view name);

/// What it was given, as text that assign() takes. Empty where it was not.
std::vector<std::string> values_of(const Parameter& parameter);

/// The same parameter under a name that scripts already use.
Parameter under_other_name(Parameter parameter, std::string name);

/// "input_len" for --input-len.
std::string config_key(const Parameter& parameter);

}  // namespace warpgauge::ops
