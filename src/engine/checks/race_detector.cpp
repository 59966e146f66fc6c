#include "engine/checks/race_detector.hpp"

#include <algorithm>

#include "engine/checks/race_findings.hpp"

namespace warpgauge::engine {
namespace {

constexpr std::array<u32, 4> level_bytes{128, 32, 4, 1};
constexpr u32 line_bytes = level_bytes[0];
constexpr u32 lines_per_page = 64;
constexpr u32 max_accesses = (1U << 26) - 1024;
constexpr u64 max_history_bytes = u64{15} << 30;
constexpr std::size_t max_suspects = 4096;

// The lanes in so many bytes of an access whose size is a power of two. A size of 0 gives none.
unsigned lanes_in(u64 bytes, u32 size) { return static_cast<unsigned>(bytes >> std::countr_zero(size)); }

}  // namespace

void RaceDetector::reset(const Grid& grid, u64 budget_bytes) {
  budget_bytes_ = std::min(budget_bytes, max_history_bytes);
  happens_before_.reset(grid.blocks_per_cluster, grid.warps_per_block);
  limits_met_ = 0;
  suspects_.clear();
  forget();
}

void RaceDetector::forget() {
  happens_before_.forget_releases();
  accesses_.clear();
  digests_.clear();
  cells_.clear();
  if (pages_.bucket_count() > 1024) pages_ = {};
  pages_.clear();
  recent_pages_ = {};
}

u64 RaceDetector::history_bytes() const {
  return accesses_.bytes() + digests_.bytes() + cells_.bytes() + happens_before_.bytes();
}

// A persistent kernel uses the same shared memory again and again, so most of its history is no longer referred to.
[[gnu::noinline]] void RaceDetector::make_room() {
  if (cells_.bytes() < budget_bytes_ / 2) drop_unreferenced_accesses();
  if (history_bytes() < budget_bytes_ / 4 * 3 && accesses_.size() < max_accesses / 2) return;
  finish(*grid_, *findings_);
  forget();
  limits_met_ |= memory_budget;
}

template <class Visit>
void RaceDetector::for_each_reference(ShadowCell& cell, unsigned level, const Visit& visit) {
  if (cell.children == 0) {
    for (AccessRef* reference : {&cell.write, &cell.latest, &cell.other}) visit(*reference);
    return;
  }
  for (u32 i = 0; i < level_bytes[level] / level_bytes[level + 1]; ++i)
    for_each_reference(cells_[cell.children + i], level + 1, visit);
}

void RaceDetector::drop_unreferenced_accesses() {
  if (accesses_.size() == 0) return;
  const auto visit_all = [&](const auto& visit) {
    for (const auto& [page, first] : pages_) {
      for (u32 line = 0; line < lines_per_page; ++line) for_each_reference(cells_[first + line], 0, visit);
    }
  };
  std::vector<u32> new_indexes(accesses_.size());
  visit_all([&](const AccessRef& reference) { new_indexes[reference.access] = 1; });
  u32 kept = 1, kept_digests = 0;
  new_indexes[0] = 0;
  for (u32 index = 1; index < accesses_.size(); ++index) {
    if (new_indexes[index] == 0) continue;
    Access& access = accesses_[kept] = accesses_[index];
    new_indexes[index] = kept++;
    if (access.digests == RaceEvent::none) continue;
    digests_[kept_digests] = digests_[access.digests];
    access.digests = kept_digests++;
  }
  accesses_.truncate(kept);
  digests_.truncate(kept_digests);
  visit_all([&](AccessRef& reference) { reference.access = new_indexes[reference.access]; });
}

void RaceDetector::replay(const RaceLog& log, const Grid& grid, FindingSet& findings) {
  grid_ = &grid;
  findings_ = &findings;
  for (const RaceEvent& event : log.events) {
    if (history_bytes() > budget_bytes_ || accesses_.size() > max_accesses) make_room();
    if (suspects_.size() >= max_suspects) finish(grid, findings);
    if (event.kind == RaceEvent::Kind::access) {
      record(log, event);
      if (event.traits.is_strong()) happens_before_.apply_strong_access(log, event);
    } else if (event.kind == RaceEvent::Kind::ordering_access) {
      happens_before_.apply_strong_access(log, event);
    } else if (event.kind == RaceEvent::Kind::bulk_access) {
      record(log, event);
    } else if (event.kind == RaceEvent::Kind::clock) {
      happens_before_.set_clock(log, event);
    } else if (event.kind == RaceEvent::Kind::enter_block) {
      happens_before_.enter_block(event.block);
    } else {
      happens_before_.apply(event);
    }
  }
}

void RaceDetector::finish(const Grid& grid, FindingSet& findings) {
  for (const auto& [earlier, later, address] : suspects_) {
    if (!is_flag(address)) report_race(grid, earlier, later, address, findings);
  }
  suspects_.clear();
}

bool RaceDetector::is_flag(Address address) {
  const ShadowCell* cell = &line_at(address);
  for (unsigned level = 1; cell->children != 0; ++level)
    cell = &cells_[cell->children + address % level_bytes[level - 1] / level_bytes[level]];
  return cell->is_flag != 0;
}

void RaceDetector::record(const RaceLog& log, const RaceEvent& event) {
  // Index 0 stands for no access, and for no children.
  if (accesses_.size() == 0) {
    accesses_.extend(1);
    cells_.extend(1);
  }
  current_index_ = accesses_.extend(1);
  Access& access = accesses_[current_index_];
  access = {happens_before_.current_epoch(event.warp), event.op, RaceEvent::none, event.size, event.traits};
  if (event.digests != RaceEvent::none) digests_[access.digests = digests_.extend(1)] = log.digests[event.digests];
  current_ = &access;

  const u32 size = event.size;
  if (event.kind == RaceEvent::Kind::bulk_access)
    return record({event.address, event.address + event.bulk_bytes, first_lane(event.lanes)});
  if (event.offsets == RaceEvent::none) {
    return record({event.address, event.address + u64{lane_count(event.lanes)} * size, first_lane(event.lanes)});
  }
  const Lanes<s32>& offsets = log.offsets[event.offsets];
  const auto follows = [&](unsigned lane, s32 step) {
    return lane + 1 < warp_size && has_lane(event.lanes, lane + 1) && offsets[lane + 1] == offsets[lane] + step;
  };
  for (LaneMask left = event.lanes; left != 0;) {
    const unsigned first = first_lane(left);
    unsigned last = first;
    while (follows(last, static_cast<s32>(size))) ++last;
    const Address begin = event.address + s64{offsets[first]};
    record({begin, begin + u64{last - first + 1} * size, first});
    // When many lanes read one address, recording the first and the last is enough to find a race with any of them.
    while (!event.traits.writes() && follows(last, 0) && follows(last + 1, 0)) ++last;
    left &= ~static_cast<LaneMask>(low_mask(last + 1));
  }
}

void RaceDetector::record(const Span& span) {
  // A strided access comes here one word at a time, and usually finds the line already split into words.
  if (span.end - span.begin == 4 && current_->size == 4) {
    const ShadowCell& line = line_at(span.begin);
    const u32 words =
        line.children != 0 ? cells_[line.children + span.begin % line_bytes / level_bytes[1]].children : 0;
    ShadowCell* word = words != 0 ? &cells_[words + span.begin % level_bytes[1] / 4] : nullptr;
    if (word != nullptr && word->children == 0 && update(*word, span.begin, 4, {current_index_, span.first_lane}))
      return;
  }
  for (Address line = span.begin / line_bytes * line_bytes; line < span.end; line += line_bytes) {
    visit(line_at(line), 0, line, span);
  }
}

RaceDetector::ShadowCell& RaceDetector::line_at(Address address) {
  const u64 line = address / line_bytes;
  const u64 page = line / lines_per_page;
  auto& [recent_page, lines] = recent_pages_[mix(page, 0) % recent_pages_.size()];
  if (recent_page != page) {
    const auto [known, is_new] = pages_.try_emplace(page);
    if (is_new) {
      known->second = cells_.extend(lines_per_page);
      std::fill_n(&cells_[known->second], lines_per_page, ShadowCell{});
    }
    recent_page = page;
    lines = &cells_[known->second];
  }
  return lines[line % lines_per_page];
}

void RaceDetector::visit(ShadowCell& cell, unsigned level, Address base, const Span& span) {
  const u32 bytes = level_bytes[level];
  if (cell.children == 0) {
    if (span.begin <= base && base + bytes <= span.end) {
      const unsigned lane = span.first_lane + lanes_in(base - span.begin, current_->size);
      if (update(cell, base, bytes, {current_index_, lane})) return;
    }
    split(cell, level);
  }
  const u32 child_bytes = level_bytes[level + 1];
  ShadowCell* children = &cells_[cell.children];
  const Address end = std::min(span.end, base + bytes);
  for (Address child = std::max(span.begin, base) & ~Address{child_bytes - 1}; child < end; child += child_bytes) {
    visit(children[lanes_in(child - base, child_bytes)], level + 1, child, span);
  }
}

void RaceDetector::split(ShadowCell& cell, unsigned level) {
  const u32 child_bytes = level_bytes[level + 1];
  const u32 count = lanes_in(level_bytes[level], child_bytes);
  const u32 first = cells_.extend(count);
  ShadowCell* children = &cells_[first];
  std::fill_n(children, count, cell);
  for (const auto current : {&ShadowCell::write, &ShadowCell::latest, &ShadowCell::other}) {
    if ((cell.*current).access == 0) continue;
    const u32 size = accesses_[(cell.*current).access].size;
    for (u32 i = 1; i < count; ++i)
      (children[i].*current).lane = (cell.*current).lane + lanes_in(u64{i} * child_bytes, size);
  }
  cell.children = first;
}

std::optional<Ordering> RaceDetector::order_of(AccessRef earlier, AccessRef current, u32 bytes) const {
  const Access& before = accesses_[earlier.access];
  const Access& now = *current_;
  const bool one_lane_each = (bytes <= before.size || before.size == 0) && (bytes <= now.size || now.size == 0);
  if (before.by.block == now.by.block && before.by.warp == now.by.warp) {
    if (earlier.lane == current.lane && (one_lane_each || before.size == now.size)) return Ordering::by_barrier;
    // Several lanes wrote the same value, and the reader is most likely one of them.
    if (earlier.repeated != 0 && !now.traits.writes()) return Ordering::by_barrier;
  }
  // It is enough for a reader to follow one of the lanes that wrote the same value, as when lane 0 signals for all.
  if (earlier.repeated != 0 && !now.traits.writes() && one_lane_each) [[unlikely]] {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const Ordering order = happens_before_.ordering_of(before.by, lane, false, now.by.warp, current.lane);
      if (order != Ordering::none) return order;
    }
  }
  const unsigned any = HappensBefore::any_lane;
  const Ordering order =
      happens_before_.ordering_of(before.by, one_lane_each ? earlier.lane : any, !before.traits.writes(), now.by.warp,
                                  one_lane_each ? current.lane : any);
  const bool holds_for_all = order != Ordering::none && order < Ordering::unfenced_wait;
  return one_lane_each || holds_for_all ? std::optional(order) : std::nullopt;
}

