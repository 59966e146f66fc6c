#pragma once

#include <string_view>
#include <vector>

#include "model/test_result.hpp"

namespace warpgauge {

/// The `results` of a stored run or of a command's JSON, as far as comparing and advising need. What is not such a
/// document is an input error at `place`.
std::vector<TestResult> read_results(std::string_view document, const Place& place);

}  // namespace warpgauge
