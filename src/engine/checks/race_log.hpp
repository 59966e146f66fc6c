#pragma once

#include <atomic>
#include <vector>

#include "engine/checks/cluster_clocks.hpp"
#include "engine/log_buffer.hpp"
#include "engine/memory/access_traits.hpp"
#include "engine/memory/request.hpp"
#include "engine/run/warp.hpp"

namespace warpgauge::engine {

struct RaceEvent {
  enum class Kind : u8 {
    enter_block,  ///< The events that follow belong to `block`.
    leave_block,
    access,
    bulk_access,      ///< One lane accesses `bulk_bytes` consecutive bytes.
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
    clock,  ///< The warp has a new `tick`, and perhaps a new `clock`.
  };
  static constexpr u32 none = ~u32{0};

  Kind kind = Kind::access;
  u8 size = 0;  ///< The bytes that each lane accesses, or 0 for a bulk access.
  u8 warp = 0;
  AccessTraits traits{};
  LaneMask lanes = 0;
  union {
    u32 offsets = none;  ///< An index into RaceLog::offsets, or none if the access is contiguous.
    u32 bulk_bytes;
    u32 clock;  ///< An index into RaceLog::clocks, or none.
  };
  u32 digests = none;
  union {
    Address address = 0;
    u64 block;
    u64 tick;
  };
  const Op* op = nullptr;
};

struct RaceLog {
  LogBuffer<RaceEvent> events;
  LogBuffer<Lanes<s32>> offsets;  ///< Several events may refer to one entry.
  LogBuffer<ValueDigests> digests;
  /// A handler may append an access itself while there are fewer events than this. See ClusterRaceLogs.
  u32 direct_limit = 0;
  /// No other log has this number, and it changes when the log is cleared. So an index that was noted together with it
  /// is still valid as long as it is the same.
  u64 generation = first_generation();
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
    ++generation;
  }
  /// Appends an event for the caller to fill in place, because copying a struct that was just written field by field
  /// defeats store forwarding.
  RaceEvent& add(RaceEvent::Kind kind) {
    static constexpr RaceEvent blank{};
    RaceEvent& event = events.push_back(blank);
    event.kind = kind;
    return event;
  }
  [[nodiscard]] Address address_of(const RaceEvent& event, unsigned lane) const {
    if (event.offsets == RaceEvent::none) return event.address + u64{lane - first_lane(event.lanes)} * event.size;
    return event.address + s64{offsets[event.offsets][lane]};
  }

 private:
  static u64 first_generation() {
    static std::atomic<u64> logs = 0;
    return ++logs << 40;
  }
};

/// The two logs of a running cluster, and a summary of the accesses in them.
///
/// An event costs several times as much as the load that it describes, and for most accesses the RaceRecorder would do
/// nothing but append an entry. So the SIMD handlers append those entries themselves, and emit no event. The recorder
/// takes this work back by lowering RaceLog::direct_limit, whenever an access needs more than an entry.
struct ClusterRaceLogs {
  struct Space {
    RaceLog* log = nullptr;
    u8 kinds = 0;  ///< A bit for each AccessKind that has been logged.

    void note(AccessKind kind) { kinds |= 1U << static_cast<u8>(kind); }
    [[nodiscard]] bool has(AccessKind kind) const { return (kinds >> static_cast<u8>(kind) & 1) != 0; }
  };

  /// Its kinds cover the whole run of the cluster. Until there are any, the cluster's barriers order nothing here.
  Space global;
  /// It covers the time since the last block-wide barrier, or the whole run of a cluster of several blocks.
  Space shared;
  bool has_strong_accesses = false;
  bool has_fenced = false;
  /// For each warp of the cluster, the lanes that have logged a read since their last shuffle or vote.
  std::vector<LaneMask> unconverged_reads;

  /// Appends an access to a log that is not full, and returns it for the caller to add its offsets and digests.
  RaceEvent& append(Space& space, AccessKind kind, const Warp& warp, const Op& user_op, AccessTraits traits, u32 size,
                    Address origin, LaneMask lanes) {
    const u32 warp_index = warp.index;
    RaceEvent& event = space.log->events.append_in_place();
    if (kind != AccessKind::store) unconverged_reads[warp.index_in_cluster] |= lanes;
    space.note(kind);
    event.kind = RaceEvent::Kind::access;
    event.warp = static_cast<u8>(warp_index);
    event.size = static_cast<u8>(size);
    event.traits = traits;
    event.lanes = lanes;
    event.offsets = event.digests = RaceEvent::none;
    event.address = origin;
    event.op = &user_op;
    return event;
  }
};

}  // namespace warpgauge::engine
