// The part of Executor that tells the OrderingCheck which bytes each operation used.

#include <thread>

#include "engine/cuda/core/profiling/observer.hpp"
#include "engine/cuda/core/reporting/estimates.hpp"
#include "engine/cuda/core/reporting/reporter.hpp"
#include "engine/cuda/core/streams/executor.hpp"

namespace warpgauge::cuda {

void Executor::give_up_on_overlapped_work() {
  ordering_.forget_everything();
  report_not_checked(
      "some races between streams: a kernel waited for work in another stream, so the engine could not tell what was "
      "ordered");
}

bool Executor::records_accesses() const {
  return ordering_.finds_races() &&
         (running_position_->submission > unraceable_until_ || running_position_->graph_launch != 0);
}

// Recording slows a kernel down, and most programs wait for a large launch at once, which makes it needless.
void Executor::await_host_decision(const KernelLaunch& launch) const {
  constexpr std::uint64_t large_launch_threads = 1 << 14;
  if (launch.shape.grid.volume() * launch.shape.block.volume() < large_launch_threads || ordering_.watches_host() ||
      running_position_->graph_launch != 0)
    return;
  const auto until = WorkQueue::Clock::now() + std::chrono::microseconds(300);
  while (records_accesses() && WorkQueue::Clock::now() < until) std::this_thread::yield();
}

// What a suspended kernel has done so far is not in the history, and it may have signalled this operation.
void Executor::check_accesses(Work work, std::span<const engine::BufferAccess> accesses) {
  if (!queue_.has_suspended_task()) return ordering_.check(*running_position_, std::move(work), accesses);
  give_up_on_overlapped_work();
}

void Executor::check_whole_allocation(const void* pointer, Use use, const char* name, const CallSite& site) {
  const auto allocation = engine_.memory().find(address_of(pointer));
  if (!allocation || !records_accesses()) return;
  const engine::BufferAccess access{*allocation, use, {{0, allocation->size}}};
  check_accesses({name, site}, {&access, 1});
}

void Executor::check_host_free(const void* pointer) {
  Position host{.submission = WorkQueue::last_number() + 1};
  running_position_ = &host;
  check_whole_allocation(pointer, Use::host_free, "cudaFree", CallSite::here());
  running_position_ = nullptr;
}

void Executor::note_library_access(const std::string& function, const CallSite& site, Use use,
                                   std::span<const std::pair<const void*, std::uint64_t>> stretches) {
  const auto allocation = stretches.empty() || !records_accesses()
                              ? std::nullopt
                              : engine_.memory().find(address_of(stretches.front().first));
  if (!allocation) return;
  engine::ByteSet bytes(allocation->size);
  for (const auto& [data, size] : stretches)
    bytes.add(address_of(data) - allocation->base, address_of(data) - allocation->base + size);
  const engine::BufferAccess access{*allocation, use, bytes.spans()};
  if (!access.spans.empty()) check_accesses({function, site}, {&access, 1});
}

template <class Transfer>
void Executor::run_transfer(const Transfer& transfer, const char* name, const Region* source) {
  engine::DeviceMemory& memory = engine_.memory();
  if (transfer.box.empty() || !records_accesses()) return perform(transfer, memory);
  const auto allocation_of = [&](const Region* region) {
    return region != nullptr && region->place == Region::Place::device ? memory.find(address_of(region->data))
                                                                       : std::nullopt;
  };
  const auto from = allocation_of(source), to = allocation_of(&transfer.destination);
  const bool rewrites = to && ordering_.is_contended(*to, *running_position_) && changes_nothing(transfer, memory);
  perform(transfer, memory);
  std::vector<engine::BufferAccess> accesses;
  if (from) accesses.push_back({*from, Use::read, spans_of(*source, transfer.box, *from)});
  if (to)
    accesses.push_back({*to, rewrites ? Use::rewrite : Use::write, spans_of(transfer.destination, transfer.box, *to)});
  check_accesses({name, transfer.site}, accesses);
}

void Executor::run(const Copy& copy) {
  run_transfer(copy, "a copy", &copy.source);
  estimate_transfer(copy, engine_.memory());
  if (observer() != nullptr) observer()->copied(copy.destination.data, copy.source.data, copy.box.bytes());
}

void Executor::run(const Fill& fill) {
  run_transfer(fill, "a memset", nullptr);
  estimate_transfer(fill);
  if (observer() != nullptr) observer()->copied(fill.destination.data, nullptr, fill.box.bytes());
}

}  // namespace warpgauge::cuda
