// CUPTI's activity records, in the recorded order and by the rules of its header. Kernels take the recorded times;
// those of copies, and the faults of managed memory, are made up.

#include <cupti.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "hardware.hpp"

namespace profiled::cupti {
namespace {

struct State {
  std::recursive_mutex mutex;
  CUpti_CallbackFunc subscriber = nullptr;
  std::set<std::pair<int, unsigned>> callbacks;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> enabled;
  bool has_driver = false, counts_faults = false, has_system_threads = false;
  std::uint8_t* buffer = nullptr;
  std::size_t capacity = 0, used = 0, dropped = 0;
  std::uint32_t correlation = 0;
  std::uint64_t host_ns = 0, device_ns = 0;
  std::map<CUdeviceptr, std::size_t> on_host;
  std::map<int, std::size_t> sizes;
};

State& state = *new State;

/// The first kernel of the recording is a launch of its own, and the second is in a graph.
std::uint64_t recorded_kernel_ns(bool is_in_graph) {
  static const std::vector<std::uint64_t> times = [] {
    std::vector<std::uint64_t> found;
    std::ifstream records(RECORDINGS "/cupti-records.txt");
    for (std::string word; records >> word;) {
      if (std::uint64_t start = 0, end = 0; word == "start" && records >> start >> word >> end)
        found.push_back(end - start);
    }
    return found;
  }();
  return times.at(is_in_graph ? 1 : 0);
}

void hand_back() {
  if (state.buffer != nullptr)
    state.complete(nullptr, 0, std::exchange(state.buffer, nullptr), state.capacity, state.used);
}

template <class Activity>
void add(const Activity& activity, const std::string& in_log = {}) {
  static const long most_records = scripted("CUPTI_RECORDS", -1);
  static long records = 0;
  const std::scoped_lock lock(state.mutex);
  if (!state.enabled.contains(activity.kind)) return;
  const std::size_t bytes = state.sizes[activity.kind] = (sizeof activity + 7) / 8 * 8;
  if (state.used + bytes > state.capacity) hand_back();
  if (std::size_t most = 0; state.buffer == nullptr)
    state.request(&state.buffer, &state.capacity, &most), state.used = 0;
  const bool is_usable = state.buffer != nullptr && reinterpret_cast<std::uintptr_t>(state.buffer) % 8 == 0;
  if (!is_usable || (most_records >= 0 && ++records > most_records)) return static_cast<void>(++state.dropped);
  std::memcpy(state.buffer + std::exchange(state.used, state.used + bytes), &activity, sizeof activity);
  if (!in_log.empty()) log_line("  " + in_log);
}

std::uint32_t device_now() {
  CUdevice device = 0;
  ENGINE(cuCtxGetDevice)(&device);
  return device;
}

template <class Activity>
Activity on_device(CUpti_ActivityKind kind, std::uint64_t duration_ns) {
  Activity activity{};
  activity.kind = kind;
  activity.start = std::max(state.device_ns + 256, state.host_ns + 4000);
  activity.end = state.device_ns = activity.start + duration_ns;
  activity.deviceId = device_now();
  activity.streamId = 7;
  activity.correlationId = state.correlation;
  return activity;
}

void call_back(CUpti_CallbackDomain domain, unsigned id, const void* data) {
  if (state.callbacks.contains({domain, id})) state.subscriber(nullptr, domain, id, data);
}

/// All of it moves at its first kernel, with a fault for each 64 KiB.
void fault_in_managed_memory() {
  for (const auto& [address, bytes] : std::exchange(state.on_host, {})) {
    CUpti_ActivityUnifiedMemoryCounter3 counter{.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER};
    counter.start = counter.end = state.host_ns, counter.address = address;
    counter.counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, counter.value = bytes >> 16;
    add(counter);
    counter.counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, counter.value = bytes;
    add(counter);
  }
}

}  // namespace

void driver_started() {
  state.has_driver = true;
  const CUpti_ResourceData data{};
  call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, &data);
}

void called(unsigned runtime_id) {
  const std::uint64_t now = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  state.host_ns = std::max(now, state.host_ns + 2000);
  CUpti_ActivityAPI call{
      .kind = CUPTI_ACTIVITY_KIND_RUNTIME, .cbid = runtime_id, .start = state.host_ns, .end = state.host_ns + 1000};
  call.threadId = state.has_system_threads ? gettid() : pthread_self();
  call.correlationId = ++state.correlation;
  add(call);
}

