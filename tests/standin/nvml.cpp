#include <nvml.h>

#include <cstring>
#include <string_view>

#include "timeline.hpp"

using standin::timeline;

namespace {

/// Under MIG, NVML answers few questions.
bool is_mig() { return standin::scenario_number("mig", 0) != 0; }

}  // namespace

extern "C" {

nvmlReturn_t nvmlInit() { return NVML_SUCCESS; }

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  std::strncpy(version, "580", length);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  if (std::string_view(uuid) != std::string(is_mig() ? "MIG" : "GPU") + "-00112233-4455-6677-8899-aabbccddeeff")
    return NVML_ERROR_NOT_FOUND;
  *device = reinterpret_cast<nvmlDevice_t>(&timeline());
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t /*device*/, nvmlClockType_t type, unsigned* mhz) {
  *mhz = timeline().load().sm_clock_mhz;
  return is_mig() || type != NVML_CLOCK_SM ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t /*device*/, unsigned long long* reasons) {
  *reasons = timeline().load().clock_reasons;
  return is_mig() ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t /*device*/, unsigned* count,
                                                  nvmlProcessInfo_t* /*processes*/) {
  *count = standin::scenario_covers("shared", timeline().timed_launches) ? 2 : 1;
  return is_mig() ? NVML_ERROR_NO_PERMISSION : NVML_SUCCESS;
}

}  // extern "C"
