#pragma once

#include <string>
#include <vector>

#include "model/test_result.hpp"

namespace warpgauge::kernel {

struct Difference {
  std::string text;       ///< "N: 1024 -> 4096"
  bool decisive = false;  ///< The two then measure different things, and a ratio says nothing of the code.
};

/// All that differs between two measurements, apart from the code.
std::vector<Difference> differences_between(const TestResult& before, const TestResult& after);

}  // namespace warpgauge::kernel
