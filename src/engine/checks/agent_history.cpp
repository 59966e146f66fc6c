#include "engine/checks/agent_history.hpp"

namespace warpgauge::engine {
namespace {

constexpr std::size_t least_access_limit = std::size_t{1} << 16;

}  // namespace

void AgentHistory::reset(std::size_t cell_count) {
  cells_.assign(cell_count, 0);
  sets_.assign(1, {});
  accesses_.clear();
  access_limit_ = least_access_limit;
  serial_ = 0;
}

void AgentHistory::begin(const AgentAccess& access) {
  if (accesses_.size() > access_limit_ || serial_ == ~u32{0}) drop_unused_sets();
  current_ = access;
  only_current_ = 0;
  ++serial_;
}

bool AgentHistory::repeats(const AgentAccess& newest) const {
  const bool may_race_with_itself = current_.writes() && current_.is_async();
  return newest.agent == current_.agent && newest.tick == current_.tick && newest.kind == current_.kind &&
         newest.warp == current_.warp && newest.by == current_.by && newest.lanes == current_.lanes &&
         !may_race_with_itself;
}

u32 AgentHistory::add_set(u32 first) {
  const bool is_alone = first == accesses_.size();
  if (is_alone && only_current_ != 0) return only_current_;
  accesses_.push_back(current_);
  // An access that covers a cell twice must not be compared with itself.
  const auto index = static_cast<u32>(sets_.size());
  sets_.push_back({first, static_cast<u32>(accesses_.size()) - first, serial_, index});
  if (is_alone) only_current_ = index;
  return index;
}

void AgentHistory::drop_unused_sets() {
  std::vector<u32> new_indexes(sets_.size());
  std::vector<Set> sets(1);
  std::vector<AgentAccess> accesses;
  for (u32& cell : cells_) {
    if (cell != 0 && new_indexes[cell] == 0) {
      const Set& set = sets_[cell];
      new_indexes[cell] = static_cast<u32>(sets.size());
      sets.push_back({static_cast<u32>(accesses.size()), set.count});
      accesses.insert(accesses.end(), &accesses_[set.first], &accesses_[set.first] + set.count);
    }
    cell = new_indexes[cell];
  }
  sets_ = std::move(sets);
  accesses_ = std::move(accesses);
  access_limit_ = least_access_limit + 2 * accesses_.size();
  serial_ = 0;
}

}  // namespace warpgauge::engine
