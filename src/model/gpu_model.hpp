#pragma once

// The table of the GPUs that the CPU engine can model. The device's attributes, the architecture that is built and the
// limits on launches all come from one row of it.
//
// The limits of each architecture are those of the CUDA programming guide's table of compute capabilities. Blocks per
// SM, shared memory per SM and the allocation rules are tested against the toolkit's cuda_occupancy.h. A row's `source`
// says where the figures of the product itself come from.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

/// A GPU that the CPU engine can model.
struct GpuModel {
  static constexpr std::uint32_t registers_per_multiprocessor = 65536;
  static constexpr std::uint32_t max_registers_per_thread = 255;

  const char* name = "";  ///< As `--gpu` takes it: "rtx4090".
  int architecture = 0;   ///< 90 for compute capability 9.0.
  std::uint32_t multiprocessors = 0;
  std::uint32_t threads_per_multiprocessor = 0;
  std::uint32_t blocks_per_multiprocessor = 0;
  std::uint32_t shared_bytes_per_block = 0;           ///< The most that a kernel can opt in to.
  std::uint32_t shared_bytes_per_multiprocessor = 0;  ///< With the largest carveout.
  std::uint32_t fp32_to_fp64_ratio = 0;               ///< The ratio of the two throughputs.
  std::uint64_t memory_bytes = 0;
  std::uint32_t l2_bytes = 0;
  std::uint32_t clock_mhz = 0;         ///< The SMs' boost clock.
  std::uint32_t memory_clock_mhz = 0;  ///< As CUDA reports it, with two transfers per cycle.
  std::uint32_t memory_bus_bits = 0;
  const char* source = "";

  /// The shared memory that the system takes for each resident block.
  [[nodiscard]] constexpr std::uint32_t reserved_shared_bytes() const {
    return shared_bytes_per_multiprocessor - shared_bytes_per_block;
  }

  /// How many blocks are resident on one SM at once, or 0 if not even one fits. `registers` is per thread, and
  /// `shared_bytes` is the sum of a block's static and dynamic shared memory.
  [[nodiscard]] std::uint32_t resident_blocks(std::uint32_t threads, std::uint32_t registers,
                                              std::uint64_t shared_bytes) const;

  /// Whether it has thread block clusters, and with them the Tensor Memory Accelerator.
  [[nodiscard]] constexpr bool has_clusters() const { return architecture >= 90; }
  /// The most blocks in one cluster. The data-center GPUs go beyond the portable 8 for a kernel that opts in.
  [[nodiscard]] constexpr std::uint32_t max_cluster_blocks(bool allows_non_portable_size) const {
    return !has_clusters() ? 1 : allows_non_portable_size && architecture < 110 ? 16 : 8;
  }
  /// An estimate of how many clusters are resident at once, if each SM holds `blocks_per_sm` of their blocks.
  [[nodiscard]] std::uint32_t resident_clusters(std::uint32_t cluster_blocks, std::uint32_t blocks_per_sm) const;
};

/// How many threads an SM's registers can hold. It is the same on every GPU of the table.
std::uint32_t threads_within_registers(std::uint32_t registers_per_thread);

