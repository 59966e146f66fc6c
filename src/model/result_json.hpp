#pragma once

#include "base/json.hpp"
#include "model/test_result.hpp"

namespace warpgauge {

void to_json(Json& json, const Device& device);
void to_json(Json& json, const Timing& timing);
void to_json(Json& json, const KernelCounters& kernel);
void to_json(Json& json, const HardwareCounters& counters);
void to_json(Json& json, const TestResult& result);

}  // namespace warpgauge
