#include "engine/checks/footprint.hpp"

#include "engine/memory/access.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

// Each line's bitmap can take an eighth of the allocation's size, so further lines share one.
constexpr std::size_t max_lines_per_allocation = 12;
constexpr u32 unknown_place = ~u32{0};

Use use_of(const MemoryAccess& access) {
  const bool loads = access.kind == AccessKind::load;
  if (access.strength == MemoryAccess::Strength::weak) return loads ? Use::read : Use::write;
  if (access.purpose >= ReadPurpose::decision) return loads ? Use::flag_read : Use::flag_update;
  return loads ? Use::atomic_read : Use::atomic_write;
}

bool changes_nothing(const event::Store& store) {
  const Request& request = store.request;
  if (!request.region->can_race) return false;
  Lanes<LaneBytes> old;
  for (const unsigned lane : EachLane(request.lanes))
    copy_bytes(old[lane].data(), request.host() + (*request.offsets)[lane], store.access.size);
  const ValueDigests digests = digests_of(old, request.lanes, store.access.size);
  for (const unsigned lane : EachLane(request.lanes)) {
    if (digests[lane] != store.digests[lane]) return false;
  }
  return true;
}

void add_request(ByteSet& bytes, const Request& request, u32 size) {
  constexpr s32 short_span = 1024;
  const u64 origin = request.position();
  if (request.contiguous) return bytes.add(origin, origin + request.high);
  // Most loads read what another warp has read, and one test of their whole span shows that.
  if (request.high - request.low <= short_span && bytes.holds(origin + request.low, origin + request.high)) return;
  u64 begin = origin, end = origin;
  for (const unsigned lane : EachLane(request.lanes)) {
    const u64 offset = origin + (*request.offsets)[lane];
    if (offset < begin || offset > end) {
      bytes.add(begin, end);
      begin = end = offset;
    }
    end = std::max(end, offset + size);
  }
  bytes.add(begin, end);
}

}  // namespace

class FootprintRecorder::Observer {
 public:
  static constexpr bool on_demand = true;

  explicit Observer(FootprintRecorder& recorder) : recorder_(recorder) {}

  void on(const event::BlockStart& /*start*/) { has_waited_ = false; }
  // One thread often waits for the whole block, and passes the news on through a barrier. Whatever is ordered after its
  // wait also runs after it here, so counting the wait for the whole block can miss a race but cannot invent one.
  void on(const event::GridDependency& dependency) {
    has_waited_ |= dependency.waits;
    if (dependency.waits) return;
    Trigger none = Trigger::never;
    if (has_waited_) recorder_.trigger_ = Trigger::after_wait;
    recorder_.trigger_.compare_exchange_strong(none, Trigger::before_wait);
  }
  void on(const event::Load& load) { add(load); }
  void on(const event::Store& store) { add(store); }
  void on(const event::Atomic& atomic) { add(atomic); }
  void on(const event::LockstepPhase& phase) {
    recorded_.clear();
    for (const BlockAccess& access : phase.accesses) {
      if (access.region->is_recorded) recorded_.push_back(&access);
    }
    for (const u32 index : phase.warp_order) {
      for (const BlockAccess* access : recorded_) {
        if (!has_lane(access->pattern->warps, index)) continue;
        const MemoryAccess& described = access->op->info->access;
        if (ByteSet* bytes = sets_of(phase.block.warps[index], *access->op, described, *access->region).bytes)
          add_request(*bytes, access->request_of(index), described.size);
      }
    }
  }
  void on(const event::BulkAccess& bulk) {
    const auto strength =
        bulk.kind == AccessKind::atomic ? MemoryAccess::Strength::atomic : MemoryAccess::Strength::weak;
    for (const MemorySpan& span : bulk.spans) {
      if (span.region->is_shared()) return;
      if (!span.region->is_recorded) continue;
      if (ByteSet* bytes = sets_of(bulk.warp, bulk.op, {.kind = bulk.kind, .strength = strength}, *span.region).bytes)
        bytes->add(span.position(), span.position() + span.bytes);
    }
  }
  void on(const event::Fence& fence) {
    if (fence.scope == Scope::system) recorder_.talks_to_host_ = true;
  }