// Whether two accesses would race if nothing ordered them.
RaceDetector::Conflict RaceDetector::conflict_with(AccessRef earlier, Address address) const {
  const Access& before = accesses_[earlier.access];
  const AccessTraits a = before.traits;
  const AccessTraits b = current_->traits;
  if (!a.writes() && !b.writes()) return Conflict::none;
  if (!a.is_strong() || !b.is_strong()) return Conflict::certain;
  const bool same_block = before.by.block == current_->by.block;
  if (!same_block && (a.block_scope || b.block_scope)) return Conflict::certain;
  // Old warp-synchronous code assumes that a warp's lanes run in lockstep. It is recognized by its use of volatile
  // shared memory within one warp, with no spin-wait, and it races even where it only compares what it reads.
  if (a.is_volatile() && b.is_volatile() && !a.polls() && !b.polls() && before.by.warp == current_->by.warp &&
      window_of(address) == Window::shared && !happens_before_.has_polled(before.by.warp))
    return Conflict::certain;
  if (a.reads_flag() || b.reads_flag()) return Conflict::none;
  // A volatile load is the usual way to read what atomics update, so only a volatile store can conflict.
  const auto overwrites = [](AccessTraits store, AccessTraits other) {
    return store.is_volatile() && store.writes() && (other.is_volatile() || other.kind == AccessKind::atomic);
  };
  return overwrites(a, b) || overwrites(b, a) ? Conflict::unless_flag : Conflict::none;
}

