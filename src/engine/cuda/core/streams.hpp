#pragma once

#include <thread>

#include "engine/cuda/core/executor.hpp"
#include "engine/cuda/core/graph.hpp"

namespace warpgauge::cuda {

struct Stream {
  unsigned flags = 0;
  int priority = 0;
  ContextHandle context = nullptr;
  std::uint64_t id = next_handle();
  WorkQueue::Ticket last = 0;
  std::shared_ptr<Capture> capture;
  std::vector<cudaGraphNode_t> frontier;          ///< What the next captured node will depend on.
  std::vector<cudaGraphEdgeData> frontier_edges;  ///< Lent to the program by cudaStreamGetCaptureInfo.
  std::map<int, cudaLaunchAttributeValue> attributes;

  void follow(NodeId node) {
    std::erase(frontier, handle_of(node));
    frontier.push_back(handle_of(node));
  }
};

struct Capture {
  std::shared_ptr<Graph> graph;
  const Stream* origin = nullptr;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  bool per_thread_default = false;
  bool owns_graph = true;
  bool invalidated = false;
  std::uint64_t id = next_handle();
  std::thread::id thread = std::this_thread::get_id();
};

struct CaptureRequest {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  /// The program was built with a default stream per thread. All work is in one order here, so only capture cares.
  bool per_thread_default = false;
  cudaGraph_t graph = nullptr;  ///< To add to; null makes a new one.
  std::vector<NodeId> dependencies;
};

/// Streams and events: work goes to the queue, or into a graph while its stream is capturing.
class Streams {
 public:
  Registry<Event, cudaEvent_t> events;

  Streams(WorkQueue& queue, Executor& executor, Graphs& graphs) : queue_(queue), executor_(executor), graphs_(graphs) {}

  cudaStream_t create(unsigned flags, int priority, ContextHandle context);
  void destroy(cudaStream_t handle);
  Stream& operator[](cudaStream_t handle);
  cudaEvent_t create_event(unsigned flags);

  /// Returns the ticket to wait for, which is 0 if the operation was captured.
  WorkQueue::Ticket submit(cudaStream_t handle, Operation operation);
  void record(cudaEvent_t event, cudaStream_t handle, bool external = false);
  void wait_for_event(cudaStream_t handle, cudaEvent_t event, bool external = false);

  /// What a wait or a query stands for. Either is an error during capture.
  WorkQueue::Ticket ticket_of(cudaStream_t handle);
  WorkQueue::Ticket ticket_of(cudaEvent_t event);
  /// The host's time between two events, in milliseconds. It says nothing about a GPU.
  float elapsed_milliseconds(cudaEvent_t start, cudaEvent_t end);

  void begin_capture(cudaStream_t handle, const CaptureRequest& request);
  cudaGraph_t end_capture(cudaStream_t handle);
  [[nodiscard]] cudaStreamCaptureStatus capture_status(cudaStream_t handle);
  /// For calls that a graph cannot hold, such as cudaMalloc: fails the call, and the captures that forbid it.
  void forbid_during_capture();
  /// For synchronous copies, which run on the default stream.
  void forbid_implicit_capture(cudaStream_t handle);
  static void exchange_capture_mode(cudaStreamCaptureMode& mode);

 private:
  [[noreturn]] static void invalidate(Capture& capture, cudaError_t status);
  [[nodiscard]] std::vector<Stream*> members_of(const Capture& capture);

  WorkQueue& queue_;
  Executor& executor_;
  Graphs& graphs_;
  Stream legacy_;
  std::map<std::thread::id, Stream> per_thread_;
  Registry<Stream, cudaStream_t> streams_;
  std::vector<std::shared_ptr<Capture>> captures_;
};

}  // namespace warpgauge::cuda
