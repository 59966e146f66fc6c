#pragma once

#include "kernel/request.hpp"
#include "model/test_result.hpp"

namespace warpgauge::kernel {

/// Builds the files for the CPU engine, only so that wrong input is refused before a machine is waited or paid for.
void vet_request(const TestRequest& request);

struct Precheck {
  TestRequest worth_running;
  std::vector<TestResult> failures;  ///< Of the files that were left out.
};

/// Checks the files briefly on the CPU engine. One is left out if all in it fails there; unless `one_by_one`, only
/// when every file does. Running out of time there is no failure.
Precheck precheck(const TestRequest& request, bool one_by_one);

}  // namespace warpgauge::kernel
