// Included ahead of every program with a main. It includes nothing, so it costs no time and clashes with no name.
#pragma once

extern "C" {
/// Whether to run the body once more; `pass` counts from 0.
bool warpgauge_warmup_next(unsigned long pass);
bool warpgauge_benchmark_next(unsigned long pass, int line);
}

#define GPUCI_WARMUP_START() \
  for (unsigned long warpgauge_pass = 0; warpgauge_warmup_next(warpgauge_pass); ++warpgauge_pass) {
#define GPUCI_WARMUP_END() }
#define GPUCI_BENCHMARK_START() \
  for (unsigned long warpgauge_pass = 0; warpgauge_benchmark_next(warpgauge_pass, __LINE__); ++warpgauge_pass) {
#define GPUCI_BENCHMARK_END() }

/// Each section reports as it ends, on its own channel, so there is nothing left to print.
inline void gpuci_print_results() {}