 private:
  struct Recent {
    const Op* op = nullptr;
    u64 run_number = 0;
    Address base = 0;
    bool is_early = false;
    AccessKind kind = AccessKind::load;
    Sets sets;
  };

  [[gnu::always_inline]] const Sets& sets_of(const Warp& warp, const Op& op, const MemoryAccess& access,
                                             const Region& region) {
    const Grid& grid = warp.block.grid;
    Recent& recent = recent_[reinterpret_cast<std::uintptr_t>(&op) / sizeof(Op) % recent_.size()];
    const bool is_early = recorder_.starts_early_ && !has_waited_;
    if (recent.op != &op || recent.kind != access.kind || recent.is_early != is_early || recent.base != region.base ||
        recent.run_number != grid.run_number) [[unlikely]] {
      recent = {
          &op,
          grid.run_number,
          region.base,
          is_early,
          access.kind,
          recorder_.sets_for(region.base, grid.program.source_of(warp.user_op(op)).place, use_of(access), is_early)};
      if (region.host_visible &&
          (access.strength == MemoryAccess::Strength::is_volatile || access.scope == Scope::system))
        recorder_.talks_to_host_ = true;
    }
    return recent.sets;
  }

  template <class Event>
  void add(const Event& event) {
    const Region& region = *event.request.region;
    if (region.is_shared() || !region.is_recorded) return;
    const Sets& sets = sets_of(event.warp, event.op, event.access, region);
    ByteSet* bytes = sets.bytes;
    if constexpr (std::is_same_v<Event, event::Store>) {
      if (sets.rewrites != nullptr && changes_nothing(event)) bytes = sets.rewrites;
    }
    if (bytes != nullptr) add_request(*bytes, event.request, event.access.size);
  }

  FootprintRecorder& recorder_;
  bool has_waited_ = false;
  std::array<Recent, 256> recent_;
  std::vector<const BlockAccess*> recorded_;  ///< Those of the current phase.
};

void FootprintRecorder::prepare(const Grid& grid, Allocation& allocation) {
  const AllocationInfo& info = allocation.info;
  // The device heap and the engine's own variables pass between launches with no synchronization by the program.
  if (info.kind == MemoryKind::heap || info.base == grid.workspace || info.name.starts_with("__warpgauge")) return;
  const bool is_contended = is_contended_(info);
  allocation.region.is_recorded = true;
  // To be recognized as a rewrite, a store must be seen after the stores before it have been made.
  allocation.region.is_watched |= is_contended;
  const std::lock_guard lock(mutex_);
  Watched& watched = watched_[info.base];
  if (watched.info.serial != info.serial) watched = {info, is_contended};
}

void FootprintRecorder::observe(Block& block) { block.observers.add<Observer>(*this); }

FootprintRecorder::Sets FootprintRecorder::sets_for(Address base, u32 place, Use use, bool is_early) {
  const std::lock_guard lock(mutex_);
  const auto found = watched_.find(base);
  if (found == watched_.end()) return {};
  Watched& watched = found->second;
  if (watched.by_place.size() >= max_lines_per_allocation && !watched.by_place.contains({place, use, is_early}))
    place = unknown_place;
  const auto set_of = [&](Use which) {
    return &watched.by_place.try_emplace({place, which, is_early}, watched.info.size).first->second;
  };
  return {set_of(use), use == Use::write && watched.is_contended ? set_of(Use::rewrite) : nullptr};
}

void FootprintRecorder::end_launch(const Grid& grid, FindingSet& /*findings*/, LaunchResult& /*result*/) {
  for (const auto& [base, watched] : watched_) {
    for (const auto& [key, bytes] : watched.by_place) {
      const auto [place, use, is_early] = key;
      std::vector<ByteSpan> spans = bytes.spans();
      if (!spans.empty())
        accesses_.push_back({watched.info, use, std::move(spans),
                             place == unknown_place ? Place{} : grid.program.places[place], is_early});
    }
  }
  watched_.clear();
}

}  // namespace warpgauge::engine
