#include "timing/driver.hpp"

namespace warpgauge::device {
namespace {

using NameAllocation = void(unsigned long long, const char*);

NameAllocation* engine_extension() { return driver_library().find<NameAllocation>("warpgaugeNameAllocation"); }

std::string describe(CUresult status) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (DRIVER(cuGetErrorName).attempt(status, &name) != CUDA_SUCCESS ||
      DRIVER(cuGetErrorString).attempt(status, &meaning) != CUDA_SUCCESS) {
    return "CUDA error " + std::to_string(status);
  }
  return std::string(name) + " (" + meaning + ")";
}

}  // namespace

const SharedLibrary& driver_library() {
  static const SharedLibrary library("libcuda.so.1");
  return library;
}

DriverError::DriverError(const char* call, CUresult status)
    : std::runtime_error(describe(status) + " from " + call), status(status) {}

bool is_cpu_engine() { return engine_extension() != nullptr; }

void name_allocation(CUdeviceptr address, const std::string& name) {
  if (is_cpu_engine()) engine_extension()(address, name.c_str());
}

int device_attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  DRIVER(cuDeviceGetAttribute)(&value, attribute, device);
  return value;
}

std::string device_uuid(CUdevice device) {
  CUuuid uuid;
  DRIVER(cuDeviceGetUuid)(&uuid, device);
  constexpr const char* hex = "0123456789abcdef";
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    text += {hex[byte >> 4], hex[byte & 15]};
  }
  return text;
}

DeviceMemory::DeviceMemory(std::uint64_t bytes) {
  if (bytes != 0) DRIVER(cuMemAlloc)(&address_, bytes);
}

DeviceMemory::~DeviceMemory() {
  if (address_ != 0) static_cast<void>(DRIVER(cuMemFree).attempt(address_));
}

}  // namespace warpgauge::device
