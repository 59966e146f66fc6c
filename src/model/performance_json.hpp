#pragma once

#include "base/json.hpp"
#include "model/test_result.hpp"

namespace warpgauge {

/// Adds a result's hardware counters to its JSON under the names that Magpie's readers look for.
void add_performance_fields(Json& json, const TestResult& result);

}  // namespace warpgauge
