// The TMA keeps tensor maps in a cache of its own. After a kernel has changed a map in global memory, it must release
// the change and then acquire it with tensormap proxy fences, or a copy may use the old map.

#include <map>

#include "engine/checks/builtin_checks.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

class TensorMapObserver {
 public:
  static constexpr bool on_demand = true;

  void on(const event::BlockStart& /*start*/) { changes_.clear(); }

  void on(const event::TensorMapOperation& operation) {
    using enum event::TensorMapOperation::Action;
    const auto change = changes_.find(operation.map);
    if (operation.action == edit || operation.action == copy_and_release) {
      changes_[operation.map] = {&operation.warp.user_op(operation.op), operation.action == copy_and_release};
    } else if (operation.action == release) {
      for (auto& [map, each] : changes_) each.is_released = true;
    } else if (change != changes_.end() && operation.action == use) {
      report(operation, change->second);
    } else if (change != changes_.end() && change->second.is_released) {
      changes_.erase(change);
    }
  }

 private:
  struct Change {
    const Op* op = nullptr;
    bool is_released = false;
  };

  static void report(const event::TensorMapOperation& use, const Change& change) {
    const Warp& warp = use.warp;
    const ThreadAt at{&warp.user_op(use.op), warp.thread(use.lane)};
    report_once(warp.block, at, FindingKind::race, [&](Finding& finding, const std::string& who) {
      finding.message = who + " uses a tensor map that its block has changed, with no tensormap proxy fence that " +
                        (change.is_released ? "acquires" : "releases") + " the change";
      finding.hint =
          "follow the change with fence.proxy.tensormap::generic.release, or make it with "
          "tensormap.cp_fenceproxy, and execute fence.proxy.tensormap::generic.acquire before the copy";
      add_related_op(warp.grid(), change.op, "the map is changed here", finding);
    });
  }

  std::map<Address, Change> changes_;  ///< Those that have not been acquired.
};

class TensorMapCheck final : public Check {
 public:
  void observe(Block& block) override {
    if (block.grid.program.edits_tensor_maps) block.observers.add<TensorMapObserver>();
  }
};

}  // namespace

std::unique_ptr<Check> make_tensor_map_check() { return std::make_unique<TensorMapCheck>(); }

}  // namespace warpgauge::engine
