// The functions that the rewriter adds to a module of PTX, and calls before its instructions.

#include "probe.cuh"

using namespace warpgauge::probes;

extern "C" {

/// The agent points this at the State before the module's first launch.
__constant__ State* warpgauge_link;

/// For when nothing but sectors is wanted. It is small enough for ptxas to inline.
__device__ void warpgauge_mark(u64 address, u32 access_form, u32 /*site*/) {
  State* state = warpgauge_link;
  if (features_of(state) == 0) return;
  __builtin_assume(__isGlobal(state));
  mark(*state, address, access_form);
}

__device__ __noinline__ void warpgauge_observe(u64 address, u32 access_form, u32 site) {
  observe(warpgauge_link, address, access_form, site);
}

__device__ __noinline__ void warpgauge_compute(u32 site) { observe_arithmetic(warpgauge_link, site); }

}  // extern "C"
