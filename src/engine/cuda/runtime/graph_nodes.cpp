// A graph's nodes: adding them, and reading and changing their parameters.

#include <cuda_runtime_api.h>

#include <algorithm>

#include "engine/cuda/runtime/api.hpp"

namespace warpgauge::cuda {
namespace {

// Each `operation` checks the parameters of one type of node.

template <class Parameters>
requires requires(Parameters parameters) { parameters.kernelParams; }
Operation operation(Runtime& runtime, const Parameters& kernel) {
  const LaunchShape shape{
      to_dim3(kernel.gridDim), to_dim3(kernel.blockDim), kernel.sharedMemBytes, {.are_complete = false}};
  return prepare_launch(runtime.kernel(kernel.func), shape, kernel.kernelParams, kernel.extra);
}

template <class Parameters>
requires requires(Parameters parameters) { parameters.elementSize; }
Operation operation(Runtime& runtime, const Parameters& memset) {
  const Fill fill{region(memset.dst, Region::Place::device, memset.pitch),
                  {checked_product(memset.width, memset.elementSize), memset.height},
                  memset.value,
                  memset.elementSize};
  return resolve(fill, runtime.engine.memory(), runtime.allocations);
}

Operation operation(Runtime& runtime, const Copy& copy) {
  return resolve(copy, runtime.engine.memory(), runtime.allocations);
}
Operation operation(Runtime& runtime, const cudaMemcpy3DParms& copy) {
  return operation(runtime, copy_3d(runtime, copy));
}
Operation operation(Runtime&, const cudaHostNodeParams& host) { return host_call(host.fn, host.userData); }
Operation operation(Runtime& runtime, cudaGraph_t child) {
  return ChildGraph{runtime.graphs.clone(runtime.graphs[child])};
}

template <class Parameters>
Operation allocation(Runtime& runtime, Parameters& parameters) {
  GraphAllocation allocation = runtime.graph_allocation(parameters.bytesize, parameters.poolProps.location.id);
  parameters.dptr = allocation.mapping->data();
  return allocation;
}

Operation free_of(Runtime& runtime, void* pointer) {
  require(runtime.allocations.is_reserved_for_graph(pointer));
  return Free{pointer, CallSite::here()};
}

Operation conditional(Runtime& runtime, cudaConditionalNodeParams& parameters) {
  const unsigned most_bodies = parameters.type == cudaGraphCondTypeSwitch ? 1U << 16
                               : parameters.type == cudaGraphCondTypeIf   ? 2
                                                                          : 1;
  require(parameters.size >= 1 && parameters.size <= most_bodies && runtime.engine.memory().find(parameters.handle));
  Conditional conditional{static_cast<const std::uint32_t*>(pointer_to(parameters.handle)), parameters.type};
  while (conditional.bodies.size() < parameters.size) {
    conditional.bodies.push_back(runtime.graphs.create());
    conditional.body_handles.push_back(conditional.bodies.back()->handle);
  }
  // Moving the vector keeps its elements in place.
  parameters.phGraph_out = conditional.body_handles.data();
  return conditional;
}

using MakeOperation = std::function<Operation(Runtime&)>;

template <class Parameters>
MakeOperation from(const Parameters* parameters) {
  return [=](Runtime& runtime) { return operation(runtime, required(parameters)); };
}

MakeOperation from_flat_copy(void* destination, const void* source, size_t size, cudaMemcpyKind kind) {
  return [=](Runtime& runtime) { return operation(runtime, flat_copy(destination, source, size, kind)); };
}

MakeOperation from_any(cudaGraphNodeParams* parameters) {
  return [=](Runtime& runtime) { return node_operation(runtime, required(parameters)); };
}

cudaError_t add(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                const MakeOperation& make) {
  return call([&](Runtime& runtime) {
    required(node) = handle_of(runtime.graphs.add_node(runtime.graphs[graph], ids_of(after, count), make(runtime)));
  });
}

/// In an executable graph if one is given, else in the node's own.
cudaError_t change(std::optional<cudaGraphExec_t> executable, cudaGraphNode_t handle, const MakeOperation& make) {
  return call([&](Runtime& runtime) {
    Operation changed = make(runtime);
    Node& node = executable ? runtime.graphs.executables[*executable].edit(handle) : runtime.graphs.node(handle);
    require(changed.index() == node.operation.index());
    if (auto* launch = std::get_if<KernelLaunch>(&changed)) {
      set_attributes(*launch, std::get<KernelLaunch>(node.operation).shape.attributes);
    }
    node.operation = std::move(changed);
  });
}

template <class Kind>
Kind& operation_of(Runtime& runtime, cudaGraphNode_t node) {
  return required(std::get_if<Kind>(&runtime.graphs.node(node).operation));
}

}  // namespace

Operation node_operation(Runtime& runtime, cudaGraphNodeParams& parameters) {
  switch (parameters.type) {
    case cudaGraphNodeTypeEmpty:
      return EmptyOperation{};
    case cudaGraphNodeTypeKernel:
      return operation(runtime, parameters.kernel);
    case cudaGraphNodeTypeMemcpy:
      return operation(runtime, parameters.memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
      return operation(runtime, parameters.memset);
    case cudaGraphNodeTypeHost:
      return host_call(parameters.host.fn, parameters.host.userData);
    case cudaGraphNodeTypeGraph:
      return operation(runtime, parameters.graph.graph);
    case cudaGraphNodeTypeWaitEvent:
      return EventWait{runtime.streams.events.share(parameters.eventWait.event)};
    case cudaGraphNodeTypeEventRecord:
      return EventRecord{runtime.streams.events.share(parameters.eventRecord.event)};
    case cudaGraphNodeTypeMemAlloc:
      return allocation(runtime, parameters.alloc);
    case cudaGraphNodeTypeMemFree:
      return free_of(runtime, parameters.free.dptr);
    case cudaGraphNodeTypeConditional:
      return conditional(runtime, parameters.conditional);
    default:
      refuse("the CPU engine does not implement graph nodes of type " + std::to_string(parameters.type));
  }
}

}  // namespace warpgauge::cuda

using namespace warpgauge::cuda;

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                  size_t count) {
  return add(node, graph, after, count, [](Runtime&) { return EmptyOperation{}; });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* parameters) {
  return add(node, graph, after, count, from(parameters));
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                                   const cudaMemcpy3DParms* parameters) {
  return add(node, graph, after, count, from(parameters));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                     size_t count, void* destination, const void* source, size_t size,
                                     cudaMemcpyKind kind) {
  return add(node, graph, after, count, from_flat_copy(destination, source, size, kind));
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                           size_t count, const void* symbol, const void* source, size_t size,
                                           size_t offset, cudaMemcpyKind kind) {
  return add(node, graph, after, count, [&](Runtime& runtime) {
    return operation(runtime, copy_to_symbol(runtime, symbol, source, size, offset, kind));
  });
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                             size_t count, void* destination, const void* symbol, size_t size,
                                             size_t offset, cudaMemcpyKind kind) {
  return add(node, graph, after, count, [&](Runtime& runtime) {
    return operation(runtime, copy_from_symbol(runtime, destination, symbol, size, offset, kind));
  });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                                   const cudaMemsetParams* parameters) {
  return add(node, graph, after, count, from(parameters));
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                                 const cudaHostNodeParams* parameters) {
  return add(node, graph, after, count, from(parameters));
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                       size_t count, cudaGraph_t child) {
  return add(node, graph, after, count, from(&child));
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                        size_t count, cudaEvent_t event) {
  return add(node, graph, after, count,
             [&](Runtime& runtime) { return EventRecord{runtime.streams.events.share(event)}; });
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                      size_t count, cudaEvent_t event) {
  return add(node, graph, after, count,
             [&](Runtime& runtime) { return EventWait{runtime.streams.events.share(event)}; });
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                     size_t count, cudaMemAllocNodeParams* parameters) {
  return add(node, graph, after, count, [&](Runtime& runtime) { return allocation(runtime, required(parameters)); });
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                    size_t count, void* pointer) {
  return add(node, graph, after, count, [&](Runtime& runtime) { return free_of(runtime, pointer); });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  return change(std::nullopt, node, from_any(parameters));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* parameters) {
  return change(std::nullopt, node, from(parameters));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* parameters) {
  return change(std::nullopt, node, from(parameters));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* destination, const void* source, size_t size,
                                           cudaMemcpyKind kind) {
  return change(std::nullopt, node, from_flat_copy(destination, source, size, kind));
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* parameters) {
  return change(std::nullopt, node, from(parameters));
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* parameters) {
  return change(std::nullopt, node, from(parameters));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       cudaGraphNodeParams* parameters) {
  return change(executable, node, from_any(parameters));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* parameters) {
  return change(executable, node, from(parameters));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* parameters) {
  return change(executable, node, from(parameters));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void* destination,
                                               const void* source, size_t size, cudaMemcpyKind kind) {
  return change(executable, node, from_flat_copy(destination, source, size, kind));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemsetParams* parameters) {
  return change(executable, node, from(parameters));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                           const cudaHostNodeParams* parameters) {
  return change(executable, node, from(parameters));
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node, cudaGraph_t child) {
  return change(executable, node, [&](Runtime& runtime) { return ChildGraph{runtime.graphs[child].snapshot()}; });
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID id,
                                            const cudaKernelNodeAttrValue* value) {
  return call([&](Runtime& runtime) {
    const cudaLaunchAttribute attribute{.id = id, .val = required(value)};
    auto& launch = operation_of<KernelLaunch>(runtime, node);
    LaunchAttributes attributes = launch.shape.attributes;
    attributes.apply({&attribute, 1});
    set_attributes(launch, attributes);
  });
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* parameters) {
  return call([&](Runtime& runtime) {
    auto& launch = operation_of<KernelLaunch>(runtime, node);
    std::vector<void*>& arguments = runtime.graphs.node(node).argument_pointers;
    arguments.clear();
    for (const auto& parameter : launch.kernel->parameters) arguments.push_back(&launch.parameters[parameter.offset]);
    const auto& [grid, block, shared_bytes, attributes] = launch.shape;
    required(parameters) = {const_cast<void*>(launch.key),
                            {grid.x, grid.y, grid.z},
                            {block.x, block.y, block.z},
                            static_cast<unsigned>(shared_bytes),
                            arguments.data()};
  });
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* parameters) {
  return call([&](Runtime& runtime) {
    const Fill& fill = operation_of<Fill>(runtime, node);
    required(parameters) = {fill.destination.data, fill.destination.row_pitch,        fill.value,
                            fill.value_bytes,      fill.box.width / fill.value_bytes, fill.box.height};
  });
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* parameters) {
  return call([&](Runtime& runtime) { required(parameters) = operation_of<HostCall>(runtime, node).given; });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* graph) {
  return call([&](Runtime& runtime) { required(graph) = operation_of<ChildGraph>(runtime, node).graph->handle; });
}
