#pragma once

#include <optional>
#include <string>

#include "base/csv_line.hpp"

namespace warpgauge::report {

/// What was not measured is an empty field.
std::string csv_number(std::optional<double> value);

}  // namespace warpgauge::report
