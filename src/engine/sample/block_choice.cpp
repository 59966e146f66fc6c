#include "engine/sample/block_choice.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/cost/access_meter.hpp"

namespace warpgauge::engine {
namespace {

constexpr u64 essential_draws = 2;

/// A larger budget allows more blocks, even if each is short.
u64 draws_for(const Grid& grid) { return std::clamp<u64>(grid.options.sample_budget >> 17, 16, 512); }

bool may_wait_for_other_blocks(const Program& program) {
  return std::ranges::any_of(program.functions, [](const Function& function) {
    return std::ranges::any_of(function.infos, [](const OpInfo& info) {
      return info.access.space != ptx::Space::shared && info.access.kind == AccessKind::load &&
             info.access.purpose >= ReadPurpose::poll;
    });
  });
}

class ClusterChooser {
 public:
  explicit ClusterChooser(const Grid& grid)
      : grid_(grid),
        count_(grid.cluster_count()),
        extents_{grid.config.grid.x / grid.cluster_size.x, grid.config.grid.y / grid.cluster_size.y,
                 grid.config.grid.z / grid.cluster_size.z} {}

  std::vector<ChosenCluster> first_ones() {
    for (u64 number = 0; number < 4 * draws_for(grid_); ++number) add({number, number <= essential_draws, number != 0});
    return std::move(chosen_);
  }

  std::vector<ChosenCluster> spread_ones() {
    add({0, true});
    add({count_ - 1, true});
    for (u64 draw = 0; draw < essential_draws; ++draw) add({drawn(draw), true, true});
    for (const Probe& probe : probes_of(grid_)) {
      if (probe.distance == 1) add({probe.cluster, true});
    }
    add_overflow_points();
    std::vector<u64> others = corners_and_edges();
    const std::vector<Probe> probes = probes_of(grid_);
    for (u64 i = 0; i < std::max({draws_for(grid_), others.size(), probes.size()}); ++i) {
      if (i < probes.size()) add({probes[i].cluster});
      if (i < others.size()) add({others[i]});
      const u64 number = drawn(essential_draws + i);
      add({number, false, true});
      // Blocks that race are most often neighbours.
      add({number + (i % 2 == 0 ? 1 : extents_[0])});
    }
    // A small grid runs whole if the budget allows.
    for (u64 number = 0; number < count_ && count_ <= 4 * draws_for(grid_); ++number) add({number});
    return std::move(chosen_);
  }

 private:
  void add(ChosenCluster cluster) {
    if (cluster.number < count_ && taken_.insert(cluster.number).second) chosen_.push_back(cluster);
  }

  [[nodiscard]] u64 number_at(const std::array<u64, 3>& at) const {
    return at[0] + extents_[0] * (at[1] + extents_[1] * at[2]);
  }

  /// Multiples of irrational numbers cover each axis more evenly than random numbers do.
  [[nodiscard]] u64 drawn(u64 draw) const {
    constexpr std::array steps = {0.6180339887, 0.4142135624, 0.7320508076};
    std::array<u64, 3> at{};
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      const double fraction = std::fmod(0.1 + steps[axis] * static_cast<double>(draw + 1), 1);
      at[axis] = static_cast<u64>(fraction * static_cast<double>(extents_[axis]));
    }
    return number_at(at);
  }

  /// Along each axis, the first, the middle and the last cluster, in all combinations.
  [[nodiscard]] std::vector<u64> corners_and_edges() const {
    std::vector<u64> numbers;
    for (u64 choice = 0; choice < 27; ++choice) {
      std::array<u64, 3> at{};
      for (u64 axis = 0, rest = choice; axis < at.size(); ++axis, rest /= 3)
        at[axis] = std::array<u64, 3>{extents_[axis] - 1, 0, extents_[axis] / 2}[rest % 3];
      if (std::ranges::count(numbers, number_at(at)) == 0) numbers.push_back(number_at(at));
    }
    return numbers;
  }

  /// If the blocks go through the threads or a buffer in order, these are where an index or a byte offset wraps.
  void add_overflow_points() {
    std::set<u64> totals = {grid_.config.grid.volume() * grid_.threads_per_block};
    for (const Allocation* allocation : grid_.memory.live())
      totals.insert({allocation->info.size, allocation->info.size / std::max(allocation->info.element_size, 1U)});
    for (const u64 total : totals) {
      for (const double limit : {0x1p31, 0x1p32}) {
        if (static_cast<double>(total) <= limit) continue;
        const auto number = static_cast<u64>(limit / static_cast<double>(total) * static_cast<double>(count_));
        add({number, true});
        add({number + 1});
      }
    }
  }

  const Grid& grid_;
  const u64 count_;
  const std::array<u64, 3> extents_;
  std::set<u64> taken_;
  std::vector<ChosenCluster> chosen_;
};

}  // namespace

std::vector<ChosenCluster> choose_clusters(const Grid& grid) {
  ClusterChooser chooser(grid);
  return may_wait_for_other_blocks(grid.program) ? chooser.first_ones() : chooser.spread_ones();
}

}  // namespace warpgauge::engine
