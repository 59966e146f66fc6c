#include "model/gpu_model.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/locations.hpp"
#include "base/text.hpp"
#include "model/engine_report.hpp"

namespace warpgauge {
namespace {

constexpr std::uint32_t threads_per_warp = 32, most_threads_per_block = 1024;

constexpr std::uint64_t whole_units(std::uint64_t amount, std::uint64_t unit) { return (amount + unit - 1) / unit; }

}  // namespace

std::uint32_t threads_within_registers(std::uint32_t registers_per_thread) {
  // Each quarter of an SM has its own registers, and gives them to a warp in units of 256.
  constexpr std::uint32_t partitions = 4, unit = 256;
  const std::uint64_t units_per_warp =
      whole_units(std::uint64_t{std::max(registers_per_thread, 1U)} * threads_per_warp, unit);
  const std::uint64_t warps_per_partition = GpuModel::registers_per_multiprocessor / partitions / unit / units_per_warp;
  return static_cast<std::uint32_t>(warps_per_partition * partitions * threads_per_warp);
}

std::uint32_t GpuModel::resident_blocks(std::uint32_t threads, std::uint32_t registers,
                                        std::uint64_t shared_bytes) const {
  if (threads == 0 || threads > most_threads_per_block || shared_bytes > shared_bytes_per_block) return 0;
  const std::uint64_t shared_unit = architecture >= 80 ? 128 : 256;
  const std::uint64_t shared_taken = whole_units(shared_bytes + reserved_shared_bytes(), shared_unit) * shared_unit;
  const std::uint64_t threads_taken = whole_units(threads, threads_per_warp) * threads_per_warp;
  return static_cast<std::uint32_t>(
      std::min<std::uint64_t>({blocks_per_multiprocessor, threads_per_multiprocessor / threads_taken,
                               threads_within_registers(registers) / threads_taken,
                               shared_bytes_per_multiprocessor / std::max<std::uint64_t>(shared_taken, 1)}));
}

// A cluster must fit in one GPC. Which SMs each GPC has differs from chip to chip, so this spreads the pairs of SMs
// evenly over as few GPCs as can hold them.
std::uint32_t GpuModel::resident_clusters(std::uint32_t cluster_blocks, std::uint32_t blocks_per_sm) const {
  const std::uint32_t pairs_per_gpc = architecture < 100 ? 9 : architecture < 110 ? 10 : 8, pairs = multiprocessors / 2;
  const auto gpcs = static_cast<std::uint32_t>(whole_units(pairs, pairs_per_gpc));
  std::uint32_t clusters = 0;
  for (std::uint32_t gpc = 0; gpc < gpcs; ++gpc) clusters += (pairs + gpc) / gpcs * 2 * blocks_per_sm / cluster_blocks;
  return clusters;
}

std::vector<std::string> gpu_model_names() {
  std::vector<std::string> names;
  names.reserve(gpu_table::rows.size());
  for (const GpuModel& gpu : gpu_table::rows) names.emplace_back(gpu.name);
  return names;
}

const GpuModel& gpu_model_for(int architecture) {
  const auto* found = std::ranges::lower_bound(gpu_table::rows, architecture, {}, &GpuModel::architecture);
  return found == gpu_table::rows.end() ? gpu_table::rows.back() : *found;
}

bool runs_ptx_for(int compute_capability, std::string_view target) {
  int number = 0;
  std::from_chars(target.data(), target.data() + target.size(), number);
  if (target.ends_with('a')) return number == compute_capability;
  return number <= compute_capability && (!target.ends_with('f') || number / 10 == compute_capability / 10);
}

const GpuModel& gpu_model_from_environment() {
  const std::optional<std::string> name = environment_variable(engine_variable::gpu);
  const GpuModel* gpu = name ? find_gpu_model(lowercase(*name)) : &default_gpu_model;
  if (gpu != nullptr) return *gpu;
  throw input_error(std::string(engine_variable::gpu) + " is \"" + name.value_or("") + "\"",
                    "the GPUs are: " + join(gpu_model_names(), ", "));
}

std::string register_use_text(const RegisterUse& use) {
  return std::to_string(use.registers) + " " + std::to_string(use.stack_bytes) + "\n";
}

std::optional<RegisterUse> parse_register_use(std::string_view text) {
  const std::vector<std::string_view> words = split(text.substr(0, text.find('\n')), ' ');
  if (words.size() != 2) return std::nullopt;
  const std::int64_t registers = parse_integer(words[0]).value_or(0),
                     stack_bytes = parse_integer(words[1]).value_or(-1);
  if (registers <= 0 || registers > GpuModel::max_registers_per_thread || stack_bytes < 0) return std::nullopt;
  return RegisterUse{static_cast<std::uint32_t>(registers), static_cast<std::uint32_t>(stack_bytes)};
}

std::string register_count_comment(std::string_view kernel) {
  return "\n// Registers and stack bytes that ptxas gave " + std::string(kernel) + ": ";
}

}  // namespace warpgauge
