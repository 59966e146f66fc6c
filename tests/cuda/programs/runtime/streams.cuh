#pragma once

#include <thread>

cudaStream_t new_stream(unsigned flags = 0) {
  cudaStream_t stream;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

cudaEvent_t new_event() {
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  return event;
}

CASE(events_order_streams_and_callbacks) {
  cudaStream_t first = new_stream(), second = new_stream(cudaStreamNonBlocking);
  cudaEvent_t start = new_event(), added = new_event();
  Buffer<int> values(32, 1);
  int* result;
  OK(cudaMallocHost(&result, sizeof(int)));
  OK(cudaEventRecord(start, first));
  add<<<1, 32, 0, first>>>(values, 2);
  OK(cudaEventRecord(added, first));
  OK(cudaStreamWaitEvent(second, added));
  multiply<<<1, 32, 0, second>>>(values, 10);
  OK(cudaMemcpyAsync(result, values, sizeof(int), cudaMemcpyDeviceToHost, second));
  OK(cudaLaunchHostFunc(
      second, [](void* data) { *static_cast<int*>(data) += 1; }, result));
  OK(cudaStreamAddCallback(
      second, [](cudaStream_t, cudaError_t, void* data) { *static_cast<int*>(data) *= 2; }, result, 0));
  OK(cudaStreamSynchronize(second));
  float milliseconds = -1;
  OK(cudaEventElapsedTime(&milliseconds, start, added));
  EXPECT(*result == 62 && milliseconds >= 0);
  OK(cudaFreeHost(result));
  OK(cudaStreamDestroy(first));
  EXPECT(cudaStreamSynchronize(first) == cudaErrorInvalidResourceHandle);
}

__global__ void echo(volatile int* mailbox) {
  while (mailbox[0] == 0) continue;
  mailbox[1] = mailbox[0] + 1;
}

CASE(the_host_talks_to_a_running_kernel) {
  int* memory;
  OK(cudaMallocHost(&memory, 2 * sizeof(int)));
  volatile int* mailbox = memory;
  mailbox[0] = mailbox[1] = 0;
  echo<<<1, 1>>>(mailbox);
  EXPECT(cudaStreamQuery(nullptr) == cudaErrorNotReady);
  mailbox[0] = 41;
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady) continue;
  EXPECT(mailbox[1] == 42);
  OK(cudaFreeHost(memory));
}

CASE(pageable_memory_may_be_reused_after_an_async_copy) {
  Buffer<int> busy(1 << 16, 0), values(1);
  int host = 1;
  add<<<256, 256>>>(busy, 1);
  OK(cudaMemcpyAsync(values, &host, sizeof host, cudaMemcpyHostToDevice));
  host = 2;
  EXPECT(values.at(0) == 1);
}

CASE(threads_call_at_once) {
  std::vector<std::thread> threads;
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([id] {
      for (int round = 0; round < 20; ++round) {
        Buffer<int> values(64, round);
        add<<<2, 32, 0, cudaStreamPerThread>>>(values, id);
        OK(cudaStreamSynchronize(cudaStreamPerThread));
        EXPECT(values.at(63) == round + id);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

CASE(more_launches_than_the_queue_holds) {
  Buffer<int> values(1, 0);
  for (int i = 0; i < 3000; ++i) add<<<1, 1>>>(values, 1);
  EXPECT(values.at(0) == 3000);
}

__global__ void greet() { printf("from the device %d\n", 7); }

CASE(printf_appears_at_the_next_wait) {
  greet<<<1, 1>>>();
  std::puts("launched");
  OK(cudaDeviceSynchronize());
  std::puts("done");
}