void switched_profiler(bool on) {
  for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    const CUpti_CallbackData data{.callbackSite = site};
    call_back(CUPTI_CB_DOMAIN_DRIVER_API,
              on ? CUPTI_DRIVER_TRACE_CBID_cuProfilerStart : CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, &data);
  }
}

void memory_changed(CUdeviceptr address, std::size_t bytes, int kind, bool is_new) {
  CUpti_ActivityMemory4 memory{.kind = CUPTI_ACTIVITY_KIND_MEMORY2};
  memory.memoryOperationType =
      is_new ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
  memory.memoryKind = static_cast<CUpti_ActivityMemoryKind>(kind);
  memory.address = address, memory.bytes = bytes, memory.timestamp = state.host_ns, memory.deviceId = device_now();
  if (is_new && kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED) state.on_host[address] = bytes;
  add(memory, "memory operation " + std::to_string(memory.memoryOperationType) + " kind " + std::to_string(kind));
}

void copied(int direction, std::size_t bytes, bool is_pageable) {
  auto copy = on_device<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, 1000);
  copy.copyKind = direction, copy.bytes = bytes;
  copy.srcKind = copy.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  (direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? copy.srcKind : copy.dstKind) =
      is_pageable ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  add(copy, "record of kind 1");
}

void filled(std::size_t bytes) {
  auto fill = on_device<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, 500);
  fill.bytes = bytes;
  add(fill, "record of kind 2");
}

void ran(const Launch& launch, bool is_in_graph) {
  // A module's variables come as memory of their own kind, when it loads.
  static bool has_loaded = false;
  if (!std::exchange(has_loaded, true))
    memory_changed(1 << 20, 1 << 25, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC, true);
  fault_in_managed_memory();
  auto kernel =
      on_device<CUpti_ActivityKernel10>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, recorded_kernel_ns(is_in_graph));
  kernel.name = launch.kernel->name.c_str();
  std::copy(launch.shape.begin(), launch.shape.end(), &kernel.gridX);
  if (is_in_graph) kernel.graphId = 2, kernel.streamId = 13;
  if (scripted("CUPTI_UNFINISHED") != 0) kernel.end = 0;
  add(kernel, "kernel stream " + std::to_string(kernel.streamId) + " graph " + std::to_string(kernel.graphId));
}

}  // namespace profiled::cupti

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace profiled::cupti {
extern "C" {

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc callback, void* /*user*/) {
  if (state.subscriber != nullptr || scripted("SUBSCRIBED") != 0) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  return state.subscriber = callback, CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t /*enable*/, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return state.callbacks.insert({domain, id}), CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  if (!state.enabled.empty()) return CUPTI_ERROR_NOT_SUPPORTED;
  return state.has_system_threads = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return state.request = request, state.complete = complete, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const std::scoped_lock lock(state.mutex);
  if (state.request == nullptr || (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !state.counts_faults))
    return CUPTI_ERROR_NOT_READY;
  return state.enabled.insert(kind), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::scoped_lock lock(state.mutex);
  return state.enabled.erase(kind), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig* /*counters*/,
                                                       std::uint32_t /*count*/) {
  if (!state.has_driver) return CUPTI_ERROR_NOT_INITIALIZED;
  state.counts_faults = scripted("NO_FAULT_COUNTS") == 0;
  return state.counts_faults ? CUPTI_SUCCESS : CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  const std::scoped_lock lock(state.mutex);
  if (flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || scripted("CUPTI_UNFINISHED") == 0) hand_back();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid_bytes, CUpti_Activity** record) {
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + state.sizes.at((*record)->kind);
  if (next >= buffer + valid_bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  return *record = reinterpret_cast<CUpti_Activity*>(next), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/, std::size_t* dropped) {
  return *dropped = std::exchange(state.dropped, 0), CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, std::uint32_t id, const char** name) {
#define NAMED(call) \
  { CUPTI_RUNTIME_TRACE_CBID_##call, #call }
  static const auto& names = *new std::map<std::uint32_t, const char*>{
      NAMED(cudaMalloc_v3020),           NAMED(cudaFree_v3020),         NAMED(cudaMemcpy_v3020),
      NAMED(cudaMemset_v3020),           NAMED(cudaLaunchKernel_v7000), NAMED(cudaGraphLaunch_v10000),
      NAMED(cudaDeviceSynchronize_v3020)};
  return *name = names.at(id), CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult status, const char** name) {
  *name = status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED"
                                                                   : nullptr;
  return *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

}  // extern "C"
}  // namespace profiled::cupti
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
