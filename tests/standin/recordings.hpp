#pragma once

#include <string>

namespace standin {

/// An attribute by its name without CU_DEVICE_ATTRIBUTE_. The scenario may set another value under that name.
int attribute(const std::string& name);
std::string device_name();
std::size_t memory_bytes();

/// The next recorded sample of a kernel that was timed in that way. After the last comes the first.
double next_sample_ns(const std::string& kernel, const std::string& way);

struct Load {
  unsigned sm_clock_mhz;
  unsigned long long clock_reasons;
  double slowdown;  ///< Against the first reading.
};
Load idle();
Load after_sustained_load(double busy_s);

/// What a test asks for, from the JSON object in STANDIN_SCENARIO.
std::string scenario_text(const std::string& key, const std::string& fallback);
double scenario_number(const std::string& key, double fallback);
/// Whether `position` is in the range [from, to) that the scenario gives.
bool scenario_covers(const std::string& key, double position);

}  // namespace standin