bool RaceDetector::same_value(AccessRef earlier, AccessRef current) const {
  if (earlier.access == 0 || current_->digests == RaceEvent::none) return false;
  const Access& before = accesses_[earlier.access];
  return before.digests != RaceEvent::none && before.size == current_->size &&
         digests_[before.digests][earlier.lane] == digests_[current_->digests][current.lane];
}

// Checks the current access against a cell and records it there. Returns false, and changes nothing, if the bytes of
// the cell need different answers, so that the caller must split it.
[[gnu::always_inline]] inline bool RaceDetector::update(ShadowCell& cell, Address base, u32 bytes, AccessRef current) {
  const AccessTraits traits = current_->traits;
  const bool is_untouched = cell.write.access == 0 && cell.latest.access == 0 && cell.other.access == 0;
  if (!is_untouched || traits.is_strong() || traits.reads_flag())
    return update_with_history(cell, base, bytes, current);
  (traits.kind == AccessKind::store ? cell.write : cell.latest) = current;
  return true;
}

bool RaceDetector::update_with_history(ShadowCell& cell, Address base, u32 bytes, AccessRef current) {
  const std::array<AccessRef, 3> earlier{cell.write, cell.latest, cell.other};
  std::array<Ordering, 3> orders{};
  u32 doubtful = 0;
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    if (earlier[i].access == 0) continue;
    const std::optional<Ordering> order = order_of(earlier[i], current, bytes);
    orders[i] = order.value_or(Ordering::none);
    if (orders[i] == Ordering::by_barrier || conflict_with(earlier[i], base) == Conflict::none) continue;
    if (!order) return false;
    doubtful |= 1U << i;
  }
  const AccessTraits traits = current_->traits;
  if (traits.reads_flag()) cell.is_flag = 1;
  for (const unsigned i : EachLane(doubtful)) {
    // A write of the value that is already there cannot change what any thread reads.
    const auto writes = [&](AccessRef one) { return one.access != 0 && accesses_[one.access].traits.writes(); };
    const bool repeats = same_value(writes(cell.latest) ? cell.latest : cell.write, current);
    if (repeats && orders[i] == Ordering::none) current.repeated = 1;
    if (!repeats) judge(cell, earlier[i], current, orders[i], base);
  }

  if (traits.kind == AccessKind::store && !traits.is_strong()) {
    cell.write = current;
    if (current.repeated != 0) return true;
    cell.latest = cell.other = {};
    cell.lost_access = 0;
    return true;
  }
  // A strong read has observed the strong accesses before it, so whatever is ordered after the read is also ordered
  // after them.
  const auto superseded = [&](std::size_t i) {
    if (earlier[i].access == 0) return true;
    const AccessTraits before = accesses_[earlier[i].access].traits;
    if (traits.acquires() && before.is_strong() && (traits.kind == AccessKind::atomic || traits.polls())) return true;
    return orders[i] != Ordering::none && (traits.writes() || !before.writes());
  };
  if (superseded(2)) {
    cell.other = superseded(1) ? AccessRef{} : cell.latest;
  } else if (!superseded(1)) {
    cell.lost_access = 1;
  }
  cell.latest = current;
  return true;
}

