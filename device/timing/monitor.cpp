#include "timing/monitor.hpp"

#include <nvml.h>

#include "timing/driver.hpp"

#define NVML(name) nvml<decltype(name)>(WARPGAUGE_SYMBOL(name))

namespace warpgauge::device {
namespace {

template <class Function>
auto nvml(const char* name) {
  static const SharedLibrary library("libnvidia-ml.so.1");
  return [function = library.find<Function>(name)](auto... arguments) {
    return function == nullptr ? NVML_ERROR_FUNCTION_NOT_FOUND : function(arguments...);
  };
}

constexpr unsigned long long slowdowns = nvmlClocksThrottleReasonHwSlowdown | nvmlClocksEventReasonSwThermalSlowdown |
                                         nvmlClocksThrottleReasonHwThermalSlowdown |
                                         nvmlClocksThrottleReasonHwPowerBrakeSlowdown;

std::optional<unsigned long long> clock_reasons(nvmlDevice_t device) {
  using Query = decltype(nvmlDeviceGetCurrentClocksEventReasons);
  unsigned long long reasons = 0;
  // Drivers before 535 have only the second name.
  for (const char* name : {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}) {
    if (nvml<Query>(name)(device, &reasons) == NVML_SUCCESS) return reasons;
  }
  return std::nullopt;
}

/// Counts processes instead of comparing ids, which a container renumbers.
std::optional<bool> is_shared(nvmlDevice_t device) {
  nvmlProcessInfo_t processes[64];
  unsigned count = std::size(processes);
  const nvmlReturn_t status = NVML(nvmlDeviceGetComputeRunningProcesses)(device, &count, processes);
  if (status == NVML_ERROR_INSUFFICIENT_SIZE) return true;
  // A list that lacks even this process is hidden from us.
  if (status != NVML_SUCCESS || count == 0) return std::nullopt;
  return count > 1;
}

}  // namespace

Monitor::Monitor(const std::string& uuid) {
  if (uses_hip() || NVML(nvmlInit)() != NVML_SUCCESS) return;
  for (const std::string& name : {uuid, "MIG" + uuid.substr(3)}) {
    if (NVML(nvmlDeviceGetHandleByUUID)(name.c_str(), &device_) == NVML_SUCCESS) return;
  }
  device_ = nullptr;
}

Conditions Monitor::read() const {
  Conditions conditions;
  if (device_ == nullptr) return conditions;
  if (unsigned mhz = 0; NVML(nvmlDeviceGetClockInfo)(device_, NVML_CLOCK_SM, &mhz) == NVML_SUCCESS) {
    conditions.sm_clock_mhz = mhz;
  }
  if (const auto reasons = clock_reasons(device_)) {
    conditions.throttled = (*reasons & slowdowns) != 0;
    conditions.power_capped = (*reasons & nvmlClocksEventReasonSwPowerCap) != 0;
  }
  conditions.shared = is_shared(device_);
  return conditions;
}

std::optional<std::string> Monitor::driver_version() const {
  char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
  if (NVML(nvmlSystemGetDriverVersion)(version, unsigned{sizeof version}) != NVML_SUCCESS) return std::nullopt;
  return version;
}

}  // namespace warpgauge::device
