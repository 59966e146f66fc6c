#pragma once

// The throughputs and latencies of the modelled GPUs, which complete the rows of gpu_model.hpp for the cost model.

#include "model/gpu_model.hpp"

namespace warpgauge {

/// Rates are per SM and cycle, and latencies are in cycles.
struct GpuRates {
  double fp32_lanes = 0;
  double load_store_lanes = 0;
  double tensor_flops = 0;       ///< Dense fp16 with fp32 accumulators, through the fastest instructions.
  double warp_tensor_flops = 0;  ///< The same through `mma` and `wmma`.
  double fp64_tensor_flops = 0;  ///< 0 if fp64 matrix instructions run at the rate of scalar ones.
  double l1_kib = 0;             ///< The L1 cache and shared memory together.
  double l2_bytes = 0;
  double l2_latency = 0;
  double dram_latency = 0;
  double l2_partitions = 1;  ///< Data that all SMs use takes room in each partition.
  double pcie_generation = 4;
};

GpuRates rates_of(const GpuModel& gpu);

/// The rate of a long copy in device memory, counting its reads and its writes.
double dram_bytes_per_ns(const GpuModel& gpu);

}  // namespace warpgauge
