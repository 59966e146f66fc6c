#include "engine/checks/private_word_filter.hpp"

#include <algorithm>
#include <cstring>

#include "engine/memory/shared_memory.hpp"
#include "engine/options.hpp"

namespace warpgauge::engine {

namespace {

/// A round has a number for each thread, and one more for a word to which several threads wrote the same value.
constexpr u32 round_length = 2 * limits::threads_per_block;

s64 offset_in_block(const RaceEvent& event, const SharedMemory& shared) {
  return shared.offset_of(*shared.region_near(event.address), event.address);
}

constexpr std::size_t max_remembered_log_bytes = 64 << 10;

// Each lane of a Triton reduction stores the warp's result to the same word.
bool may_repeat_value(const RaceLog& log, const RaceEvent& event) {
  if (event.size != 4 || event.digests == RaceEvent::none || event.offsets == RaceEvent::none) return false;
  return event.lanes == all_lanes && log.offsets[event.offsets][1] == 0;
}

template <class T>
bool have_same_bytes(const std::vector<T>& a, const LogBuffer<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.begin(), a.size() * sizeof(T)) == 0);
}

}  // namespace

[[gnu::noinline]] bool PrivateWordFilter::all_private(const RaceLog& log, const SharedMemory& shared) {
  if (log.events.empty()) return true;
  const RaceEvent& last = log.events.back();
  PassedLog& passed = passed_[mix(mix(reinterpret_cast<std::uintptr_t>(last.op), last.address), log.events.size())];
  if (have_same_bytes(passed.events, log.events) && have_same_bytes(passed.offsets, log.offsets)) return true;
  if (!claim_all(log, shared)) return false;
  if (log.bytes() <= max_remembered_log_bytes && !depends_on_values(log)) {
    passed.events.assign(log.events.begin(), log.events.end());
    passed.offsets.assign(log.offsets.begin(), log.offsets.end());
  }
  return true;
}

[[gnu::noinline]] bool PrivateWordFilter::depends_on_values(const RaceLog& log) {
  return std::ranges::any_of(log.events, [&](const RaceEvent& event) { return may_repeat_value(log, event); });
}

bool PrivateWordFilter::claim_all(const RaceLog& log, const SharedMemory& shared) {
  round_start_ += round_length;
  if (round_start_ == 0 || owners_.empty()) {
    owners_.assign(shared.contents().size() * warp_size, 0);
    digests_.resize(owners_.size());
    round_start_ = round_length;
  }
  const auto is_access = [](const RaceEvent& event) { return event.kind == RaceEvent::Kind::access; };
  return std::all_of(log.events.begin(), log.events.end(),
                     [&](const RaceEvent& event) {
                       return !is_access(event) || !event.traits.writes() ||
                              (may_repeat_value(log, event) ? claim_for_value(log, event, shared)
                                                            : claim<true>(log, event, shared));
                     }) &&
         std::all_of(log.events.begin(), log.events.end(), [&](const RaceEvent& event) {
           return !is_access(event) || event.traits.writes() || claim<false>(log, event, shared);
         });
}

bool PrivateWordFilter::claim_for_value(const RaceLog& log, const RaceEvent& event, const SharedMemory& shared) {
  const s64 origin = offset_in_block(event, shared);
  const Lanes<s32>& offsets = log.offsets[event.offsets];
  const ValueDigests& digests = log.digests[event.digests];
  const auto word_of = [&](unsigned lane) { return static_cast<u64>(origin + offsets[lane]) / 4; };
  // Only the lanes of one store may share a word, since a thread that stored earlier may have stored another value too.
  for (const unsigned lane : EachLane(event.lanes)) {
    if (owners_[word_of(lane)] >= round_start_) return claim<true>(log, event, shared);
  }
  for (const unsigned lane : EachLane(event.lanes)) {
    const u64 word = word_of(lane);
    const bool is_shared = owners_[word] >= round_start_;
    if (is_shared && digests_[word] != digests[lane]) return false;
    owners_[word] = round_start_ + (is_shared ? limits::threads_per_block : event.warp * warp_size + lane);
    digests_[word] = digests[lane];
  }
  return true;
}

template <bool writes>
bool PrivateWordFilter::claim(const RaceLog& log, const RaceEvent& event, const SharedMemory& shared) {
  const s64 origin = offset_in_block(event, shared);
  const u32 round_start = round_start_;
  const u32 first_thread = round_start + event.warp * warp_size;
  u32 clashes = 0;
  const auto touch = [&](u32& owner, u32 thread) {
    clashes |= static_cast<u32>(owner >= round_start) & static_cast<u32>(owner != thread);
    if constexpr (writes) owner = thread;
  };
  const bool is_contiguous = event.offsets == RaceEvent::none;
  if (is_contiguous && event.lanes == all_lanes && event.size == 4) {
    u32* owners = &owners_[origin / 4];
    for (unsigned lane = 0; lane < warp_size; ++lane) touch(owners[lane], first_thread + lane);
    return clashes == 0;
  }
  const s32* offsets = is_contiguous ? nullptr : log.offsets[event.offsets].data();
  const unsigned first = first_lane(event.lanes);
  const u32 size = event.size;
  u32* const owners = owners_.data();
  if (size == 16) {
    using Four [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = u32;
    Four clashing{};
    for (const unsigned lane : EachLane(event.lanes)) {
      const s64 offset = is_contiguous ? s64{(lane - first) * size} : s64{offsets[lane]};
      Four& four = *reinterpret_cast<Four*>(&owners[static_cast<u64>(origin + offset) / 4]);
      const Four thread = Four{} + (first_thread + lane);
      clashing |= reinterpret_cast<Four>((four >= round_start) & (four != thread));
      if constexpr (writes) four = thread;
    }
    return (clashing[0] | clashing[1] | clashing[2] | clashing[3]) == 0;
  }
  for (u32 byte = 0; byte < size; byte += 4) {
    for (const unsigned lane : EachLane(event.lanes)) {
      const s64 offset = is_contiguous ? s64{(lane - first) * size} : s64{offsets[lane]};
      touch(owners[static_cast<u64>(origin + offset + byte) / 4], first_thread + lane);
    }
  }
  return clashes == 0;
}

}  // namespace warpgauge::engine
