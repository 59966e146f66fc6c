// The faults that need sm_100a. corpus.cu explains the layout. Each of these marks one line, which the finding must
// name as its own place or as a related one.

#include "../../examples/async_ptx.cuh"
#include "../cuda/programs/cases.cuh"
#include "blackwell/products.cuh"
#include "blackwell/tensor_memory.cuh"
