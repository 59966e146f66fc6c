// The faults that need sm_90a. corpus.cu explains the layout. Each of these marks one line, which the finding must name
// as its own place or as a related one.

#include "../../examples/async_ptx.cuh"
#include "../cuda/programs/cases.cuh"
#include "hopper/clusters.cuh"
#include "hopper/dependent_launch.cuh"
#include "hopper/tensor_maps.cuh"
#include "hopper/tma_loads.cuh"
#include "hopper/tma_stores.cuh"
#include "hopper/wgmma.cuh"
