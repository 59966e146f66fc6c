#include "report/csv_fields.hpp"

#include <fmt/format.h>

namespace warpgauge::report {

std::string csv_number(std::optional<double> value) { return value ? fmt::format("{}", *value) : ""; }

}  // namespace warpgauge::report