namespace gpu_table {

struct Architecture {
  int number;
  std::uint32_t threads, blocks, shared_kib;  ///< Per SM.
  std::uint32_t fp32_to_fp64_ratio;
};

inline constexpr Architecture sm_70{70, 2048, 32, 96, 2};
inline constexpr Architecture sm_75{75, 1024, 16, 64, 32};
inline constexpr Architecture sm_80{80, 2048, 32, 164, 2};
inline constexpr Architecture sm_86{86, 1536, 16, 100, 64};
inline constexpr Architecture sm_87{87, 1536, 16, 164, 64};
inline constexpr Architecture sm_89{89, 1536, 24, 100, 64};
inline constexpr Architecture sm_90{90, 2048, 32, 228, 2};
inline constexpr Architecture sm_100{100, 2048, 32, 228, 2};
inline constexpr Architecture sm_103{103, 2048, 32, 228, 64};
inline constexpr Architecture sm_110{110, 1536, 24, 228, 64};
inline constexpr Architecture sm_120{120, 1536, 24, 100, 64};
inline constexpr Architecture sm_121{121, 1536, 24, 100, 64};

inline constexpr const char* recorded = "recorded on the device, in tests/data/h100/machine.json";
inline constexpr const char* quoted = "a device query in https://github.com/pytorch/ao/pull/4002, except the SM clock";
inline constexpr const char* nominal = "the product's nominal figures, which were not compared with a device";

constexpr GpuModel row(const char* name, Architecture architecture, std::uint32_t multiprocessors,
                       std::uint64_t memory_gib, std::uint32_t l2_kib, std::uint32_t clock_mhz,
                       std::uint32_t memory_clock_mhz, std::uint32_t memory_bus_bits, const char* source) {
  const std::uint32_t reserved_kib = architecture.number >= 80 ? 1 : 0;
  return {.name = name,
          .architecture = architecture.number,
          .multiprocessors = multiprocessors,
          .threads_per_multiprocessor = architecture.threads,
          .blocks_per_multiprocessor = architecture.blocks,
          .shared_bytes_per_block = (architecture.shared_kib - reserved_kib) << 10,
          .shared_bytes_per_multiprocessor = architecture.shared_kib << 10,
          .fp32_to_fp64_ratio = architecture.fp32_to_fp64_ratio,
          .memory_bytes = memory_gib << 30,
          .l2_bytes = l2_kib << 10,
          .clock_mhz = clock_mhz,
          .memory_clock_mhz = memory_clock_mhz,
          .memory_bus_bits = memory_bus_bits,
          .source = source};
}

// Architectures ascend, and the first GPU of each is the one that an -arch flag implies.
// clang-format off
inline constexpr std::array rows = {
    //                       SMs  GiB  L2 KiB   MHz  memory MHz  bus
    row("v100",      sm_70,   80,  32,   6144, 1530,    877,    4096, nominal),
    row("t4",        sm_75,   40,  16,   4096, 1590,   5001,     256, nominal),
    row("rtx2080ti", sm_75,   68,  11,   5632, 1545,   7000,     352, nominal),
    row("a100",      sm_80,  108,  80,  40960, 1410,   1593,    5120, nominal),
    row("a100-40gb", sm_80,  108,  40,  40960, 1410,   1215,    5120, nominal),
    row("a6000",     sm_86,   84,  48,   6144, 1800,   8001,     384, nominal),
    row("a4000",     sm_86,   48,  16,   4096, 1560,   7001,     256, nominal),
    row("a10",       sm_86,   72,  24,   6144, 1695,   6251,     384, nominal),
    row("a40",       sm_86,   84,  48,   6144, 1740,   7251,     384, nominal),
    row("rtx3080",   sm_86,   68,  10,   5120, 1710,   9501,     320, nominal),
    row("rtx3090",   sm_86,   82,  24,   6144, 1695,   9751,     384, nominal),
    row("orin",      sm_87,   16,  64,   4096, 1300,   3200,     256, nominal),
    row("rtx4090",   sm_89,  128,  24,  73728, 2520,  10501,     384, nominal),
    row("rtx4080",   sm_89,   76,  16,  65536, 2505,  11201,     256, nominal),
    row("l4",        sm_89,   58,  24,  49152, 2040,   6251,     192, nominal),
    row("l40",       sm_89,  142,  48,  98304, 2490,   9001,     384, nominal),
    row("l40s",      sm_89,  142,  48,  98304, 2520,   9001,     384, nominal),
    row("h100",      sm_90,  132,  80,  51200, 1980,   2619,    5120, recorded),
    row("h100-pcie", sm_90,  114,  80,  51200, 1755,   1593,    5120, nominal),
    row("h200",      sm_90,  132, 141,  61440, 1980,   3201,    6016, nominal),
    row("b200",      sm_100, 148, 180, 129536, 1965,   3996,    7680, quoted),
    row("b300",      sm_103, 148, 270, 129536, 2032,   3996,    7680, nominal),
    row("thor",      sm_110,  20, 128,  32768, 1575,   4266,     256, nominal),
    row("rtx5090",   sm_120, 170,  32,  98304, 2407,  14001,     512, nominal),
    row("rtx5080",   sm_120,  84,  16,  65536, 2617,  15001,     256, nominal),
    row("gb10",      sm_121,  48, 128,  24576, 2418,   4266,     256, nominal),
};
// clang-format on

}  // namespace gpu_table

/// Returns null for a name that is not in the table.
constexpr const GpuModel* find_gpu_model(std::string_view name) {
  const auto* found = std::ranges::find_if(gpu_table::rows, [&](const GpuModel& gpu) { return gpu.name == name; });
  return found == gpu_table::rows.end() ? nullptr : found;
}

inline constexpr const GpuModel& default_gpu_model = *find_gpu_model("h100");

std::vector<std::string> gpu_model_names();

/// The GPU that code for this architecture is meant for. If the table has none, it is the next newer GPU, or else the
/// newest.
const GpuModel& gpu_model_for(int architecture);

/// Whether a GPU of this compute capability runs PTX for `target`, such as "80", "90a" or "100f".
bool runs_ptx_for(int compute_capability, std::string_view target);

/// The GPU that WARPGAUGE_ENGINE_GPU names, or the default. Throws an input Error for an unknown name.
const GpuModel& gpu_model_from_environment();

/// The registers and the stack that ptxas gave each thread of a kernel. The stack holds local arrays and spills.
struct RegisterUse {
  std::uint32_t registers = 0;
  std::uint32_t stack_bytes = 0;
};

/// The two numbers, and a newline.
std::string register_use_text(const RegisterUse& use);
/// Reads the first line of such a text. Returns null if it is anything else.
std::optional<RegisterUse> parse_register_use(std::string_view text);

/// The comment with which warpgauge tells the engine a kernel's RegisterUse, whose text follows it.
std::string register_count_comment(std::string_view kernel);

}  // namespace warpgauge
