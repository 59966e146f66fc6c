#pragma once

// What the cost model predicts for a GPU. None of it is a measurement, and it is never compared with one. The model
// itself is in engine/cost/.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace warpgauge {

/// What a launch or a copy can be limited by.
enum class Resource : std::uint8_t {
  issue,
  fp32,
  integer,
  fp64,
  special_function,
  tensor_core,
  shared_memory,
  l1,
  l2,
  dram,
  atomics,  ///< Atomic operations on one address, which run one after another.
  block_scheduler,
  latency,  ///< The time that the resident warps would take if they never waited for each other.
  launch,
  copy,
};

inline constexpr std::array resource_names = {
    "issue", "fp32",    "integer",         "fp64",    "special-function", "tensor-core", "shared-memory", "l1", "l2",
    "dram",  "atomics", "block-scheduler", "latency", "launch",           "copy"};

inline const char* name_of(Resource resource) { return resource_names.at(static_cast<std::size_t>(resource)); }

/// For each resource, the time that the work would take if nothing else limited it.
struct ResourceTimes {
  std::array<double, resource_names.size()> ns{};

  double& operator[](Resource resource) { return ns[static_cast<std::size_t>(resource)]; }
  double operator[](Resource resource) const { return ns[static_cast<std::size_t>(resource)]; }
  void add(const ResourceTimes& other, double times = 1);
  /// Shared memory and the L1 cache are one unit, so they compete with the others as their sum.
  [[nodiscard]] Resource busiest() const;
  [[nodiscard]] double longest_ns() const;
};

struct LineEstimate {
  Place place;
  ResourceTimes resources;
  /// A change to a shared array's layout that removes this line's bank conflicts, if one was found.
  std::string layout_fix;
};

/// The sum over all launches of one kernel.
struct KernelEstimate {
  std::string kernel;  ///< Mangled.
  std::uint64_t calls = 1;
  double time_ns = 0;
  ResourceTimes resources;
  std::vector<LineEstimate> lines;  ///< Sorted by place.

  /// Adds `times` repeats of other launches of the same kernel.
  void add(const KernelEstimate& other, std::uint64_t times = 1);
  /// The time without the fixed cost of launching.
  [[nodiscard]] double busy_ns() const { return time_ns - resources[Resource::launch]; }
};

/// Copies and memsets.
struct CopyEstimate {
  std::uint64_t count = 0;
  double time_ns = 0;
};

/// One launch of a kernel, or all the launches and copies of a program, as if they ran one after another.
struct Estimate {
  std::string gpu;
  std::vector<KernelEstimate> kernels;
  CopyEstimate copies;
  /// The library functions whose work is left out, such as "cuBLAS gemm".
  std::vector<std::string> left_out;
  /// The scalars of the launch that was estimated. It is empty for a program.
  std::vector<std::pair<std::string, double>> scalars;

  [[nodiscard]] double time_ns() const;
  [[nodiscard]] ResourceTimes resources() const;
  /// The resource that limits the largest part of the time.
  [[nodiscard]] Resource bound_by() const;
};

/// How much of a launch ran.
struct SampledLaunch {
  std::uint64_t blocks_run = 0;
  std::uint64_t blocks = 0;
};

}  // namespace warpgauge
