#include <array>

#include "profile/tools/grouping.hpp"
#include "profile/tools/tools.hpp"

namespace warpgauge::profile {
namespace {

class AppMetric : public Tool {
 public:
  void on_allocation(const Buffer& buffer) override { allocations_ += buffer.is_device_allocation() ? 1 : 0; }
  void on_launch(const Launch& launch) override { ++kernels_[launch.kernel].calls.all; }

  void on_summary(const Launch& launch, const Summary& summary) override {
    KernelSums& kernel = kernels_[launch.kernel];
    u64 accesses = 0;
    for (const Summary::SiteCounts& counts : summary.sites) {
      lines_[{launch.kernel, counts.site->where(), counts.is_shared, counts.action}].add(counts);
      if (counts.is_shared) continue;
      kernel.by_action[static_cast<int>(counts.action)].add(counts);
      accesses += counts.accesses;
    }
    ++kernel.calls.probed, ++launches_.probed;
    kernel.accesses += accesses, accesses_ += accesses;
    raise_to(kernel.most_allocations, summary.allocations.size());
    if (accesses > most_accesses_) most_accesses_ = accesses, busiest_ = launch.kernel;
  }

  void finish(ToolResult& result) override {
    result.add("allocations", allocations_);
    result.add("accesses", launches_.known(accesses_));
    result.add("mean_launch_accesses", ratio(accesses_, launches_.probed));
    result.add("most_launch_accesses", launches_.known(most_accesses_));
    result.add("busiest_kernel", busiest_);
    if (launches_.probed == 0) result.not_measured["accesses"] = none_probed;
    result.tables.push_back(
        kernels_.table("kernels",
                       {"name", "calls", "probed", "accesses", "allocations", "global_load_requests",
                        "global_load_sectors", "global_store_requests", "global_store_sectors", "atomic_requests"},
                       "accesses", [](std::string_view name, const KernelSums& kernel) -> Row {
                         const auto& [loads, stores, atomics] = kernel.by_action;
                         Row row = {name, kernel.calls.all, kernel.calls.probed};
                         for (const u64 count : {kernel.accesses, kernel.most_allocations, loads.requests,
                                                 loads.sectors, stores.requests, stores.sectors, atomics.requests})
                           row.push_back(kernel.calls.known(count));
                         return row;
                       }));
    result.tables.push_back(lines_.table(
        "lines", {"kernel", "line", "space", "action", "requests", "accesses", "asked_bytes", "sectors", "used_share"},
        "accesses", [](const auto& key, const Sums& sums) -> Row {
          const auto& [kernel, line, is_shared, action] = key;
          return {
              kernel,
              line,
              is_shared ? "shared" : "global",
              name_of(action),
              sums.requests,
              sums.accesses,
              sums.bytes,
              is_shared ? Datum() : sums.sectors,
              ratio(std::min(sums.bytes, sums.sectors * probes::sector_bytes), sums.sectors * probes::sector_bytes)};
        }));
  }

 private:
  struct Sums {
    u64 requests = 0, accesses = 0, sectors = 0, bytes = 0;

    void add(const Summary::SiteCounts& counts) {
      requests += counts.requests, accesses += counts.accesses, sectors += counts.sectors, bytes += counts.bytes;
    }
  };
  struct KernelSums {
    Calls calls;
    u64 accesses = 0, most_allocations = 0;
    std::array<Sums, 3> by_action;
  };

  Groups<std::string_view, KernelSums> kernels_;
  Groups<std::tuple<std::string_view, std::string, bool, Action>, Sums> lines_;
  Calls launches_;
  u64 allocations_ = 0, accesses_ = 0, most_accesses_ = 0;
  std::string_view busiest_;
};

}  // namespace

ToolKind app_metric() {
  return {"app_metric",
          "Accesses, requests and sectors of each kernel and source line",
          {probes::feature::sites},
          false,
          make_tool<AppMetric>};
}

}  // namespace warpgauge::profile
