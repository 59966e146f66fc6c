// Finds the thread and the line that last wrote one element of a buffer. The order of blocks is the order in which
// they run, so warpgauge uses one host thread for this.

#include "engine/checks/watched_element.hpp"

#include <fmt/core.h>

#include <mutex>

#include "engine/checks/builtin_checks.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

class LastWriterCheck final : public Check {
 public:
  void prepare(const Grid& grid, Allocation& allocation) override {
    if (allocation.info.name == grid.options.diagnosis.watched_buffer) allocation.region.is_watched = true;
  }

  void observe(Block& block) override { block.observers.add<Observer>(*this); }

  void end_launch(const Grid& /*grid*/, FindingSet& /*findings*/, LaunchResult& result) override {
    if (!last_) return;
    if (writes_ > 1) last_->message += fmt::format(", the last of {} writes to it", writes_);
    result.findings.push_back(std::move(*last_));
    last_.reset();
    writes_ = 0;
  }

 private:
  class Observer {
   public:
    static constexpr bool on_demand = true;

    explicit Observer(LastWriterCheck& check) : check_(check) {}
    void on(const event::Store& store) { check_.note(store.warp, store.op, store.access, store.request); }
    void on(const event::Atomic& atomic) { check_.note(atomic.warp, atomic.op, atomic.access, atomic.request); }

    void on(const event::BulkAccess& access) {
      if (access.kind == AccessKind::load) return;
      for (const MemorySpan& span : access.spans) check_.note(access.warp, access.op, first_lane(access.lanes), span);
    }

   private:
    LastWriterCheck& check_;
  };

  void note(const Warp& warp, const Op& op, const MemoryAccess& access, const Request& request) {
    const std::optional<WatchedLane> watched = find_watched_lane(warp.grid(), request, access.size);
    if (!watched) return;
    u64 writes = 0;
    for (const unsigned lane : EachLane(request.lanes))
      writes += request.address(lane) == request.address(watched->lane) ? 1 : 0;
    note_writer(warp, op, watched->lane, writes);
  }

  void note(const Warp& warp, const Op& op, unsigned lane, const MemorySpan& span) {
    const Lanes<s32> offsets{};
    if (find_watched_lane(warp.grid(), {span.region, span.address, &offsets, 0, 0, lane_bit(lane)}, span.bytes))
      note_writer(warp, op, lane, 1);
  }

  void note_writer(const Warp& warp, const Op& op, unsigned lane, u64 writes) {
    const Grid& grid = warp.grid();
    const u32 thread = warp.thread(lane);
    Finding finding = finding_at(grid, warp.block.number, {&warp.user_op(op), thread}, FindingKind::wrong_result,
                                 describe_thread(grid, warp.block.number, thread) + " wrote that element here", {});
    finding.severity = Severity::advice;
    add_callers(warp, op, finding);
    const std::lock_guard lock(mutex_);
    last_ = std::move(finding);
    writes_ += writes;
  }

  std::mutex mutex_;
  std::optional<Finding> last_;
  u64 writes_ = 0;
};

}  // namespace

std::optional<WatchedLane> find_watched_lane(const Grid& grid, const Request& request, u32 size) {
  const DiagnosisOptions& options = grid.options.diagnosis;
  const Allocation* allocation = request.region->is_shared() ? nullptr : grid.memory.find(request.origin);
  if (allocation == nullptr || allocation->info.name != options.watched_buffer) return std::nullopt;
  std::optional<WatchedLane> found;
  for (const unsigned lane : EachLane(request.lanes)) {
    const u64 byte = allocation->info.base + options.watched_offset - request.address(lane);
    if (byte < size) found = {lane, static_cast<u32>(byte)};
  }
  return found;
}

std::unique_ptr<Check> make_last_writer_check() { return std::make_unique<LastWriterCheck>(); }

}  // namespace warpgauge::engine
