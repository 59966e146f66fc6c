#include "engine/cuda/runtime/revised.hpp"

#include <algorithm>

using namespace warpgauge::cuda;

namespace {

void give_edges(const std::vector<NodeId>& ids, cudaGraphNode_t* nodes, cudaGraphEdgeData* data, std::size_t* count) {
  give_nodes(ids, nodes, count);
  if (data != nullptr) std::fill_n(data, *count, cudaGraphEdgeData{});
}

}  // namespace

cudaError_t cudaMemAdvise_v2(const void* pointer, std::size_t size, cudaMemoryAdvise, cudaMemLocation) {
  return call([&](Runtime& runtime) { runtime.check_managed(pointer, size); });
}

cudaError_t cudaMemPrefetchAsync_v2(const void* pointer, std::size_t size, cudaMemLocation, unsigned,
                                    cudaStream_t stream) {
  return call([&](Runtime& runtime) { runtime.check_managed(pointer, size, stream); });
}

cudaError_t cudaGraphAddNode_v2(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                const cudaGraphEdgeData*, std::size_t count, cudaGraphNodeParams* parameters) {
  return call([&](Runtime& runtime) {
    required(node) = handle_of(runtime.graphs.add_node(runtime.graphs[graph], ids_of(after, count),
                                                       node_operation(runtime, required(parameters))));
  });
}

cudaError_t cudaGraphAddDependencies_v2(cudaGraph_t handle, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                        const cudaGraphEdgeData*, std::size_t count) {
  return call([&](Runtime& runtime) {
    Graph& graph = runtime.graphs[handle];
    const std::vector<NodeId> sources = ids_of(from, count), targets = ids_of(to, count);
    for (std::size_t i = 0; i < count; ++i) {
      std::vector<NodeId>& dependencies = graph.node(targets[i]).dependencies;
      require(graph.nodes.contains(sources[i]) &&
              std::count(dependencies.begin(), dependencies.end(), sources[i]) == 0);
      dependencies.push_back(sources[i]);
    }
  });
}

cudaError_t cudaGraphRemoveDependencies_v2(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                           const cudaGraphEdgeData*, std::size_t count) {
  return call([&](Runtime& runtime) {
    const std::vector<NodeId> sources = ids_of(from, count), targets = ids_of(to, count);
    for (std::size_t i = 0; i < count; ++i) {
      require(std::erase(runtime.graphs[graph].node(targets[i]).dependencies, sources[i]) != 0);
    }
  });
}

cudaError_t cudaGraphGetEdges_v2(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, cudaGraphEdgeData* data,
                                 std::size_t* count) {
  return call([&](Runtime& runtime) {
    require((from == nullptr) == (to == nullptr));
    std::vector<NodeId> sources, targets;
    for (const auto& [source, target] : runtime.graphs[graph].edges()) {
      sources.push_back(source);
      targets.push_back(target);
    }
    std::size_t capacity = required(count);
    give_nodes(sources, from, &capacity);
    give_edges(targets, to, data, count);
  });
}

cudaError_t cudaGraphNodeGetDependencies_v2(cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* data,
                                            std::size_t* count) {
  return call([&](Runtime& runtime) { give_edges(runtime.graphs.node(node).dependencies, nodes, data, count); });
}

cudaError_t cudaGraphNodeGetDependentNodes_v2(cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* data,
                                              std::size_t* count) {
  return call([&](Runtime& runtime) {
    std::vector<NodeId> dependents;
    for (const auto& [source, target] : runtime.graphs.owner(node).edges()) {
      if (source == id_of(node)) dependents.push_back(target);
    }
    give_edges(dependents, nodes, data, count);
  });
}

cudaError_t cudaStreamGetCaptureInfo_v3(cudaStream_t handle, cudaStreamCaptureStatus* status, unsigned long long* id,
                                        cudaGraph_t* graph, const cudaGraphNode_t** frontier,
                                        const cudaGraphEdgeData** data, std::size_t* count) {
  return call([&](Runtime& runtime) {
    required(status) = runtime.streams.capture_status(handle);
    if (*status != cudaStreamCaptureStatusActive) return;
    Stream& stream = runtime.streams[handle];
    stream.frontier_edges.resize(stream.frontier.size());
    give(id, stream.capture->id);
    give(graph, stream.capture->graph->handle);
    give(frontier, stream.frontier.data());
    give(data, stream.frontier_edges.data());
    give(count, stream.frontier.size());
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies_v2(cudaStream_t handle, cudaGraphNode_t* nodes,
                                                   const cudaGraphEdgeData*, std::size_t count, unsigned flags) {
  return call([&](Runtime& runtime) {
    Stream& stream = runtime.streams[handle];
    require(stream.capture != nullptr, cudaErrorIllegalState);
    const std::vector<NodeId> ids = ids_of(nodes, count);
    if (flags == cudaStreamSetCaptureDependencies) stream.frontier.clear();
    for (const NodeId id : ids) stream.follow(id);
  });
}