// Handles two conflicting accesses that no barrier orders.
void RaceDetector::judge(const ShadowCell& cell, AccessRef earlier, AccessRef current, Ordering order,
                         Address address) {
  const bool is_certain = conflict_with(earlier, address) == Conflict::certain;
  if (!is_certain && cell.is_flag != 0) return;
  const RacingAccess before = side_of(earlier), now = side_of(current);
  if (order == Ordering::none && is_certain) return report_race(*grid_, before, now, address, *findings_);
  if (order == Ordering::none) return suspects_.push_back({before, now, address});

  if (order == Ordering::assumed) limits_met_ |= flags_per_thread;
  if (cell.lost_access != 0 && now.traits.writes() && !before.traits.writes()) limits_met_ |= readers_per_byte;
  // Outside a lock, only a cached load can go wrong: a store cannot be made before the branch that guards it.
  const bool may_be_stale = !now.traits.writes() && now.traits.purpose == ReadPurpose::none;
  if (order == Ordering::unfenced_lock || (order == Ordering::unfenced_wait && may_be_stale))
    report_missing_acquire(*grid_, now, before, address, *findings_);
  if (order == Ordering::unfenced_other_lock) report_missing_acquire(*grid_, before, now, address, *findings_);
}

RacingAccess RaceDetector::side_of(AccessRef access) const {
  const Access& made = accesses_[access.access];
  return {made.op, made.by.block, made.by.warp * warp_size + access.lane, made.size, made.traits};
}

}  // namespace warpgauge::engine
