// Measures the lowest and the highest byte that a launch accesses in each buffer. It reports no findings: warpgauge
// uses the extents to infer how large a kernel's buffers must be.

#include <algorithm>
#include <atomic>
#include <map>
#include <shared_mutex>

#include "engine/checks/builtin_checks.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

/// A range of offsets in one region. Any worker may extend it.
struct AccessedRange {
  std::atomic<u64> begin = ~u64{0};
  std::atomic<u64> end = 0;

  void include(u64 first, u64 past_last) {
    for (u64 known = begin; first < known && !begin.compare_exchange_weak(known, first);) {
    }
    for (u64 known = end; past_last > known && !end.compare_exchange_weak(known, past_last);) {
    }
  }
};

class ExtentMeter final : public Check {
 public:
  void begin_launch(const Grid& grid) override {
    global_.clear();
    layout_ = &grid.shared_layout;
    shared_ = std::vector<AccessedRange>(grid.program.shared_variables.size());
  }

  void prepare(const Grid& /*grid*/, Allocation& allocation) override {
    if (allocation.info.kind == MemoryKind::heap) return;
    allocation.region.is_watched = true;
    const std::lock_guard lock(mutex_);
    global_[allocation.info.base].info = allocation.info;
  }

  void observe(Block& block) override {
    for (Region& region : block.shared.regions()) region.is_watched = true;
    block.observers.add<Observer>(*this);
  }

  void end_launch(const Grid& grid, FindingSet& /*findings*/, LaunchResult& result) override {
    const auto add = [&](Extent::Space space, const std::string& name, u64 size, const AccessedRange& range) {
      if (range.end != 0) result.extents.push_back({space, name, size, range.begin, range.end});
    };
    for (const auto& [base, buffer] : global_)
      add(Extent::Space::global, buffer.info.name, buffer.info.size, buffer.range);
    for (std::size_t i = 0; i < shared_.size(); ++i) {
      const SharedVariable& variable = grid.program.shared_variables[i];
      add(variable.is_dynamic ? Extent::Space::dynamic_shared : Extent::Space::static_shared, variable.name,
          variable.size, shared_[i]);
    }
  }

 private:
  class Observer {
   public:
    static constexpr bool on_demand = true;

    explicit Observer(ExtentMeter& meter) : meter_(meter) {}

    void on(const event::Load& load) { include(load.request); }
    void on(const event::Store& store) { include(store.request); }
    void on(const event::Atomic& atomic) { include(atomic.request); }
    void on(const event::AsyncCopyEnd& copy) { include(copy.request); }
    void on(const event::MbarrierOperation& operation) { include(operation.object); }
    void on(const event::BulkAccess& access) {
      for (const MemorySpan& span : access.spans) include(span);
    }

   private:
    void include(const Request& request) {
      include({request.region, request.origin + request.low, static_cast<u32>(request.high - request.low)});
    }
    void include(const MemorySpan& span) {
      if (AccessedRange* range = meter_.range_of(*span.region))
        range->include(span.position(), span.position() + span.bytes);
    }

    ExtentMeter& meter_;
  };

  /// Returns null for the kernel's parameters, and for memory from malloc.
  AccessedRange* range_of(const Region& region) {
    if (region.is_shared()) return &shared_[layout_->variable_near(static_cast<u32>(region.base))];
    const std::shared_lock lock(mutex_);
    const auto found = global_.find(region.base);
    return found == global_.end() ? nullptr : &found->second.range;
  }

  struct GlobalBuffer {
    AllocationInfo info;
    AccessedRange range;
  };

  const SharedLayout* layout_ = nullptr;
  std::shared_mutex mutex_;  ///< Guards the structure of `global_`.
  std::map<Address, GlobalBuffer> global_;
  std::vector<AccessedRange> shared_;  ///< Indexed like Program::shared_variables, and combined over all blocks.
};

}  // namespace

std::unique_ptr<Check> make_extent_meter() { return std::make_unique<ExtentMeter>(); }

}  // namespace warpgauge::engine
