#include "engine/cuda/core/ordering/ordering_check.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "engine/cuda/core/memory/mapping.hpp"
#include "engine/cuda/core/ordering/ordering_findings.hpp"
#include "engine/cuda/core/reporting/reporter.hpp"
#include "engine/cuda/core/status.hpp"
#include "engine/run/thread_pool.hpp"

namespace warpgauge::cuda {
namespace {

// An allowed access to a protected page costs two signals.
constexpr std::uint64_t max_single_steps = 20'000;

thread_local bool does_device_work = false;

Place line_of_fault(const HostFault& fault) {
  // A call site is looked up by its return address, which is just past the instruction.
  return CallSite::here(fault.instruction != nullptr ? static_cast<char*>(fault.instruction) + 1 : nullptr).place();
}

// A flag is there to be written while another operation polls it. Writing the same value twice is harmless.
bool can_race(Use earlier, Use later) {
  if (later == Use::host_free) return earlier != Use::allocate;
  if (earlier == Use::allocate || later == Use::free) return true;
  if ((is_strong(earlier) && is_strong(later)) || earlier == Use::flag_read) return false;
  return later != Use::rewrite || !writes(earlier) || is_strong(earlier);
}

}  // namespace

OrderingCheck::DeviceWork::DeviceWork(bool is_device) : was_device_(std::exchange(does_device_work, is_device)) {}
OrderingCheck::DeviceWork::~DeviceWork() { does_device_work = was_device_; }

OrderingCheck::OrderingCheck(engine::DeviceMemory& memory, WorkQueue& queue, bool finds_races)
    : memory_(memory), queue_(queue), finds_races_(finds_races) {
  memory.hide_device_memory();
  intercept_faults(*this);
}

Timeline OrderingCheck::branch_timeline(Timeline parent, std::uint32_t index) {
  const std::scoped_lock lock(mutex_);
  const auto [branch, is_new] = branches_.try_emplace({parent, index});
  return is_new ? branch->second = new_timeline() : branch->second;
}

bool OrderingCheck::host_has_waited_for(Timeline timeline, std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  return !finds_races_ || order_.host_has_waited_for({.timeline = timeline, .number = number});
}

void OrderingCheck::begin_operation(Position& position) {
  if (!finds_races_) return;
  const std::scoped_lock lock(mutex_);
  position.clock.raise(position.timeline, position.number = ++operations_);
  if (guard_.protects_anything()) intercept_faults(*this);
}

void OrderingCheck::end_operation() {
  const std::scoped_lock lock(mutex_);
  restore_opened_pages();
  if (guard_.protects_anything()) intercept_faults(*this);
}

bool OrderingCheck::is_contended(const engine::AllocationInfo& allocation, const Position& position) {
  const std::scoped_lock lock(mutex_);
  const auto history = histories_.find(allocation.serial);
  return history != histories_.end() && history->second.is_used_outside(position.timeline);
}

void OrderingCheck::check(Position& position, Work work, std::span<const engine::BufferAccess> accesses) {
  const std::scoped_lock lock(mutex_);
  work.timeline = position.timeline, work.number = position.number, work.graph_launch = position.graph_launch;
  for (const engine::BufferAccess& access : accesses) {
    if (reads_flag(access.use)) acquire_signals(position, access);
  }
  Position early = position;
  if (position.early_clock) early.clock = *position.early_clock;
  for (const engine::BufferAccess& access : accesses) {
    if (access.is_early && reads_flag(access.use)) acquire_signals(early, access);
  }
  std::vector<std::shared_ptr<const Accessor>> accessors;
  for (const engine::BufferAccess& access : accesses) {
    const Accessor& later = *accessors.emplace_back(
        std::make_shared<const Accessor>(Accessor{work, access.use, access.line, position.clock}));
    std::set<std::pair<CallSite, Use>> reported;
    for (const ByteSpan& span : access.spans) {
      histories_[access.allocation.serial].find_conflicts(
          span, access.use, [&](const Accessor& earlier, std::uint64_t offset) {
            if (can_race(earlier.use, later.use) &&
                !order_.precedes(earlier.work, access.is_early ? early : position) &&
                reported.emplace(earlier.work.site, earlier.use).second)
              report_race(access.allocation, offset, earlier, later, order_.precedes(earlier.work, position));
          });
    }
  }
  // Nothing is remembered until all is checked, since a write replaces what the operation's reads must still meet.
  for (std::size_t i = 0; i < accesses.size(); ++i) remember(position, accesses[i], accessors[i]);
}

// A loop often repeats a race with values that no longer change, and that warning would add nothing to the error.
void OrderingCheck::report_race(const engine::AllocationInfo& allocation, std::uint64_t offset, const Accessor& earlier,
                                const Accessor& later, bool lacks_grid_wait) {
  const std::pair<CallSite, CallSite> calls = std::minmax(earlier.work.site, later.work.site);
  Finding finding = stream_race_finding(allocation, offset, earlier, later, lacks_grid_wait);
  if (finding.severity == Severity::error) racing_calls_.insert(calls);
  if (finding.severity == Severity::error || !racing_calls_.contains(calls)) report(std::move(finding));
}

// A kernel that polls or tests a flag is taken to have waited for whatever wrote it. An atomic that merely returns a
// count is no reason to excuse a missing wait for the plain write that cleared the counter.
void OrderingCheck::acquire_signals(Position& position, const engine::BufferAccess& access) {
  for (const ByteSpan& span : access.spans) {
    histories_[access.allocation.serial].find_conflicts(
        span, Use::flag_read, [&](const Accessor& earlier, std::uint64_t) {
          const bool is_signal =
              is_strong(earlier.use) || (access.use == Use::flag_read && earlier.use != Use::allocate);
          if (is_signal) position.clock.join(earlier.clock);
        });
  }
}

void OrderingCheck::remember(const Position& position, const engine::BufferAccess& access,
                             const std::shared_ptr<const Accessor>& accessor) {
  for (const ByteSpan& span : access.spans) {
    if (!histories_[access.allocation.serial].add(span, accessor, order_, position))
      report_not_checked(
          "some races between streams: too many operations made scattered accesses to one page with no wait by the "
          "host");
  }
  if (!is_host_visible(access.allocation.kind)) return;
  const Pending added{
      {access.allocation, access.spans.front().begin, access.spans.back().end}, access.use, position.number};
  guard_.add(access);
  ++protections_added_;
  std::deque<Pending>& pending = pending_[position.timeline];
  const auto key = [](const Pending& each) {
    return std::tuple(each.range.allocation.serial, each.range.begin, each.range.end, each.use);
  };
  if (!pending.empty() && key(pending.back()) == key(added)) pending.pop_back();
  pending.push_back(added);
}

void OrderingCheck::update_pages(const Range& range) {
  const auto history = histories_.find(range.allocation.serial);
  if (history != histories_.end()) guard_.update(range.allocation, range.begin, range.end, history->second, order_);
}

void OrderingCheck::note_host_wait(const VectorClock& clock, std::uint64_t last_submission) {
  const std::scoped_lock lock(mutex_);
  note_wait_locked(clock, last_submission);
}

void OrderingCheck::note_wait_locked(const VectorClock& clock, std::uint64_t last_submission) {
  std::vector<Range> released;
  order_.note_host_wait(clock, last_submission, [&](Timeline timeline, std::uint64_t number) {
    const auto found = pending_.find(timeline);
    if (found == pending_.end()) return;
    for (auto& pending = found->second; !pending.empty() && pending.front().number <= number; pending.pop_front())
      released.push_back(pending.front().range);
    if (found->second.empty()) pending_.erase(found);
  });
  // Neighbouring ranges are updated together, so that a page with many small ones is examined once.
  std::ranges::sort(released, {}, [](const Range& range) { return std::pair(range.allocation.serial, range.begin); });
  for (auto next = released.begin(); next != released.end();) {
    Range range = *next;
    for (; next != released.end() && next->allocation.serial == range.allocation.serial &&
           next->begin <= range.end + page_bytes();
         ++next)
      range.end = std::max(range.end, next->end);
    update_pages(range);
  }
}

void OrderingCheck::forget(const engine::AllocationInfo& allocation) {
  const std::scoped_lock lock(mutex_);
  if (is_host_visible(allocation.kind)) guard_.open(allocation);
  histories_.erase(allocation.serial);
}

void OrderingCheck::forget_everything() {
  const std::scoped_lock lock(mutex_);
  guard_.open_all();
  histories_.clear();
  pending_.clear();
}

HostFaultHandler::Action OrderingCheck::fault(const HostFault& fault) {
  const auto allocation = memory_.find(fault.address);
  if (!allocation) return Action::pass_on;
  const bool is_device = does_device_work || engine::ThreadPool::owns_calling_thread();
  const bool is_child = getpid() != process_;
  // Findings about earlier work come first, and a running kernel may be about to signal the host.
  if (!is_device && !is_child && !WorkQueue::on_worker()) queue_.settle();
  const std::uint64_t offset = fault.address - allocation->base;
  if (!is_host_visible(allocation->kind)) {
    if (is_device || is_child || allocation->kind != engine::MemoryKind::device) return Action::pass_on;
    report(host_access_finding(*allocation, offset, fault.writes, line_of_fault(fault)));
    flush_report();
    return Action::pass_on;
  }
  if (is_child) {
    mprotect(pointer_to(fault.address / page_bytes() * page_bytes()), page_bytes(), PROT_READ | PROT_WRITE);
    return Action::retry;
  }

  const std::scoped_lock lock(mutex_);
  // Another thread may have lifted the protection since the fault. If the same fault recurs although nothing has been
  // protected in between, the program has protected the page itself.
  if (!guard_.protects(*allocation, offset, fault.writes || !can_single_step)) {
    thread_local std::pair<std::uint64_t, std::uint64_t> unexplained;
    const std::pair now(fault.address, protections_added_);
    return std::exchange(unexplained, now) == now ? Action::pass_on : Action::retry;
  }
  if (!is_device) return judge_host_access(*allocation, fault);
  // Each further fault of an operation opens twice as much, so small operations stay cheap and large ones fault rarely.
  const std::uint64_t bytes = page_bytes() << std::min<std::size_t>(opened_.size(), 18);
  open_for_a_while({*allocation, offset, std::min(offset - offset % page_bytes() + bytes, allocation->size)});
  return Action::retry;
}

HostFaultHandler::Action OrderingCheck::judge_host_access(const engine::AllocationInfo& allocation,
                                                          const HostFault& fault) {
  const std::uint64_t offset = fault.address - allocation.base;
  const bool host_writes = fault.writes || !guard_.protects(allocation, offset, false);
  std::optional<Accessor> pending;
  histories_[allocation.serial].find_conflicts({offset, offset + 1}, host_writes ? Use::write : Use::read,
                                               [&](const Accessor& earlier, std::uint64_t) {
                                                 if (!order_.host_has_waited_for(earlier.work)) pending = earlier;
                                               });
  if (pending) {
    report(host_race_finding(allocation, offset, *pending, host_writes, line_of_fault(fault)));
    // One finding is enough for one missing wait.
    note_wait_locked(pending->clock, queue_.last_number());
  } else if (!can_single_step || ++steps_ >= max_single_steps) {
    guard_.leave_mixed_pages_open();
    update_pages({allocation, offset, offset + 1});
  }
  open_for_a_while({allocation, offset, offset + 1});
  return can_single_step ? Action::step : Action::retry;
}

void OrderingCheck::stepped() {
  const std::scoped_lock lock(mutex_);
  restore_opened_pages();
}

void OrderingCheck::open_for_a_while(const Range& range) {
  guard_.lift(range.allocation, range.begin, range.end);
  opened_.push_back(range);
}

void OrderingCheck::restore_opened_pages() {
  for (const Range& range : std::exchange(opened_, {})) guard_.restore(range.allocation, range.begin, range.end);
}

}  // namespace warpgauge::cuda
