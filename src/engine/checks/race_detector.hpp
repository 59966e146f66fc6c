#pragma once

#include <unordered_map>

#include "engine/checks/happens_before.hpp"
#include "engine/checks/paged_vector.hpp"
#include "engine/checks/race_findings.hpp"
#include "engine/findings/findings.hpp"

namespace warpgauge::engine {

/// Replays a RaceLog against shadow memory, and reports the races in it. race_check.hpp has the overview.
///
/// For each byte, the shadow memory keeps the last plain write and two later accesses that need not be ordered with
/// each other, such as reads and atomics. One ShadowCell covers a 128-byte line. It splits into cells of 32, 4 and
/// finally 1 byte only where accesses are irregular, so a coalesced request costs one cell. A new access is compared
/// with the three in each cell that it covers, and is a race if it conflicts with one that HappensBefore does not order
/// before it.
///
/// Volatile accesses race like plain ones, unless their location is a flag: one that some thread polls or tests. That
/// thread may come later in the replay, so such races are held back until finish().
class RaceDetector {
 public:
  /// The ways in which the bounded history can hide a race.
  enum Limit : u8 { memory_budget = 1, flags_per_thread = 2, readers_per_byte = 4 };

  /// Clears the history. Whenever the accesses that it refers to outgrow `budget_bytes` they are dropped, and races
  /// with them are missed.
  void reset(const Grid& grid, u64 budget_bytes);
  void enter_block(u64 block) { happens_before_.enter_block(block); }
  void replay(const RaceLog& log, const Grid& grid, FindingSet& findings);
  /// Reports the races that were held back.
  void finish(const Grid& grid, FindingSet& findings);
  /// The Limit bits that have mattered since reset().
  [[nodiscard]] u8 limits_met() const { return limits_met_; }

 private:
  // One logged request.
  struct Access {
    AccessEpoch by;
    const Op* op = nullptr;
    u32 digests = RaceEvent::none;
    u8 size = 0;  ///< 0 for a bulk access, all of whose bytes belong to one lane.
    AccessTraits traits{};
  };
  // Refers to a logged request, and to its lane that accessed the cell's first byte.
  struct AccessRef {
    u32 access : 26;  ///< 0 for none.
    u32 lane : 5;
    u32 repeated : 1;  ///< Other threads wrote the same value.
  };
  struct ShadowCell {
    AccessRef write{};
    AccessRef latest{};
    AccessRef other{};
    u32 children : 30 = 0;  ///< The first of the cells that it has split into.
    u32 is_flag : 1 = 0;
    u32 lost_access : 1 = 0;  ///< An access had to be dropped, although no remembered one is ordered after it.
  };
  // Neighbouring lanes of the current access that touch neighbouring bytes.
  struct Span {
    Address begin;
    Address end;
    unsigned first_lane;
  };
  enum class Conflict : u8 { none, unless_flag, certain };
  struct Suspect {
    RacingAccess earlier;
    RacingAccess later;
    Address address;
  };

  [[nodiscard]] u64 history_bytes() const;
  void make_room();
  /// Calls `visit` with each reference to an access in a cell and in its descendants.
  template <class Visit>
  void for_each_reference(ShadowCell& cell, unsigned level, const Visit& visit);
  void drop_unreferenced_accesses();
  void forget();
  void record(const RaceLog& log, const RaceEvent& event);
  void record(const Span& span);
  ShadowCell& line_at(Address address);
  void visit(ShadowCell& cell, unsigned level, Address base, const Span& span);
  void split(ShadowCell& cell, unsigned level);
  bool update(ShadowCell& cell, Address base, u32 bytes, AccessRef current);
  bool update_with_history(ShadowCell& cell, Address base, u32 bytes, AccessRef current);
  /// Returns nothing if the answer may differ between the lanes that cover these bytes.
  [[nodiscard]] std::optional<Ordering> order_of(AccessRef earlier, AccessRef current, u32 bytes) const;
  [[nodiscard]] Conflict conflict_with(AccessRef earlier, Address address) const;
  [[nodiscard]] bool same_value(AccessRef earlier, AccessRef current) const;
  void judge(const ShadowCell& cell, AccessRef earlier, AccessRef current, Ordering order, Address address);
  [[nodiscard]] RacingAccess side_of(AccessRef access) const;
  bool is_flag(Address address);

  HappensBefore happens_before_;
  u64 budget_bytes_ = 0;
  u8 limits_met_ = 0;
  std::vector<Suspect> suspects_;
  PagedVector<Access, 512> accesses_;
  PagedVector<ValueDigests, 256> digests_;
  PagedVector<ShadowCell, 2048> cells_;
  std::unordered_map<u64, u32> pages_;  ///< Maps a page number to the cell of the page's first line.
  std::array<std::pair<u64, ShadowCell*>, 16> recent_pages_{};

  // These are valid only during a replay.
  const Grid* grid_ = nullptr;
  FindingSet* findings_ = nullptr;
  const Access* current_ = nullptr;
  u32 current_index_ = 0;
};

}  // namespace warpgauge::engine
