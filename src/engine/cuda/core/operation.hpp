#pragma once

// The work that a stream does, and that a graph's node holds.

#include <chrono>
#include <functional>
#include <variant>

#include "engine/cuda/core/kernel_launch.hpp"
#include "engine/cuda/core/transfer.hpp"
#include "engine/cuda/core/work_queue.hpp"

namespace warpgauge::cuda {

struct Graph;
struct Capture;
using NodeId = std::uint64_t;

struct Event {
  unsigned flags = 0;
  WorkQueue::Ticket ticket = 0;                ///< Of its latest record.
  std::chrono::steady_clock::time_point time;  ///< Valid once the ticket is done.
  std::weak_ptr<Capture> capture;              ///< If it was last recorded in one,
  std::vector<NodeId> captured_nodes;          ///< and what it then stood for.
};

struct Nothing {};

struct HostCall {
  std::function<void()> function;
  cudaHostNodeParams given{};          ///< Where the program gave a plain function.
  const char* library_work = nullptr;  ///< Its name, where it takes the place of a library's kernel.
};

inline HostCall host_call(cudaHostFn_t function, void* data) {
  require(function != nullptr);
  return {[=] { function(data); }, {function, data}};
}

struct EventRecord {
  std::shared_ptr<Event> event;
};

struct EventWait {
  std::shared_ptr<Event> event;
};

struct GraphAllocation {
  std::shared_ptr<Mapping> mapping;
  ContextHandle context = nullptr;
  int device = 0;
  CallSite site;
};

struct Free {
  void* pointer = nullptr;
  CallSite site;
};

struct ChildGraph {
  std::shared_ptr<Graph> graph;
};

struct Conditional {
  const std::uint32_t* value = nullptr;
  cudaGraphConditionalNodeType type = cudaGraphCondTypeIf;
  std::vector<std::shared_ptr<Graph>> bodies;
  std::vector<cudaGraph_t> body_handles;  ///< The program is given a pointer to these.
};

using Operation = std::variant<Nothing, KernelLaunch, Copy, Fill, HostCall, EventRecord, EventWait, GraphAllocation,
                               Free, ChildGraph, Conditional>;

}  // namespace warpgauge::cuda
