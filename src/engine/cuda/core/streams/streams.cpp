#include "engine/cuda/core/streams/streams.hpp"

#include <algorithm>

#include "engine/cuda/core/device.hpp"
#include "engine/cuda/core/profiling/observer.hpp"
#include "engine/cuda/core/streams/per_thread_entry.hpp"

namespace warpgauge::cuda {

namespace {
thread_local bool uses_per_thread_default = false;
}

void use_per_thread_default_stream(bool uses) { uses_per_thread_default = uses; }

cudaStream_t Streams::create(unsigned flags, int priority, ContextHandle context) {
  require((flags & ~cudaStreamNonBlocking) == 0);
  const auto stream =
      std::make_shared<Stream>(Stream{flags, std::clamp(priority, highest_stream_priority, 0), context});
  stream->timeline = ordering_.new_timeline();
  return streams_.add(stream);
}

void Streams::destroy(cudaStream_t handle) {
  const Stream& stream = streams_[handle];
  if (const std::shared_ptr<Capture> capture = stream.capture; capture && capture->origin == &stream) {
    for (Stream* member : members_of(*capture)) member->capture = nullptr;
    std::erase(captures_, capture);
  }
  streams_.remove(handle);
}

Stream& Streams::operator[](cudaStream_t handle) {
  if (handle == nullptr) handle = uses_per_thread_default ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle != cudaStreamPerThread && handle != cudaStreamLegacy) return streams_[handle];
  ContextStreams& context = contexts_[Contexts::current_handle()];
  Stream& stream = handle == cudaStreamLegacy ? context.legacy : context.per_thread[std::this_thread::get_id()];
  if (stream.timeline == 0) {
    stream.timeline = ordering_.new_timeline();
    stream.context = Contexts::current_handle();
    stream.is_legacy = handle == cudaStreamLegacy;
  }
  return stream;
}

cudaEvent_t Streams::create_event(unsigned flags) {
  require((flags & ~(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess)) == 0);
  require((flags & cudaEventInterprocess) == 0 || (flags & cudaEventDisableTiming) != 0);
  return events.add(std::make_shared<Event>(Event{flags}));
}

WorkQueue::Ticket Streams::next_step(Stream& stream, std::vector<WorkQueue::Ticket> after) {
  auto step = std::make_shared<Step>(Step{stream.timeline, std::move(after)});
  ContextStreams& context = contexts_[stream.context];
  if (stream.is_legacy) {
    for (auto& [timeline, ticket] : std::exchange(context.blocking_work, {})) step->after.push_back(std::move(ticket));
  } else if ((stream.flags & cudaStreamNonBlocking) == 0) {
    step->after.push_back(context.legacy.last);
    context.blocking_work[stream.timeline] = step;
  }
  step->after.push_back(std::exchange(stream.last, step));
  std::erase(step->after, nullptr);
  outstanding_[stream.timeline] = {stream.context, step};
  return step;
}

void Streams::enqueue(const WorkQueue::Ticket& step, std::function<void()> task) {
  queue_.push(step, std::move(task));
  if (ordering_.watches_host()) queue_.settle();
  last_submission_time_ = WorkQueue::Clock::now();
}

WorkQueue::Ticket Streams::submit_synchronous(const Operation& operation, bool host_waits) {
  forbid_implicit_capture(nullptr);
  if ((*this)[nullptr].capture) invalidate(*(*this)[nullptr].capture, cudaErrorStreamCaptureUnsupported);
  if (!queue_.is_idle()) return submit(nullptr, operation);
  // Passing a small copy to the queue's thread and back would take longer than the copy.
  WorkQueue::Ticket step = next_step((*this)[nullptr], {});
  queue_.run_if_idle(step, [&] {
    if (host_waits) begin_wait(step);
    executor_.execute(operation, *step);
  });
  return step;
}

void Streams::submit_short(cudaStream_t handle, Operation operation) {
  if ((*this)[handle].capture || !queue_.is_idle()) return static_cast<void>(submit(handle, std::move(operation)));
  forbid_implicit_capture(handle);
  const WorkQueue::Ticket step = next_step((*this)[handle], {});
  queue_.run_if_idle(step, [&] { executor_.execute(operation, *step); });
}

void Streams::add_callback(cudaStream_t handle, std::function<void(cudaError_t)> callback) {
  ticket_of(handle);  // Refuses a capturing stream.
  const WorkQueue::Ticket step = next_step((*this)[handle], {});
  enqueue(step, [this, step, callback = std::move(callback)] { executor_.call_back(callback, *step); });
}

std::vector<WorkQueue::Ticket> Streams::outstanding_work(ContextHandle context) const {
  std::vector<WorkQueue::Ticket> tickets;
  for (const auto& [timeline, work] : outstanding_) {
    if (context == nullptr || work.context == context) tickets.push_back(work.last);
  }
  return tickets;
}

void Streams::begin_wait(const WorkQueue::Ticket& ticket) {
  if (ticket && outstanding_.size() == 1 && outstanding_.contains(ticket->timeline) && queue_.has_one_host_thread() &&
      (!last_early_launch_ || queue_.is_done(last_early_launch_)))
    executor_.skip_accesses_until(ticket->number);
}

void Streams::end_wait(const WorkQueue::Ticket& ticket) {
  if (!ticket || std::exchange(ticket->was_waited_for, true)) return;
  ordering_.note_host_wait(ticket->clock, WorkQueue::last_number());
  const auto work = outstanding_.find(ticket->timeline);
  if (work != outstanding_.end() && work->second.last == ticket) outstanding_.erase(work);
}

