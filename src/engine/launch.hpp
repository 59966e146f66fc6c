#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/engine_report.hpp"
#include "model/gpu_model.hpp"

namespace warpgauge::engine {

/// The runtime's texture and surface objects, which the texture instructions define and read.
class TextureTable;

class Check;

/// The state of a launch whose remaining blocks all spin, waiting for memory to change.
struct Spin {
  bool has_written = false;    ///< It has written memory since it last reported a spin.
  bool is_deadlocked = false;  ///< It is proved that only other work can end the wait.
};

/// How the cost model is to estimate a launch.
struct EstimateRequest {
  bool has_cold_cache = false;
  bool is_in_graph = false;
  /// Returns what ptxas gave the kernel, or null if that is not known. The argument says whether ptxas may be run.
  std::function<std::optional<RegisterUse>(bool)> register_use;
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  /// The size of a cluster, in blocks. Without one, the kernel's own applies, or else each block is a cluster.
  std::optional<Dim3> cluster;
  std::uint32_t dynamic_shared_bytes = 0;
  std::span<const std::byte> parameters;  ///< Laid out as Kernel::parameters says.
  bool cooperative = false;
  bool ignores_deadline = false;  ///< For the profiler's own kernels, which always end.
  const TextureTable* textures = nullptr;
  Check* extra_check = nullptr;  ///< Observes this launch only.
  std::optional<EstimateRequest> estimate;
  /// Called on the launching thread while the launch spins. Other threads may launch kernels and change memory until it
  /// returns, and it returns whether any did.
  std::function<bool(Spin)> let_other_work_run;
};

/// How a launch ended. The comments name the error that CUDA gives.
enum class LaunchStatus : std::uint8_t {
  success,                ///< There may still be findings that hardware lets pass, such as races.
  invalid_configuration,  ///< Nothing ran, and there is no finding. cudaErrorInvalidValue
  illegal_address,        ///< cudaErrorIllegalAddress
  misaligned_address,     ///< cudaErrorMisalignedAddress
  illegal_instruction,    ///< cudaErrorIllegalInstruction
  assertion,              ///< cudaErrorAssert
  trap,                   ///< cudaErrorLaunchFailure
  stack_overflow,         ///< cudaErrorIllegalAddress
  timeout,                ///< The deadline passed, or the kernel deadlocked. cudaErrorLaunchTimeout
  unsupported,            ///< cudaErrorNotSupported
};

struct LaunchResult {
  LaunchStatus status = LaunchStatus::success;
  std::vector<Finding> findings;  ///< Repeats within this launch are folded into one finding with a count.
  LaunchRecord record;            ///< For a sampled launch, its counters are an estimate for the whole grid.
  std::optional<SampleRecord> sample;
  std::shared_ptr<const KernelEstimate> estimate;  ///< Null unless one was requested and the launch succeeded.
  std::vector<Extent> extents;                     ///< Empty unless Options::measures_extents is set.
  std::vector<std::string> not_checked;            ///< What a check had to leave out, as entries for the result.
  std::string output;                              ///< From printf, for stdout.
  std::string error_output;                        ///< From a failed assert, for stderr.
  /// True if every value that was computed from uninitialized memory, in this launch or an earlier one, has been
  /// overwritten or will never be read.
  bool undefined_results_were_unused = false;
};

/// Makes the finding for work that was still making progress at the deadline. Such a finding withholds the verdict.
inline Finding out_of_time_finding(std::string message) {
  return {.kind = FindingKind::out_of_time,
          .message = std::move(message),
          .hint = "the CPU engine is far slower than a GPU: raise --timeout, or use a smaller size or fewer launches"};
}

}  // namespace warpgauge::engine
