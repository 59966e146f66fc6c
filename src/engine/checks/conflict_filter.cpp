#include "engine/checks/conflict_filter.hpp"

#include <algorithm>

namespace warpgauge::engine {
namespace {

constexpr u64 filter_line_bytes = 128;
constexpr u64 bytes_per_bit = 2;
constexpr u32 filter_page_lines = 64;

std::size_t hash_of(u64 value) { return value * 0x9e3779b97f4a7c15 >> 32; }

// Atomics of block scope race with those of other blocks, and a volatile store can race with an atomic.
bool is_device_atomic(AccessTraits traits) { return traits.kind == AccessKind::atomic && !traits.block_scope; }

}  // namespace

void ConflictFilter::reset() {
  logged_bytes_ = 0;
  if (lines_.size() == 0) return;
  recent_requests_ = {};
  for (Runs& runs : recent_runs_) runs.offsets = nullptr;
  lines_.clear();
  directories_ = {};
  recent_directories_ = {};
}

[[gnu::flatten]] bool ConflictFilter::add(std::span<const RaceEvent> events, std::span<const Lanes<s32>> offsets) {
  using Kind = RaceEvent::Kind;
  for (const RaceEvent& event : events) {
    if (event.kind != Kind::block_barrier) logged_bytes_ += sizeof event;
    if (event.digests != RaceEvent::none) logged_bytes_ += sizeof(ValueDigests);
    if (event.kind == Kind::access || event.kind == Kind::ordering_access) {
      const bool is_contiguous = event.offsets == RaceEvent::none;
      if (!is_contiguous) logged_bytes_ += sizeof(Lanes<s32>);
      if (event.kind == Kind::access && !add_access(event, is_contiguous ? nullptr : &offsets[event.offsets]))
        return false;
    } else if (event.kind == Kind::enter_block) {
      block_ = event.block;
    } else if (event.kind == Kind::bulk_access) {
      const Address end = event.address + event.bulk_bytes;
      if (!(event.traits.writes() ? mark<Use::write>(event.address, end) : mark<Use::read>(event.address, end)))
        return false;
    }
  }
  return true;
}

bool ConflictFilter::add_access(const RaceEvent& event, const Lanes<s32>* offsets) {
  if (is_device_atomic(event.traits)) return mark<Use::atomic>(event, offsets);
  // A repeated read adds nothing, because a write by another thread in between has already been found.
  if (repeats(event, offsets)) return !event.traits.writes() || mark<Use::repeated_write>(event, offsets);
  return event.traits.writes() ? mark<Use::write>(event, offsets) : mark<Use::read>(event, offsets);
}

bool ConflictFilter::repeats(const RaceEvent& event, const Lanes<s32>* offsets) {
  RecentRequest& recent = recent_requests_[hash_of(event.address) % recent_requests_.size()];
  if (recent.address == event.address && recent.block == block_ && recent.warp == event.warp &&
      recent.lanes == event.lanes && recent.size == event.size) {
    if (recent.offsets == offsets) return true;
    if (recent.offsets != nullptr && offsets != nullptr && *recent.offsets == *offsets) return true;
  }
  recent = {event.address, block_, offsets, event.lanes, event.warp, event.size};
  return false;
}

const ConflictFilter::Runs& ConflictFilter::runs_of(const RaceEvent& event, const Lanes<s32>& offsets) {
  Runs& runs = recent_runs_[event.offsets % recent_runs_.size()];
  if (runs.offsets == &offsets && runs.lanes == event.lanes && runs.size == event.size) return runs;
  u32 count = 0;
  for (const unsigned lane : EachLane(event.lanes)) {
    const std::pair<s32, s32> range{offsets[lane], offsets[lane] + event.size};
    if (count != 0 && runs.ranges[count - 1].second == range.first) {
      runs.ranges[count - 1].second = range.second;
    } else if (count < 2 || runs.ranges[count - 1] != range || runs.ranges[count - 2] != range) {
      // Two lanes are enough to show that an address is shared.
      runs.ranges[count++] = range;
    }
  }
  runs.offsets = &offsets;
  runs.lanes = event.lanes;
  runs.size = event.size;
  runs.count = count;
  return runs;
}

template <ConflictFilter::Use use>
bool ConflictFilter::mark(const RaceEvent& event, const Lanes<s32>* offsets) {
  if (offsets == nullptr) return mark<use>(event.address, event.address + u64{lane_count(event.lanes)} * event.size);
  const Runs& runs = runs_of(event, *offsets);
  bool is_clear = true;
  for (const auto& [begin, end] : std::span(runs.ranges.data(), runs.count))
    is_clear &= mark<use>(event.address + s64{begin}, event.address + s64{end});
  return is_clear;
}

// A range is rounded outward to whole bits, which can only add conflicts.
template <ConflictFilter::Use use>
bool ConflictFilter::mark(Address begin, Address end) {
  u64 conflicts = 0;
  while (begin < end) {
    const Address last = std::min(begin | (filter_line_bytes - 1), end - 1);
    const u64 bits = (~u64{0} << begin % filter_line_bytes / bytes_per_bit) &
                     (~u64{0} >> (63 - last % filter_line_bytes / bytes_per_bit));
    Line& line = line_at(begin);
    if constexpr (use == Use::read) {
      conflicts |= line.written & bits;
      line.shared |= line.touched & bits;
    } else if constexpr (use == Use::atomic) {
      conflicts |= line.touched & ~(line.written & line.shared) & bits;
      line.shared |= bits;
    } else {
      conflicts |= (use == Use::write ? line.touched : line.shared) & bits;
    }
    if constexpr (use != Use::repeated_write) line.touched |= bits;
    if constexpr (use != Use::read) line.written |= bits;
    begin = last + 1;
  }
  return conflicts == 0;
}

ConflictFilter::Line& ConflictFilter::line_at(Address address) {
  const u64 line = address / filter_line_bytes, page = line / filter_page_lines;
  const u64 number = page / std::tuple_size_v<Directory>;
  auto& [recent_number, directory] = recent_directories_[hash_of(number) % recent_directories_.size()];
  if (recent_number != number || directory == nullptr) [[unlikely]] {
    directory = &find_directory(number);
    recent_number = number;
  }
  Line*& lines = (*directory)[page % directory->size()];
  if (lines == nullptr) [[unlikely]]
    lines = add_page();
  return lines[line % filter_page_lines];
}

[[gnu::noinline]] ConflictFilter::Directory& ConflictFilter::find_directory(u64 number) { return directories_[number]; }

[[gnu::noinline]] ConflictFilter::Line* ConflictFilter::add_page() {
  Line* lines = &lines_[lines_.extend(filter_page_lines)];
  std::fill_n(lines, filter_page_lines, Line{});
  return lines;
}

}  // namespace warpgauge::engine
