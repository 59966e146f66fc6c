#include "timing/driver.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "protocol/framework_api.h"
#include "timing/hip_driver.hpp"

namespace warpgauge::device {
namespace {

using NameAllocation = void(unsigned long long, const char*, unsigned);

NameAllocation* engine_extension() { return driver_library().find<NameAllocation>("warpgaugeNameAllocation"); }

std::string describe(CUresult status) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (DRIVER(cuGetErrorName).attempt(status, &name) != CUDA_SUCCESS ||
      DRIVER(cuGetErrorString).attempt(status, &meaning) != CUDA_SUCCESS) {
    return (uses_hip() ? "HIP error " : "CUDA error ") + std::to_string(status);
  }
  return std::string(name) + " (" + meaning + ")";
}

bool has_nvidia_gpu() {
  auto* const start = driver_library().find<decltype(cuInit)>("cuInit");
  auto* const get_count = driver_library().find<decltype(cuDeviceGetCount)>("cuDeviceGetCount");
  int count = 0;
  return start != nullptr && get_count != nullptr && start(0) == CUDA_SUCCESS && get_count(&count) == CUDA_SUCCESS &&
         count > 0;
}

/// The first revision of cuDeviceGetUuid gives the whole GPU's UUID, and the second gives a MIG instance's own.
bool is_mig_instance(CUdevice device, const CUuuid& uuid) {
  auto* const whole_gpus = uses_hip() ? nullptr : driver_library().find<decltype(cuDeviceGetUuid)>("cuDeviceGetUuid");
  CUuuid whole;
  return whole_gpus != nullptr && whole_gpus(&whole, device) == CUDA_SUCCESS &&
         !std::ranges::equal(whole.bytes, uuid.bytes);
}

bool choose_hip() {
  if (is_cpu_engine()) return false;
  if (const char* vendor = std::getenv("WARPGAUGE_VENDOR"); vendor != nullptr && *vendor != '\0')
    return std::string(vendor) == "amd";
  return access("/dev/kfd", F_OK) == 0 && !has_nvidia_gpu();
}

}  // namespace

const SharedLibrary& driver_library() {
  static const SharedLibrary library("libcuda.so.1");
  return library;
}

bool uses_hip() {
  static const bool chosen = choose_hip();
  return chosen;
}

DriverSymbol driver_symbol(const char* name) {
  return uses_hip() ? hip_counterpart(name)
                    : DriverSymbol{name, reinterpret_cast<void*>(driver_library().find<void()>(name))};
}

DriverError::DriverError(const char* call, CUresult status)
    : std::runtime_error(describe(status) + " from " + call), status(status) {}

bool is_cpu_engine() { return engine_extension() != nullptr; }

void name_allocation(CUdeviceptr address, const std::string& name, std::size_t element_size) {
  if (is_cpu_engine()) engine_extension()(address, name.c_str(), static_cast<unsigned>(element_size));
}

void fill_on_access(CUdeviceptr address, const protocol::LazyContent& content) {
  const auto fill = [](const void* context, std::uint64_t offset, std::size_t size, void* destination) {
    static_cast<const protocol::LazyContent*>(context)->fill(offset, {static_cast<char*>(destination), size});
  };
  auto* const extension = driver_library().find<decltype(warpgaugeFillOnAccess)>("warpgaugeFillOnAccess");
  if (extension == nullptr) throw std::runtime_error("only the CPU engine can sample a launch");
  extension(address, fill, &content, !content.may_hold_indexes());
}

int device_attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  DRIVER(cuDeviceGetAttribute)(&value, attribute, device);
  return value;
}

int wave_size(CUdevice device) { return uses_hip() ? device_attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE) : 32; }

std::uint64_t last_cache_bytes(CUdevice device) {
  const auto l2_bytes = static_cast<std::uint64_t>(device_attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
  if (!uses_hip()) return l2_bytes;
  // HIP does not tell of the Infinity Cache, and old versions not even of L2. These are the most that each family has.
  const std::string architecture = hip_architecture(device);
  const std::uint64_t mib = architecture.starts_with("gfx90") ? 8 : architecture.starts_with("gfx9") ? 256 : 128;
  return std::max(l2_bytes, mib << 20);
}

std::string device_uuid(CUdevice device) {
  CUuuid uuid;
  DRIVER(cuDeviceGetUuid)(&uuid, device);
  // HIP's bytes are the hex digits themselves.
  const auto is_digit = [](unsigned char byte) { return std::isxdigit(byte) != 0; };
  if (uses_hip() && std::all_of(uuid.bytes, uuid.bytes + 16, is_digit)) return "GPU-" + std::string(uuid.bytes, 16);
  constexpr const char* hex = "0123456789abcdef";
  std::string text = is_mig_instance(device, uuid) ? "MIG" : "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    text += {hex[byte >> 4], hex[byte & 15]};
  }
  return text;
}

Event new_event() {
  CUevent event = nullptr;
  DRIVER(cuEventCreate)(&event, CU_EVENT_DEFAULT);
  return owning(event, DRIVER(cuEventDestroy));
}

DeviceMemory::DeviceMemory(std::uint64_t bytes) {
  if (bytes != 0) DRIVER(cuMemAlloc)(&address_, bytes);
}

DeviceMemory::~DeviceMemory() {
  if (address_ != 0) static_cast<void>(DRIVER(cuMemFree).attempt(address_));
}

}  // namespace warpgauge::device
