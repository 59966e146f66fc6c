// Random logs of global accesses, whose conflicts are also worked out byte by byte.

#include "engine/checks/conflict_filter.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <random>

namespace warpgauge::engine {
namespace {

class ByteHistory {
 public:
  /// Returns whether the access conflicts with an earlier one.
  bool add(u64 thread, AccessKind kind, Address begin, u32 size) {
    bool conflicts = false;
    for (Address byte = begin; byte < begin + size; ++byte) {
      for (const auto& [other, other_kind] : accesses_[byte])
        conflicts |= other != thread && (kind != other_kind || kind == AccessKind::store);
      accesses_[byte].emplace_back(thread, kind);
    }
    return conflicts;
  }

 private:
  std::map<Address, std::vector<std::pair<u64, AccessKind>>> accesses_;
};

TEST(ConflictFilter, NeverPassesAConflictAndPassesMostOtherLogs) {
  std::mt19937 random(3);
  const auto pick = [&](std::initializer_list<u32> choices) { return choices.begin()[random() % choices.size()]; };
  ConflictFilter filter;
  int harmless = 0, passed = 0;
  constexpr int launches = 4000;
  for (int launch = 0; launch < launches; ++launch) {
    filter.reset();
    ByteHistory history;
    std::deque<Lanes<s32>> offsets;
    RaceEvent access;
    u32 stride = 0;
    u64 block = 0;
    bool has_conflict = false, has_passed = true;
    for (int i = 0; i < 4 && has_passed; ++i) {
      // Each access keeps most properties of the one before, so that many repeat a request or nearly do.
      const auto changes = [&] { return i == 0 || random() % 6 == 0; };
      if (changes()) block = pick({0, 1});
      if (changes()) access.warp = pick({0, 1});
      if (changes()) access.size = pick({1, 2, 4, 4, 16});
      if (changes()) access.lanes = pick({all_lanes, all_lanes, 0xffff, 0xff00, 1});
      if (changes()) stride = pick({1, 1, 1, 2, 0, 600});
      // These straddle a line, a page and a directory of the filter.
      if (changes() || random() % 2 == 0) access.address = (Address{1} << 32) - 64 + 16 * pick({0, 1, 64, 512, 5000});
      access.traits = AccessTraits::of(static_cast<AccessKind>(pick({0, 0, 0, 1, 1, 2})));
      access.offsets = stride == 1 ? RaceEvent::none : 0;
      Lanes<s32>& own = offsets.emplace_back();
      for (const unsigned lane : EachLane(access.lanes)) {
        own[lane] = static_cast<s32>((lane - first_lane(access.lanes)) * stride * access.size);
        const u64 thread = (block * 2 + access.warp) * warp_size + lane;
        has_conflict |= history.add(thread, access.traits.kind, access.address + own[lane], access.size);
      }
      const std::array<RaceEvent, 2> events{{{.kind = RaceEvent::Kind::enter_block, .block = block}, access}};
      has_passed = filter.add(events, {&own, 1});
    }
    ASSERT_FALSE(has_passed && has_conflict) << "launch " << launch;
    harmless += has_conflict ? 0 : 1;
    passed += has_passed ? 1 : 0;
  }
  EXPECT_LT(harmless, launches * 9 / 10);
  EXPECT_GT(passed, harmless / 2);
}

}  // namespace
}  // namespace warpgauge::engine
