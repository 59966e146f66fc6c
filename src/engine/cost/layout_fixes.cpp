#include "engine/cost/layout_fixes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "engine/findings/buffer_names.hpp"
#include "engine/memory/access_pattern.hpp"

namespace warpgauge::engine {
namespace {

constexpr u32 bytes_of_all_banks = 128;

struct LayoutChange {
  u32 row_bytes = bytes_of_all_banks;
  u32 unit = 0;  ///< The bytes of padding, or of the pieces that a swizzle moves. 0 leaves the layout as it is.
  bool swizzles = false;

  [[nodiscard]] u32 rows_per_step() const { return std::max(bytes_of_all_banks / row_bytes, 1U); }
  [[nodiscard]] u32 steps() const { return std::min(row_bytes, bytes_of_all_banks) / unit; }
  [[nodiscard]] u32 moved(u32 offset) const {
    const u32 row = offset / row_bytes;
    return swizzles ? offset ^ (row / rows_per_step() % steps() * unit) : offset + row * unit;
  }

  [[nodiscard]] std::string text(const std::string& name) const {
    if (!swizzles) {
      return fmt::format("pad {} with {} bytes after every {} bytes, so that a row has {} words instead of {}", name,
                         unit, row_bytes, (row_bytes + unit) / 4, row_bytes / 4);
    }
    const std::string row = rows_per_step() == 1 ? "row" : fmt::format("row / {}", rows_per_step());
    return fmt::format("swizzle {}: in rows of {} bytes and columns of {} bytes, use column ^ ({} % {})", name,
                       row_bytes, unit, row, steps());
  }
};

/// The passes over the banks, scaled up to the whole launch.
struct BankCost {
  double passes = 0;
  double conflicts = 0;
};

class SharedArray {
 public:
  SharedArray(const LaunchFacts& launch, std::vector<const SharedRequest*> requests)
      : launch_(launch), requests_(std::move(requests)) {
    for (const SharedRequest* request : requests_) {
      ++recorded_[request->source];
      widest_ = std::max<u32>(widest_, request->access.size);
    }
  }

  /// Returns an empty string if no change is good enough.
  [[nodiscard]] std::string best_fix(const SharedVariable& variable) const {
    const BankCost before = cost_with({});
    std::optional<LayoutChange> best;
    BankCost after = before;
    for (const LayoutChange& change : candidates()) {
      const BankCost cost = cost_with(change);
      if (cost.passes >= 0.99 * after.passes || cost.conflicts > before.conflicts / 4 || !fits(change, variable))
        continue;
      best = change;
      after = cost;
    }
    if (!best) return {};
    return best->text(plain_name(variable.name)) +
           (after.conflicts == 0 ? "; that removed all of its conflicts from the recorded accesses"
                                 : fmt::format("; that removed {:.0f}% of its conflicts from the recorded accesses",
                                               100 * (1 - after.conflicts / before.conflicts)));
  }

 private:
  [[nodiscard]] bool fits(const LayoutChange& change, const SharedVariable& variable) const {
    constexpr double static_limit = 48 << 10;
    const u32 size = variable.is_dynamic ? launch_.grid.config.dynamic_shared_bytes : variable.size;
    const u32 added = change.swizzles ? 0 : size / change.row_bytes * change.unit;
    return launch_.shared_bytes + added <= launch_.gpu.shared_bytes_per_block &&
           (variable.is_dynamic || launch_.grid.kernel.static_shared_bytes + added <= static_limit);
  }

  /// The likely lengths of a row are the distances between neighbouring lanes in the worst request. Paddings come
  /// first, since they are the simpler change.
  [[nodiscard]] std::vector<LayoutChange> candidates() const {
    const SharedRequest& worst = **std::ranges::max_element(
        requests_, {}, [&](const SharedRequest* request) { return cost_of(*request, {}).conflicts; });
    std::set<u32> distances;
    const u32 origin = worst.offsets[first_lane(worst.lanes)];
    for (const unsigned lane : EachLane(worst.lanes)) {
      const u32 distance = std::max(worst.offsets[lane], origin) - std::min(worst.offsets[lane], origin);
      if (distance >= 32 && distance % 32 == 0) distances.insert(distance);
    }
    std::vector<u32> rows(distances.begin(),
                          std::next(distances.begin(), std::min<std::ptrdiff_t>(std::ssize(distances), 3)));
    if (std::ranges::count(rows, bytes_of_all_banks) == 0) rows.push_back(bytes_of_all_banks);
    std::vector<LayoutChange> changes;
    for (const bool swizzles : {false, true}) {
      for (const u32 row_bytes : rows) {
        for (u32 unit = widest_; unit <= 64 && unit < row_bytes; unit *= 2) {
          if (!swizzles || std::has_single_bit(row_bytes)) changes.push_back({row_bytes, unit, swizzles});
        }
      }
    }
    return changes;
  }

  [[nodiscard]] BankCost cost_with(const LayoutChange& change) const {
    BankCost total;
    for (const SharedRequest* request : requests_) {
      const BankCost cost = cost_of(*request, change);
      total = {total.passes + cost.passes, total.conflicts + cost.conflicts};
    }
    return total;
  }

  [[nodiscard]] BankCost cost_of(const SharedRequest& request, const LayoutChange& change) const {
    // A change that breaks the alignment of 16 bytes keeps ptxas from merging accesses.
    const bool merges = change.unit % 16 == 0;
    if (merges && launch_.grid.program.sources[request.source].is_absorbed) return {};
    const u32 size = merges ? request.access.machine_size() : request.access.size;
    Lanes<Address> addresses;
    for (unsigned lane = 0; lane < warp_size; ++lane) addresses[lane] = change.moved(request.offsets[lane]);
    const double weight = launch_.counts[request.source].shared_requests / recorded_.at(request.source);
    const double conflicts = count_bank_conflicts(addresses, request.lanes, size, request.access.kind);
    return {weight * (conflicts + count_phases(addresses, request.lanes, size, request.access.kind)),
            weight * conflicts};
  }

  const LaunchFacts& launch_;
  std::vector<const SharedRequest*> requests_;
  std::unordered_map<u32, double> recorded_;  ///< The number of requests of each instruction.
  u32 widest_ = 4;
};

}  // namespace

void suggest_layout_fixes(const LaunchFacts& launch, std::span<const SharedRequest> requests,
                          KernelEstimate& estimate) {
  const Program& program = launch.grid.program;
  // The layouts that TMA and the tensor cores use cannot be changed freely.
  if (program.has_async_agents) return;
  std::map<u32, std::vector<const SharedRequest*>> by_variable;
  std::map<u32, std::set<u32>> conflicting_places;
  for (const SharedRequest& request : requests) {
    by_variable[request.variable].push_back(&request);
    const InstructionCounts& counts = launch.counts[request.source];
    const SourceInstruction& source = program.sources[request.source];
    if (!source.is_absorbed && counts.conflicts >= counts.shared_requests / 2)
      conflicting_places[request.variable].insert(source.place);
  }
  for (const auto& [variable, places] : conflicting_places) {
    const std::string fix = SharedArray(launch, by_variable[variable]).best_fix(program.shared_variables[variable]);
    for (const u32 place : places) {
      const auto line = std::ranges::find(estimate.lines, program.places[place], &LineEstimate::place);
      if (line == estimate.lines.end() || fix.empty()) continue;
      line->layout_fix += (line->layout_fix.empty() ? "" : "; and ") + fix;
    }
  }
}

}  // namespace warpgauge::engine
