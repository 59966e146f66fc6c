#pragma once

__global__ void copy_values(const int* in, int* out) {
  const int value = in[threadIdx.x];  // fault: use-after-free
  out[threadIdx.x] = value;
}
CASE(old_buffer_freed_before_growing) {
  int* old_values;
  OK(cudaMalloc(&old_values, 128));
  OK(cudaMemset(old_values, 0, 128));
  if (FAULTY) cudaFree(old_values);
  Buffer<int> grown(64, 1);
  copy_values<<<1, 32>>>(old_values, grown);
  if (!FAULTY) cudaFree(old_values);
  EXPECT(grown.at(31) == 0);
}

__global__ void write_scratch(int* scratch) {
  scratch[threadIdx.x] = 1;  // fault: use-after-free
}
CASE(stream_ordered_free_too_early) {
  int* scratch;
  OK(cudaMallocAsync(&scratch, 128, nullptr));
  if (FAULTY) cudaFreeAsync(scratch, nullptr);
  write_scratch<<<1, 32>>>(scratch);
  if (!FAULTY) cudaFreeAsync(scratch, nullptr);
}

struct ListNode {
  ListNode* next;
  int value;
};
__global__ void build_and_free_list(int length, int* out) {
  ListNode* head = nullptr;
  for (int i = 0; i < length; ++i) head = new ListNode{head, i};
  int sum = 0;
  while (head != nullptr) {
    sum += head->value;
    ListNode* done = head;
#if FAULTY
    free(done);
    head = *static_cast<ListNode* volatile*>(&done->next);  // fault: use-after-free
#else
    head = done->next;
    free(done);
#endif
  }
  out[threadIdx.x] = sum;
}
CASE(list_node_read_after_device_free) {
  Buffer<int> out(4);
  build_and_free_list<<<1, 4>>>(5, out);
  EXPECT(out.at(3) == 10);
}

__global__ void clear_workspace(float* workspace) { workspace[threadIdx.x] = 0; }
CASE(workspace_allocated_in_a_loop) {
  float* workspace = nullptr;
  for (int step = 0; step < 3; ++step) {
    if (!FAULTY) cudaFree(workspace);
    cudaMalloc(&workspace, 256);  // fault: leak
    clear_workspace<<<1, 64>>>(workspace);
  }
  cudaFree(workspace);
}

CASE(managed_buffer_lost_on_an_early_return) {
  float* values;
  cudaMallocManaged(&values, 256);  // fault: leak
  clear_workspace<<<1, 64>>>(values);
  OK(cudaDeviceSynchronize());
  if (FAULTY && values[0] == 0) return;
  cudaFree(values);
}

CASE(block_of_too_many_threads) {
  Buffer<float> workspace(2048);
  clear_workspace<<<1, FAULTY ? 2048 : 1024>>>(workspace);  // fault: launch-error
}