bool Streams::host_has_waited_for(const WorkQueue::Ticket& ticket) const {
  if (ticket->was_waited_for) return true;
  return queue_.is_done(ticket) && ordering_.host_has_waited_for(ticket->timeline, ticket->clock.at(ticket->timeline));
}

WorkQueue::Ticket Streams::submit(cudaStream_t handle, Operation operation, std::vector<WorkQueue::Ticket> also_after) {
  forbid_implicit_capture(handle);
  Stream& stream = (*this)[handle];
  if (!stream.capture) {
    WorkQueue::Ticket step = next_step(stream, std::move(also_after));
    if (observer() != nullptr) {
      queue_.drain();
      queue_.run_if_idle(step, [&] { executor_.execute(operation, *step); });
    } else {
      enqueue(step, [this, step, operation = std::move(operation)] { executor_.execute(operation, *step); });
    }
    return step;
  }
  require(!stream.capture->invalidated, cudaErrorStreamCaptureInvalidated);
  const std::vector<NodeId> dependencies =
      ids_of(stream.capture_dependencies.data(), stream.capture_dependencies.size());
  stream.capture_dependencies = {
      handle_of(graphs_.add_node(*stream.capture->graph, dependencies, std::move(operation)))};
  return nullptr;
}

void Streams::submit_launch(cudaStream_t handle, KernelLaunch launch, std::span<const cudaLaunchAttribute> attributes) {
  // A GPU may record these events while the kernel is still running. Here they follow its end, which is allowed too.
  std::vector<cudaEvent_t> recorded;
  for (const cudaLaunchAttribute& attribute : attributes) {
    if (attribute.id == cudaLaunchAttributeProgrammaticEvent) recorded.push_back(attribute.val.programmaticEvent.event);
    if (attribute.id == cudaLaunchAttributeLaunchCompletionEvent)
      recorded.push_back(attribute.val.launchCompletionEvent.event);
  }
  for (cudaEvent_t event : recorded) require((events[event].flags & cudaEventDisableTiming) != 0);
  const bool may_start_early = launch.shape.attributes.may_start_early;
  const WorkQueue::Ticket ticket = submit(handle, std::move(launch));
  if (may_start_early && ticket) last_early_launch_ = ticket;
  for (cudaEvent_t event : recorded) record(event, handle, false);
}

void Streams::record(cudaEvent_t event, cudaStream_t handle, bool external) {
  const std::shared_ptr<Event>& recorded = events.share(event);
  const Stream& stream = (*this)[handle];
  if (stream.capture && !external) {
    recorded->capture = stream.capture;
    recorded->captured_nodes = ids_of(stream.capture_dependencies.data(), stream.capture_dependencies.size());
    return;
  }
  const WorkQueue::Ticket ticket = submit(handle, EventRecord{recorded});
  if (!ticket) return;
  recorded->ticket = ticket;
  recorded->capture.reset();
  // Waiting here means that the event has completed before another process can learn of it, so the processes need no
  // shared state.
  if ((recorded->flags & cudaEventInterprocess) == 0) return;
  queue_.wait(ticket);
  end_wait(ticket);
}

void Streams::wait_for_event(cudaStream_t handle, cudaEvent_t event, bool external) {
  const std::shared_ptr<Event>& awaited = events.share(event);
  Stream& stream = (*this)[handle];
  if (external && stream.capture) {
    submit(handle, EventWait{awaited});
    return;
  }
  const std::shared_ptr<Capture> capture = awaited->capture.lock();
  if (!capture) {
    if (stream.capture && awaited->ticket) invalidate(*stream.capture, cudaErrorStreamCaptureIsolation);
    if (awaited->ticket && !awaited->ticket->was_waited_for) submit(handle, EmptyOperation{}, {awaited->ticket});
    return;
  }
  if (stream.is_legacy) invalidate(*capture, cudaErrorStreamCaptureImplicit);
  if (stream.capture && stream.capture != capture) invalidate(*stream.capture, cudaErrorStreamCaptureMerge);
  if (!stream.capture) stream.capture_dependencies.clear();
  stream.capture = capture;
  for (const NodeId id : awaited->captured_nodes) stream.follow(id);
}

WorkQueue::Ticket Streams::ticket_of(cudaStream_t handle) {
  forbid_implicit_capture(handle);
  const Stream& stream = (*this)[handle];
  if (stream.capture) invalidate(*stream.capture, cudaErrorStreamCaptureUnsupported);
  // The default stream also waits for the blocking streams.
  if (stream.is_legacy && !contexts_[stream.context].blocking_work.empty()) return submit(handle, EmptyOperation{});
  return stream.last;
}

WorkQueue::Ticket Streams::ticket_of(cudaEvent_t event) {
  if (const auto capture = events[event].capture.lock()) invalidate(*capture, cudaErrorCapturedEvent);
  return events[event].ticket;
}

float Streams::elapsed_milliseconds(cudaEvent_t start, cudaEvent_t end) {
  for (cudaEvent_t event : {start, end}) {
    require(ticket_of(event) && (events[event].flags & cudaEventDisableTiming) == 0, cudaErrorInvalidResourceHandle);
  }
  require(queue_.is_done(ticket_of(start)) && queue_.is_done(ticket_of(end)), cudaErrorNotReady);
  for (cudaEvent_t event : {start, end}) end_wait(ticket_of(event));
  return std::chrono::duration<float, std::milli>(events[end].time - events[start].time).count();
}

}  // namespace warpgauge::cuda
