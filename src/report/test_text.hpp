#pragma once

#include "model/test_result.hpp"
#include "report/style.hpp"

namespace warpgauge::report {

/// Each result with its findings, then a table of all.
std::string test_text(const Style& style, const std::vector<TestResult>& results);

/// One result with its findings.
std::string result_text(const Style& style, const TestResult& result);

}  // namespace warpgauge::report
