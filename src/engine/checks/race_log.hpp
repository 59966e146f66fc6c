#pragma once

#include <vector>

#include "engine/checks/cluster_clocks.hpp"
#include "engine/memory/request.hpp"

namespace warpgauge::engine {

/// The properties of an access that the race check needs, apart from its address.
struct AccessTraits {
  AccessKind kind : 2;
  MemoryAccess::Strength strength : 2;
  bool block_scope : 1;
  ReadPurpose purpose : 3;

  static AccessTraits of(AccessKind kind, MemoryAccess::Strength strength = MemoryAccess::Strength::weak) {
    AccessTraits traits{};
    traits.kind = kind;
    traits.strength = strength;
    return traits;
  }

  [[nodiscard]] bool writes() const { return kind != AccessKind::load; }
  [[nodiscard]] bool acquires() const { return purpose >= ReadPurpose::data; }
  [[nodiscard]] bool reads_flag() const { return purpose >= ReadPurpose::decision; }
  [[nodiscard]] bool polls() const { return purpose >= ReadPurpose::poll; }
  [[nodiscard]] bool is_volatile() const { return strength == MemoryAccess::Strength::is_volatile; }
  [[nodiscard]] bool is_strong() const { return strength != MemoryAccess::Strength::weak; }
};

struct RaceEvent {
  enum class Kind : u8 {
    enter_block,  ///< The events that follow belong to the block whose number is in `address`.
    leave_block,
    access,
    bulk_access,      ///< One lane accesses as many bytes as `offsets` says.
    ordering_access,  ///< A volatile or atomic access that is logged only because it may order other accesses.
    block_barrier,
    synchronize_lanes,
    converge_lanes,
    block_fence,
    device_fence,
    /// These two pass on flags and fences through the barrier object at `address`. Clocks order the accesses
    /// themselves.
    arrive,
    wait,
    clock,  ///< The warp's tick is now `address`. Unless `offsets` is none, it is the index of the warp's new clock.
  };
  static constexpr u32 none = ~u32{0};

  Kind kind = Kind::access;
  u8 warp = 0;
  u8 size = 0;
  AccessTraits traits{};
  LaneMask lanes = 0;
  u32 offsets = none;  ///< An index into RaceLog::offsets; none if the access is contiguous.
  u32 digests = none;
  Address address = 0;
  const Op* op = nullptr;
};

struct RaceLog {
  std::vector<RaceEvent> events;
  std::vector<Lanes<s32>> offsets;
  std::vector<ValueDigests> digests;
  std::vector<std::shared_ptr<const WarpClock>> clocks;
  std::size_t clock_bytes = 0;

  [[nodiscard]] std::size_t bytes() const {
    return events.size() * sizeof(RaceEvent) + offsets.size() * sizeof(Lanes<s32>) +
           digests.size() * sizeof(ValueDigests) + clock_bytes;
  }
  void clear() {
    events.clear();
    offsets.clear();
    digests.clear();
    clocks.clear();
    clock_bytes = 0;
  }
  [[nodiscard]] Address address_of(const RaceEvent& event, unsigned lane) const {
    if (event.offsets == RaceEvent::none) return event.address + u64{lane - first_lane(event.lanes)} * event.size;
    return event.address + s64{offsets[event.offsets][lane]};
  }
};

}  // namespace warpgauge::engine
