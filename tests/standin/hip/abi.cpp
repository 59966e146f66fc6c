// Compiles only if what warpgauge declares of HIP agrees with HIP's own headers.

#define __HIP_PLATFORM_AMD__
#include <cuda.h>
#include <hip/hip_runtime_api.h>

#include <type_traits>

#include "../../../device/timing/hip_abi.hpp"

namespace {

namespace ours = warpgauge::device::hip_abi;

// NOLINTBEGIN(bugprone-sizeof-expression): the size of a handle is what counts.

template <std::size_t Size, bool IsFloat>
struct Passed {};
template <class T>
struct PointerTo {};

/// How a value is passed: by its size and register class, and for a pointer to a value, likewise that value.
template <class T>
struct Shape {
  using Type = Passed<sizeof(T), std::is_floating_point_v<T>>;
};
template <class T>
requires std::is_scalar_v<T>
struct Shape<T*> {
  using Type = PointerTo<Passed<sizeof(T), std::is_floating_point_v<T>>>;
};
// NOLINTEND(bugprone-sizeof-expression)
template <class Result, class... Parameters>
struct Shape<Result(Parameters...)> {
  using Type = typename Shape<Result>::Type(typename Shape<Parameters>::Type...);
};

/// Some of HIP's functions have C++ overloads. Of those, the one that is no template is the library's.
template <class Ours, class Theirs>
constexpr bool agrees(Theirs* /*function*/) {
  return std::is_same_v<typename Shape<Ours>::Type, typename Shape<Theirs>::Type>;
}

#define TWIN(driver, hip) static_assert(agrees<decltype(driver)>(hip), #hip);
#define hipMalloc static_cast<hipError_t (*)(void**, size_t)>(hipMalloc)
WARPGAUGE_HIP_TWINS(TWIN)
#if HIP_VERSION >= 50500000
WARPGAUGE_HIP_NEWER_TWINS(TWIN)
#endif

#define ATTRIBUTE(driver, hip, number) static_assert(hipDeviceAttribute##hip == (number), #hip);
WARPGAUGE_HIP_ATTRIBUTES(ATTRIBUTE)

static_assert(agrees<ours::GetErrorText>(hipGetErrorName) && agrees<ours::GetErrorText>(hipGetErrorString));
static_assert(agrees<ours::SetDevice>(hipSetDevice));
static_assert(agrees<ours::DeviceGetAttribute>(hipDeviceGetAttribute));
static_assert(agrees<ours::HostMalloc>(static_cast<hipError_t (*)(void**, size_t, unsigned)>(hipHostMalloc)));
static_assert(agrees<ours::GetDeviceProperties>(hipGetDeviceProperties));
static_assert(!agrees<ours::SetDevice>(hipGetDevice));

static_assert(ours::gate_memory_flags == (hipHostMallocMapped | hipHostMallocCoherent));
static_assert(offsetof(hipDeviceProp_t, name) == 0 && sizeof(hipDeviceProp_t::name) == ours::name_bytes);
static_assert(sizeof(hipDeviceProp_t) < ours::most_properties_bytes && sizeof(hipUUID) == sizeof(CUuuid));

#define SAME(driver, hip) static_assert(static_cast<int>(driver) == static_cast<int>(hip), #hip)
SAME(CU_FUNC_ATTRIBUTE_NUM_REGS, HIP_FUNC_ATTRIBUTE_NUM_REGS);
SAME(CU_STREAM_DEFAULT, hipStreamDefault);
SAME(CU_EVENT_DEFAULT, hipEventDefault);
SAME(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, hipStreamCaptureModeThreadLocal);
SAME(CUDA_SUCCESS, hipSuccess);
SAME(CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory);
SAME(CUDA_ERROR_FILE_NOT_FOUND, hipErrorFileNotFound);
SAME(CUDA_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress);
SAME(CUDA_ERROR_LAUNCH_TIMEOUT, hipErrorLaunchTimeOut);
SAME(CUDA_ERROR_ASSERT, hipErrorAssert);
SAME(CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported);

// The launch calls that a program's sections library stands in front of.
static_assert(sizeof(dim3) == 12 && std::is_trivially_copyable_v<dim3>);
using Launch = hipError_t(const void*, dim3, dim3, void**, size_t, hipStream_t);
using CooperativeLaunch = hipError_t(const void*, dim3, dim3, void**, unsigned, hipStream_t);
[[maybe_unused]] Launch* const launch = hipLaunchKernel;
[[maybe_unused]] CooperativeLaunch* const cooperative_launch = hipLaunchCooperativeKernel;

}  // namespace
