#include "model/gpu_rates.hpp"

namespace warpgauge {
namespace {

struct ArchitectureRates {
  int architecture;
  GpuRates rates;
};

// The lanes, the tensor core rates and the sizes of L1 are those of NVIDIA's architecture whitepapers and of the
// programming guide's table of instruction throughputs. NVIDIA publishes neither latencies nor most L2 bandwidths, nor
// the rate of `mma` where there is a faster instruction. Those are round figures of the size that published
// microbenchmarks find, and were not measured for this project.
// clang-format off
constexpr auto architecture_rates = std::to_array<ArchitectureRates>({
    //     fp32  LSU  tensor   mma  fp64 mma  L1 KiB  L2 bytes  L2, DRAM latency  partitions  PCIe
    { 70, {  64,  32,   1024, 1024,        0,    128,       20,     200, 430,             1,    3}},
    { 75, {  64,  16,   1024, 1024,        0,     96,       20,     190, 450,             1,    3}},
    { 80, {  64,  32,   2048, 2048,      256,    192,       28,     210, 500,             2,    4}},
    { 86, { 128,  16,   1024, 1024,        0,    128,       16,     220, 500,             1,    4}},
    { 87, { 128,  16,   2048, 2048,        0,    192,       16,     220, 700,             1,    4}},
    { 89, { 128,  16,   1024, 1024,        0,    128,       16,     280, 600,             1,    4}},
    { 90, { 128,  32,   4096, 2560,      256,    256,       22,     260, 560,             2,    5}},
    {100, { 128,  32,   8192, 2048,      128,    256,       32,     300, 700,             2,    5}},
    {103, { 128,  32,   8192, 2048,        0,    256,       32,     300, 700,             2,    5}},
    {110, { 128,  32,   8192, 2048,        0,    256,       16,     300, 800,             1,    5}},
    {120, { 128,  16,   1024, 1024,        0,    128,       16,     340, 750,             1,    5}},
});
// clang-format on

/// An H100 copies 1 GiB at this share of its nominal bandwidth, by tests/data/h100/machine.json.
constexpr double dram_efficiency = 0.89;

}  // namespace

GpuRates rates_of(const GpuModel& gpu) {
  const auto* newer =
      std::ranges::upper_bound(architecture_rates, gpu.architecture, {}, &ArchitectureRates::architecture);
  GpuRates rates = std::prev(newer)->rates;
  // These accumulate in fp32 at half of their architecture's rate.
  const std::string_view name = gpu.name;
  if (name.starts_with("rtx") || name == "l40") rates.tensor_flops = rates.warp_tensor_flops = rates.tensor_flops / 2;
  return rates;
}

double dram_bytes_per_ns(const GpuModel& gpu) {
  return dram_efficiency * 2 * gpu.memory_clock_mhz / 1000 * gpu.memory_bus_bits / 8;
}

}  // namespace warpgauge
