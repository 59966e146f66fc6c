#pragma once

#include "streams.cuh"

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph));
  return executable;
}

template <class Work>
cudaGraph_t capture(Work work) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work(stream);
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void follow(cudaStream_t follower, cudaStream_t leader) {
  cudaEvent_t event = new_event();
  OK(cudaEventRecord(event, leader));
  OK(cudaStreamWaitEvent(follower, event));
}

CASE(capture_forks_and_joins) {
  Buffer<int> values(64, 1);
  cudaStream_t side = new_stream();
  cudaGraph_t graph = capture([&](cudaStream_t stream) {
    add<<<2, 32, 0, stream>>>(values, 1);
    follow(side, stream);
    multiply<<<1, 32, 0, stream>>>(values, 2);
    multiply<<<1, 32, 0, side>>>(values + 32, 3);
    follow(stream, side);
    add<<<2, 32, 0, stream>>>(values, 10);
  });
  size_t nodes = 0, edges = 0;
  OK(cudaGraphGetNodes(graph, nullptr, &nodes));
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  EXPECT(nodes == 4 && edges == 4 && values.at(0) == 1);
  cudaGraphExec_t executable = instantiate(graph);
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphLaunch(executable, side));
  OK(cudaGraphLaunch(executable, side));
  EXPECT(values.at(0) == 40 && values.at(63) == 61);
}

CASE(a_capture_must_join_its_forks) {
  Buffer<int> values(32, 1);
  cudaStream_t stream = new_stream(), side = new_stream();
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  follow(side, stream);
  add<<<1, 32, 0, side>>>(values, 1);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureUnjoined);
}

CASE(nodes_run_by_their_edges_and_can_be_changed) {
  Buffer<int> values(32);
  int* pointer = values;
  int amount = 3, result = 0;
  void* arguments[] = {&pointer, &amount};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add), 1, 32, 0, arguments};
  const cudaMemsetParams fill{values, 0, 1000, 4, 32, 1};
  cudaGraph_t graph, clone;
  cudaGraphNode_t copied, added, filled, cloned;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddMemcpyNode1D(&copied, graph, nullptr, 0, &result, values + 31, sizeof result, cudaMemcpyDeviceToHost));
  OK(cudaGraphAddKernelNode(&added, graph, nullptr, 0, &kernel));
  OK(cudaGraphAddMemsetNode(&filled, graph, nullptr, 0, &fill));
  const cudaGraphNode_t from[] = {filled, added}, to[] = {added, copied};
  OK(cudaGraphAddDependencies(graph, from, to, nullptr, 2));
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphNodeFindInClone(&cloned, added, clone));
  cudaGraphExec_t executable = instantiate(clone);
  const auto run = [&] {
    OK(cudaGraphLaunch(executable, nullptr));
    OK(cudaDeviceSynchronize());
    return result;
  };
  amount = 4;
  EXPECT(run() == 1003);
  OK(cudaGraphExecKernelNodeSetParams(executable, cloned, &kernel));
  EXPECT(run() == 1004);
  OK(cudaGraphNodeSetEnabled(executable, cloned, 0));
  EXPECT(run() == 1000);

  OK(cudaGraphAddDependencies(graph, &copied, &filled, nullptr, 1));
  EXPECT(cudaGraphInstantiate(&executable, graph) == cudaErrorInvalidValue);
}

CASE(an_update_spares_queued_launches) {
  Buffer<int> values(32, 0);
  const auto adding = [&](int amount, int times) {
    return capture([&](cudaStream_t stream) {
      for (int i = 0; i < times; ++i) add<<<1, 32, 0, stream>>>(values, amount);
    });
  };
  cudaGraphExec_t executable = instantiate(adding(1, 2));
  cudaGraphExecUpdateResultInfo result;
  OK(cudaGraphLaunch(executable, nullptr));
  OK(cudaGraphExecUpdate(executable, adding(100, 2), &result));
  OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(values.at(0) == 202);
  EXPECT(cudaGraphExecUpdate(executable, adding(1, 3), &result) == cudaErrorGraphExecUpdateFailure);
  EXPECT(result.result == cudaGraphExecUpdateErrorTopologyChanged);
}

CASE(graphs_allocate_and_free) {
  Buffer<int> out(32);
  int* kept;
  cudaGraphExec_t executable = instantiate(capture([&](cudaStream_t stream) {
    int* scratch;
    OK(cudaMallocAsync(&scratch, 128, stream));
    OK(cudaMallocAsync(&kept, 128, stream));
    OK(cudaMemsetAsync(scratch, 0, 128, stream));
    add<<<1, 32, 0, stream>>>(scratch, 9);
    OK(cudaMemcpyAsync(kept, scratch, 128, cudaMemcpyDeviceToDevice, stream));
    OK(cudaFreeAsync(scratch, stream));
  }));
  for (int round = 0; round < 2; ++round) {
    OK(cudaGraphLaunch(executable, nullptr));
    EXPECT(cudaGraphLaunch(executable, nullptr) == cudaErrorInvalidValue);
    OK(cudaMemcpy(out, kept, 128, cudaMemcpyDeviceToDevice));
    OK(cudaFree(kept));
    EXPECT(out.at(31) == 9);
  }
}

__global__ void double_until(int* value, int limit, cudaGraphConditionalHandle again) {
  *value *= 2;
  cudaGraphSetConditional(again, *value < limit);
}

CASE(a_while_node_loops_until_a_kernel_stops_it) {
  Buffer<int> value(1, 1);
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphNodeParams parameters{cudaGraphNodeTypeConditional};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphConditionalHandleCreate(&parameters.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  parameters.conditional.type = cudaGraphCondTypeWhile;
  parameters.conditional.size = 1;
  OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));
  cudaStream_t stream = new_stream();
  OK(cudaStreamBeginCaptureToGraph(stream, parameters.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                   cudaStreamCaptureModeGlobal));
  double_until<<<1, 1, 0, stream>>>(value, 100, parameters.conditional.handle);
  OK(cudaStreamEndCapture(stream, nullptr));
  OK(cudaGraphLaunch(instantiate(graph), stream));
  EXPECT(value.at(0) == 128);
}
