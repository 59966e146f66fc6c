#pragma once

#include "../support/rows.cuh"

template <class... Parameters, class... Arguments>
void launch_dependent(cudaStream_t stream, void (*kernel)(Parameters...), Arguments&&... arguments) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{2, 32, 0, stream, &attribute, 1};
  OK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

__global__ void copy_and_trigger(const int* in, int* out) {
  cudaTriggerProgrammaticLaunchCompletion();
  out[global_index()] = in[global_index()];
}

__global__ void double_without_waiting(const int* in, int* out) {
  if (!FAULTY) cudaGridDependencySynchronize();
  out[global_index()] = 2 * in[global_index()];  // fault: race
}
CASE(dependent_launch_with_no_griddepcontrol_wait) {
  Buffer<int> in(counting<int>(64)), middle(64), out(64);
  copy_and_trigger<<<2, 32>>>(in, middle);
  launch_dependent(nullptr, double_without_waiting, middle, out);
  EXPECT(out.at(40) == 80);
}

__global__ void clear_then_wait(int* scratch) {
  if (!FAULTY) cudaGridDependencySynchronize();
  scratch[global_index()] = -1;  // fault: race
  cudaGridDependencySynchronize();
}
CASE(captured_dependent_launch_clears_its_predecessors_input) {
  Buffer<int> scratch(counting<int>(64)), out(64);
  Stream stream(cudaStreamDefault);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  copy_and_trigger<<<2, 32, 0, stream>>>(scratch, out);
  launch_dependent(stream, clear_then_wait, scratch);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, stream));
  EXPECT(out.at(40) == 40 && scratch.at(40) == -1);
}

/// If this lets the next kernel start before it has waited, three kernels may run at once.
__global__ void pass_on(const int* in, int* out) {
  if (FAULTY) cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
  if (!FAULTY) cudaTriggerProgrammaticLaunchCompletion();
  out[global_index()] = in[global_index()];
}
__global__ void prefetch_and_add(const int* residual, const int* in, int* out) {
  const int early = __ldcg(&residual[global_index()]);  // fault: race
  cudaGridDependencySynchronize();
  out[global_index()] = early + __ldcg(&in[global_index()]);
}
CASE(prefetch_of_what_the_kernel_before_last_writes) {
  Buffer<int> in(counting<int>(64)), first(64), second(64), out(64);
  copy_and_trigger<<<2, 32>>>(in, first);
  launch_dependent(nullptr, pass_on, first, second);
  launch_dependent(nullptr, prefetch_and_add, first, second, out);
  EXPECT(out.at(40) == 80);
}

__global__ void load_before_waiting(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  if (threadIdx.x != 0) return;
  mbarrier_init(&full, 1);
  if (!FAULTY) cudaGridDependencySynchronize();
  load_row(tile, &map, 0, &full);
  cudaGridDependencySynchronize();
  mbarrier_wait(&full, 0);
  out[blockIdx.x] = tile[40];
}
CASE(tma_load_issued_before_griddepcontrol_wait) {
  Rows rows(1);
  Buffer<int> in(width, 7), out(2);
  copy_and_trigger<<<2, 32>>>(in, rows.data);  // fault: race
  launch_dependent(nullptr, load_before_waiting, rows.map, out);
  EXPECT(out.at(1) == 7);
}
