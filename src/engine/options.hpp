#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "engine/diagnosis_options.hpp"
#include "model/gpu_model.hpp"

namespace warpgauge::engine {

/// The optional checks. Bounds, alignment and use after free are always checked, because they protect the engine's own
/// memory.
struct Checks {
  bool init = true;
  bool race = true;
  bool sync = true;  ///< Divergent barriers and bad lane masks. A deadlock is reported either way.
};

/// The host's SIMD instruction set, which the common PTX instructions use. With `none`, every instruction runs one lane
/// at a time.
enum class Isa : std::uint8_t { none, portable, avx2, avx512 };

/// Returns the widest instruction set that this CPU supports, or a narrower one if WARPGAUGE_ENGINE_ISA names it.
Isa default_isa();

struct Options {
  Checks checks;
  DiagnosisOptions diagnosis;
  GpuModel gpu = default_gpu_model;
  /// Chooses the order of blocks, of warps and of the two sides of a divergent branch.
  std::uint64_t seed = 0;
  unsigned threads = 0;  ///< The number of host threads. 0 means one per usable core.
  Isa isa = default_isa();
  bool measures_extents = false;  ///< Whether each launch reports which part of each buffer it accessed.
  /// If not 0, each launch runs only a sample of its blocks, with about this many warp instructions in all. Blocks that
  /// did not run leave memory unwritten, so the initialization of global memory is then not tracked.
  std::uint64_t sample_budget = 0;
  /// A kernel that is still running then is stopped: as `timeout` if it hangs, and otherwise as `out-of-time`.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  /// When the time limit began.
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  /// The limit on all allocations together. 0 means half of the machine's memory.
  std::uint64_t memory_limit_bytes = 0;
  std::uint64_t printf_limit_bytes = std::uint64_t{8} << 20;  ///< For one launch.
};

/// The limits that all GPUs share. The others are in Options::gpu.
namespace limits {
inline constexpr std::uint32_t threads_per_block = 1024;
inline constexpr std::uint32_t blocks_per_cluster = 16;
inline constexpr std::uint32_t parameter_bytes = 32764;
}  // namespace limits

}  // namespace warpgauge::engine
