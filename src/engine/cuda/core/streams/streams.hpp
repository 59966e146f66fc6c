#pragma once

#include <thread>

#include "engine/cuda/core/streams/executor.hpp"
#include "engine/cuda/core/streams/graph.hpp"

namespace warpgauge::cuda {

struct Stream {
  unsigned flags = 0;
  int priority = 0;
  ContextHandle context = nullptr;
  std::uint64_t id = next_handle();
  Timeline timeline = 0;   ///< It is 0 until a default stream is first used.
  bool is_legacy = false;  ///< It is its context's default stream, which synchronizes with the blocking streams.
  WorkQueue::Ticket last;
  std::shared_ptr<Capture> capture;
  std::vector<cudaGraphNode_t> capture_dependencies;  ///< What the next captured node will depend on.
  std::vector<cudaGraphEdgeData> capture_edges;       ///< cudaStreamGetCaptureInfo returns a pointer into this.
  std::map<int, cudaLaunchAttributeValue> attributes;

  void follow(NodeId node) {
    std::erase(capture_dependencies, handle_of(node));
    capture_dependencies.push_back(handle_of(node));
  }
};

struct Capture {
  std::shared_ptr<Graph> graph;
  const Stream* origin = nullptr;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  bool owns_graph = true;
  bool invalidated = false;
  std::uint64_t id = next_handle();
  std::thread::id thread = std::this_thread::get_id();
};

struct CaptureRequest {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;

  cudaGraph_t graph = nullptr;  ///< The graph to add nodes to, or null to create a new one.
  std::vector<NodeId> dependencies;
};

/// Streams and events.
///
/// Every asynchronous call becomes an Operation. Each is a Step of the one WorkQueue, and lists the steps that CUDA's
/// rules order before it: the previous one of its stream, an event's, and those that the default stream implies. A
/// stream or an event only needs to remember its last step, and synchronizing means waiting for that step. The
/// OrderingCheck finds races from the same dependencies.
///
/// While a stream is capturing, its operations become the nodes of a Graph instead. capture.cpp has that part.
class Streams {
 public:
  HandleTable<Event, cudaEvent_t> events;

  Streams(WorkQueue& queue, Executor& executor, OrderingCheck& ordering, Graphs& graphs)
      : queue_(queue), executor_(executor), ordering_(ordering), graphs_(graphs) {}

  cudaStream_t create(unsigned flags, int priority, ContextHandle context);
  void destroy(cudaStream_t handle);
  Stream& operator[](cudaStream_t handle);
  cudaEvent_t create_event(unsigned flags);

  /// Returns the ticket to wait for, which is null if the operation was captured. It also runs after `also_after`.
  WorkQueue::Ticket submit(cudaStream_t handle, Operation operation, std::vector<WorkQueue::Ticket> also_after = {});
  /// Submits a launch, and records the events that its attributes name.
  void submit_launch(cudaStream_t handle, KernelLaunch launch, std::span<const cudaLaunchAttribute> attributes);
  /// Submits a synchronous call to the default stream. If `host_waits`, the caller must then wait for the ticket.
  WorkQueue::Ticket submit_synchronous(const Operation& operation, bool host_waits);
  /// Like submit(), for work that takes less time than passing it to the queue's thread would.
  void submit_short(cudaStream_t handle, Operation operation);
  void add_callback(cudaStream_t handle, std::function<void(cudaError_t)> callback);
  /// The last work of each stream that the host may not have waited for: in one context, or with null, in all.
  [[nodiscard]] std::vector<WorkQueue::Ticket> outstanding_work(ContextHandle context) const;
  [[nodiscard]] WorkQueue::Clock::time_point last_submission_time() const { return last_submission_time_; }
  // Call these just before and after the host has waited for a ticket.
  void begin_wait(const WorkQueue::Ticket& ticket);
  void end_wait(const WorkQueue::Ticket& ticket);
  /// Whether the host has waited for this step, or for later work that is ordered after it.
  [[nodiscard]] bool host_has_waited_for(const WorkQueue::Ticket& ticket) const;
  void record(cudaEvent_t event, cudaStream_t handle, bool external = false);
  void wait_for_event(cudaStream_t handle, cudaEvent_t event, bool external = false);

  /// Returns the ticket that a synchronization or a query refers to. Either call is an error during capture.
  WorkQueue::Ticket ticket_of(cudaStream_t handle);
  WorkQueue::Ticket ticket_of(cudaEvent_t event);
  /// The host's time between two events, in milliseconds. It says nothing about a GPU.
  float elapsed_milliseconds(cudaEvent_t start, cudaEvent_t end);

  void begin_capture(cudaStream_t handle, const CaptureRequest& request);
  cudaGraph_t end_capture(cudaStream_t handle);
  [[nodiscard]] cudaStreamCaptureStatus capture_status(cudaStream_t handle);
  [[nodiscard]] bool has_capture() const { return !captures_.empty(); }
  /// Call this from functions that cannot be captured, such as cudaMalloc. If an active capture forbids them, it fails
  /// the call and invalidates that capture.
  void forbid_during_capture();
  /// Call this from synchronous copies, which run on the default stream and so could join a capture implicitly.
  void forbid_implicit_capture(cudaStream_t handle);
  static void exchange_capture_mode(cudaStreamCaptureMode& mode);

 private:
  [[noreturn]] static void invalidate(Capture& capture, cudaError_t status);
  [[nodiscard]] std::vector<Stream*> members_of(const Capture& capture);

  WorkQueue::Ticket next_step(Stream& stream, std::vector<WorkQueue::Ticket> after);
  void enqueue(const WorkQueue::Ticket& step, std::function<void()> task);

  /// The streams of one context.
  struct ContextStreams {
    Stream legacy;
    std::map<std::thread::id, Stream> per_thread;
    std::map<Timeline, WorkQueue::Ticket> blocking_work;  ///< What the default stream's next operation waits for.
  };
  struct Outstanding {
    ContextHandle context;
    WorkQueue::Ticket last;
  };

  WorkQueue& queue_;
  Executor& executor_;
  OrderingCheck& ordering_;
  Graphs& graphs_;
  std::map<ContextHandle, ContextStreams> contexts_;
  std::map<Timeline, Outstanding> outstanding_;
  WorkQueue::Clock::time_point last_submission_time_;
  HandleTable<Stream, cudaStream_t> streams_;
  std::vector<std::shared_ptr<Capture>> captures_;
  /// The latest programmatic dependent launch. Until it has run, even the work of a single stream can race.
  WorkQueue::Ticket last_early_launch_;
};

}  // namespace warpgauge::cuda
