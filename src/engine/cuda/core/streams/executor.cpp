#include "engine/cuda/core/streams/executor.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "engine/cuda/core/modules/device_launches.hpp"
#include "engine/cuda/core/profiling/observed_launch.hpp"
#include "engine/cuda/core/profiling/observer.hpp"
#include "engine/cuda/core/reporting/estimates.hpp"
#include "engine/cuda/core/reporting/reporter.hpp"
#include "engine/cuda/core/streams/graph.hpp"

namespace warpgauge::cuda {
namespace {

constexpr std::size_t most_held_output = 1 << 20;

bool may_start_early(const Operation& operation) {
  const auto* launch = std::get_if<KernelLaunch>(&operation);
  return launch != nullptr && launch->shape.attributes.may_start_early;
}

Position position_of(const Step& step, const Operation& operation) {
  Position position{step.timeline, step.number};
  for (const WorkQueue::Ticket& earlier : step.after) position.clock.join(earlier->clock);
  if (!may_start_early(operation)) return position;
  position.early_clock.emplace();
  for (const WorkQueue::Ticket& earlier : step.after) {
    const bool overlaps = earlier->timeline == step.timeline && earlier->trigger_clock;
    position.early_clock->join(overlaps ? *earlier->trigger_clock : earlier->clock);
  }
  return position;
}

cudaError_t error_of(engine::LaunchStatus status) {
  using enum engine::LaunchStatus;
  switch (status) {
    case success:
      return cudaSuccess;
    case invalid_configuration:
      return cudaErrorInvalidValue;
    case illegal_address:
    case stack_overflow:
      return cudaErrorIllegalAddress;
    case misaligned_address:
      return cudaErrorMisalignedAddress;
    case illegal_instruction:
      return cudaErrorIllegalInstruction;
    case assertion:
      return cudaErrorAssert;
    case trap:
      return cudaErrorLaunchFailure;
    case timeout:
      return cudaErrorLaunchTimeout;
    case unsupported:
      return cudaErrorNotSupported;
  }
  return cudaErrorUnknown;
}

/// A library such as CUTLASS has whole kernels in its headers, so the user's own line is the one that launches them.
void add_launching_line(const KernelLaunch& launch, Finding& finding) {
  const auto is_in_source = [](const RelatedPlace& related) { return ptx::is_source_file(related.place.file); };
  if (ptx::is_source_file(finding.place.file) || std::ranges::any_of(finding.related, is_in_source)) return;
  const Place place = launch.site.place_in_source_file();
  if (place.line == 0) return;
  if (finding.place.line == 0 && finding.kind == FindingKind::out_of_time) {
    finding.place = place;
  } else {
    finding.related.push_back({"the kernel is launched from here", place});
  }
}

void write_and_clear(std::string& text, std::FILE* stream) {
  if (text.empty()) return;
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
  text.clear();
}

}  // namespace

void Executor::execute(const Operation& operation, Step& step) {
  if (fault_ != cudaSuccess) return;
  try {
    const OrderingCheck::DeviceWork device_work;
    Position position = position_of(step, operation);
    run_at(position, operation);
    step.clock = std::move(position.clock);
    step.trigger_clock = std::move(position.trigger_clock);
  } catch (const ApiFailure& failure) {
    // A transfer that was valid when submitted has met freed memory, where a GPU would fault.
    fault_ = failure.status == cudaErrorInvalidValue ? cudaErrorIllegalAddress : failure.status;
  } catch (const std::exception& error) {
    report_failure(error);
    fault_ = cudaErrorUnknown;
  }
}

void Executor::call_back(const std::function<void(cudaError_t)>& callback, Step& step) {
  if (fault_ == cudaSuccess) return execute(HostCall{[&] { callback(cudaSuccess); }}, step);
  flush_output();
  callback(fault_);
}

void Executor::run_at(Position& position, const Operation& operation) {
  position.before_clock = position.clock;
  ordering_.begin_operation(position);
  running_position_ = &position;
  std::visit([this](const auto& work) { this->run(work); }, operation);
  ordering_.end_operation();
}

void Executor::flush_output() {
  const std::scoped_lock lock(output_mutex_);
  write_and_clear(output_, stdout);
  write_and_clear(error_output_, stderr);
}

void Executor::note_uninitialized_read(const Finding& finding) {
  const auto known = std::ranges::find_if(uninitialized_reads_, [&](const Finding& each) {
    return each.kernel == finding.kernel && each.buffer == finding.buffer && each.place == finding.place;
  });
  if (known == uninitialized_reads_.end()) return uninitialized_reads_.push_back(finding);
  known->count += finding.count;
}

/// The errors were reported immediately, so that a program that ends abruptly cannot lose them. This reports a warning
/// for each, and the reader of the report replaces the error with it.
void Executor::downgrade_uninitialized_reads() {
  flush_report();
  for (Finding& finding : std::exchange(uninitialized_reads_, {})) {
    finding.severity = Severity::warning;
    finding.message += ", but nothing used it afterwards";
    finding.hint = unused_value_hint;
    report(std::move(finding));
  }
  flush_report();
}

void Executor::run_alone(const KernelLaunch& launch) {
  Position& position = *running_position_;
  await_host_decision(launch);
  std::optional<engine::FootprintRecorder> footprint;
  if (records_accesses())
    footprint.emplace(
        [&](const engine::AllocationInfo& allocation) { return ordering_.is_contended(allocation, position); },
        launch.shape.attributes.may_start_early && position.early_clock);
  bool was_overlapped = false;
  const auto let_other_work_run = [&](engine::Spin spin) {
    if (footprint && footprint->talks_to_host()) ordering_.note_host_wait(position.clock, position.submission);
    const bool has_changed = WorkQueue::on_worker() && queue_.suspend(spin, engine_.options().deadline);
    was_overlapped |= has_changed;
    return has_changed;
  };
  engine_.set_line_counters(wants_line_counters(launch.kernel->name));
  engine::LaunchResult result = engine_.launch(
      *launch.kernel, {.grid = launch.shape.grid,
                       .block = launch.shape.block,
                       .cluster = launch.cluster,
                       .dynamic_shared_bytes = static_cast<std::uint32_t>(launch.shape.dynamic_shared_bytes),
                       .parameters = launch.parameters,
                       .cooperative = launch.shape.attributes.cooperative,
                       .textures = &textures_,
                       .extra_check = footprint ? &*footprint : nullptr,
                       .estimate = request_estimate(launch, position.graph_launch != 0),
                       .let_other_work_run = let_other_work_run});
  if (footprint && was_overlapped) {
    give_up_on_overlapped_work();
  } else if (footprint) {
    if (footprint->talks_to_host()) ordering_.note_host_wait(position.clock, position.submission);
    check_accesses({launch.kernel->name, launch.site, true}, footprint->accesses());
    if (footprint->trigger() != engine::Trigger::never) {
      const bool is_early = footprint->trigger() == engine::Trigger::before_wait && position.early_clock;
      position.trigger_clock = is_early ? *position.early_clock : position.before_clock;
    }
  }
  for (Finding& finding : result.findings) {
    add_launching_line(launch, finding);
    if (finding.kind == FindingKind::uninitialized_read) note_uninitialized_read(finding);
    report(std::move(finding));
  }
  if (result.undefined_results_were_unused) downgrade_uninitialized_reads();
  report(std::move(result.record));
  if (result.estimate) report(result.estimate);
  if (result.sample) report(*result.sample);
  for (const std::string& entry : result.not_checked) report_not_checked(entry);
  if (engine_.options().measures_extents) report(result.extents);
  bool is_full = false;
  {
    const std::scoped_lock lock(output_mutex_);
    output_ += result.output;
    error_output_ += result.error_output;
    is_full = output_.size() > most_held_output;
  }
  if (is_full) flush_output();
  require(result.status == engine::LaunchStatus::success, error_of(result.status));
}

void Executor::run(const KernelLaunch& launch) {
  if (observer() == nullptr) return run_with_children(launch);
  run_observed(engine_, launch, [&] { run_with_children(launch); });
}

void Executor::run_with_children(const KernelLaunch& launch) {
  run_alone(launch);
  // Depth first, since a launch has not ended until its children have. The next is at the back.
  std::vector<KernelLaunch> pending;
  for (std::vector<KernelLaunch> children = take_children(launch);;) {
    pending.insert(pending.end(), children.rbegin(), children.rend());
    if (pending.empty()) return;
    check_deadline("kernels are still launching others");
    run_alone(pending.back());
    children = take_children(pending.back());
    pending.pop_back();
  }
}

void Executor::run(const HostCall& call) {
  flush_output();
  if (call.library_work == nullptr) return run_host_code(call.function);
  report_library_work();
  note_not_estimated(call.library_work);
  call.function();
  if (observer() != nullptr) observer()->computed(call.library_work);
}

// A callback runs after the stream's earlier work, and may tell any host thread so.
void Executor::run_host_code(const std::function<void()>& function) {
  ordering_.note_host_wait(running_position_->clock, running_position_->submission);
  const OrderingCheck::DeviceWork host_code(false);
  queue_.set_in_callback(true);
  function();
  queue_.set_in_callback(false);
}

void Executor::run(const EventRecord& record) { record.event->time = std::chrono::steady_clock::now(); }

void Executor::run(const GraphAllocation& allocation) {
  const Mapping& mapping = *allocation.mapping;
  allocations_.release(mapping.data());
  allocations_.adopt(mapping.data(), mapping.size(), MemoryKind::device, allocation.device,
                     {.origin = AllocationOrigin::graph,
                      .context = allocation.context,
                      .site = allocation.site,
                      .mapping = allocation.mapping,
                      .storage = std::make_shared<Mapping>(mapping.size())});
  check_whole_allocation(mapping.data(), Use::allocate, "a graph's allocation", allocation.site);
}

void Executor::run(const PoolAllocation& allocation) {
  check_whole_allocation(allocation.pointer, Use::allocate, "a stream-ordered allocation", allocation.site);
}

void Executor::run(const Free& free) {
  allocations_.check_release(
      free.pointer, {AllocationOrigin::device, AllocationOrigin::graph, AllocationOrigin::imported}, free.site);
  check_whole_allocation(free.pointer, Use::free, "a stream-ordered free", free.site);
  allocations_.release(free.pointer);
}

void Executor::run(const Conditional& conditional) {
  if (conditional.type == cudaGraphCondTypeWhile) {
    while (*conditional.value != 0) {
      check_deadline("a graph's while node is still looping");
      run(*conditional.bodies.front());
    }
    return;
  }
  const std::uint32_t value = *conditional.value;
  const std::size_t chosen = conditional.type == cudaGraphCondTypeSwitch ? value : value == 0 ? 1 : 0;
  if (chosen < conditional.bodies.size()) run(*conditional.bodies[chosen]);
}

void Executor::run(const Graph& graph) {
  for (const Condition& condition : graph.conditions) {
    if (condition.at_each_launch) *condition.value = *condition.at_each_launch;
  }
  // A node continues the timeline of a dependency if no other node has, and otherwise starts a branch.
  struct Finished {
    Position position;
    bool is_continued = false;
  };
  Position& whole = *running_position_;
  std::map<NodeId, Finished> finished;
  std::uint32_t branches = 0;
  for (const NodeId id : graph.order()) {
    const Node& node = graph.nodes.at(id);
    Position position{.submission = whole.submission, .graph_launch = whole.submission};
    if (node.dependencies.empty()) position.clock = whole.clock;
    std::optional<Timeline> timeline;
    for (const NodeId dependency : node.dependencies) {
      Finished& earlier = finished.at(dependency);
      position.clock.join(earlier.position.clock);
      if (!timeline && !std::exchange(earlier.is_continued, true)) timeline = earlier.position.timeline;
    }
    // A capture turns a dependent launch into a programmatic edge.
    if (node.dependencies.size() == 1 && may_start_early(node.operation))
      position.early_clock = finished.at(node.dependencies.front()).position.trigger_clock;
    position.timeline = timeline ? *timeline : ordering_.branch_timeline(whole.timeline, branches++);
    static const Operation disabled = EmptyOperation{};
    run_at(position, node.enabled ? node.operation : disabled);
    finished.emplace(id, Finished{std::move(position)});
  }
  for (const auto& [id, node] : finished) whole.clock.join(node.position.clock);
  running_position_ = &whole;
}

void Executor::check_deadline(const std::string& what) const {
  const auto deadline = engine_.options().deadline;
  if (!deadline || std::chrono::steady_clock::now() < *deadline) return;
  report(engine::out_of_time_finding(what + " at the time limit"));
  throw ApiFailure{cudaErrorLaunchTimeout};
}

}  // namespace warpgauge::cuda
