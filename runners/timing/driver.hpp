#pragma once

#include <cuda.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "protocol/lazy_content.hpp"
#include "timing/shared_library.hpp"

// Version 2 differs only in how it reports an earlier fault, and drivers before 12.8 lack it.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);

/// The driver's function `name`. Calling it throws a DriverError unless it succeeds.
#define DRIVER(name)                                                                                   \
  ([]() -> const auto& {                                                                               \
    static const ::warpgauge::device::DriverFunction<decltype(name)> function(WARPGAUGE_SYMBOL(name)); \
    return function;                                                                                   \
  }())

namespace warpgauge::device {

/// libcuda.so.1: NVIDIA's, or the CPU engine's substitute.
const SharedLibrary& driver_library();

/// Returns whether driver calls go to HIP's runtime. WARPGAUGE_VENDOR decides if it is set. Otherwise HIP is used if no
/// NVIDIA GPU responds and AMD's kernel driver is loaded. The CPU engine always takes priority.
bool uses_hip();

struct DriverSymbol {
  const char* name;  ///< For errors.
  void* function;    ///< Null where it is missing.
};
DriverSymbol driver_symbol(const char* name);

struct DriverError : std::runtime_error {
  DriverError(const char* call, CUresult status);
  CUresult status;
};

template <class Function>
class DriverFunction {
 public:
  explicit DriverFunction(const char* name) : symbol_(driver_symbol(name)) {}

  template <class... Arguments>
  [[nodiscard]] CUresult attempt(Arguments... arguments) const {
    return symbol_.function == nullptr ? CUDA_ERROR_NOT_SUPPORTED
                                       : reinterpret_cast<Function*>(symbol_.function)(arguments...);
  }

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    if (const CUresult status = attempt(arguments...); status != CUDA_SUCCESS) throw DriverError(symbol_.name, status);
  }

 private:
  DriverSymbol symbol_;
};

bool is_cpu_engine();

/// Lets the CPU engine's findings name a buffer. On a GPU it does nothing.
void name_allocation(CUdeviceptr address, const std::string& name, std::size_t element_size);

/// Makes the CPU engine take a buffer's bytes from `content` as a sampled launch accesses them. `content` must outlive
/// that launch.
void fill_on_access(CUdeviceptr address, const protocol::LazyContent& content);

int device_attribute(CUdevice device, CUdevice_attribute attribute);

/// The lanes of a warp.
int wave_size(CUdevice device);

/// The largest cache before the device's memory.
std::uint64_t last_cache_bytes(CUdevice device);

/// As NVML spells it, "GPU-8f6b1c2d-...", or as ROCm does.
std::string device_uuid(CUdevice device);

/// Wraps a handle so that `destroy` releases it. Errors from `destroy` are ignored, since every call fails after a
/// kernel fault.
template <class Object, class Function>
std::shared_ptr<Object> owning(Object* handle, const DriverFunction<Function>& destroy) {
  return {handle, [&destroy](Object* unused) { static_cast<void>(destroy.attempt(unused)); }};
}

using Event = std::shared_ptr<CUevent_st>;
Event new_event();

class DeviceMemory {
 public:
  explicit DeviceMemory(std::uint64_t bytes);
  DeviceMemory(DeviceMemory&& other) noexcept : address_(other.address_) { other.address_ = 0; }
  DeviceMemory& operator=(DeviceMemory&&) = delete;
  ~DeviceMemory();

  [[nodiscard]] CUdeviceptr address() const { return address_; }

 private:
  CUdeviceptr address_ = 0;
};

}  // namespace warpgauge::device
