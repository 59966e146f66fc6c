#include "engine/memory/access.hpp"

#include <algorithm>
#include <cstring>

#include "engine/findings/address_faults.hpp"
#include "engine/memory/access_pattern.hpp"
#include "engine/memory/local_memory.hpp"
#include "engine/run/cluster.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

using Strength = MemoryAccess::Strength;

constexpr s64 max_request_span = s64{1} << 29;

LaneMask lanes_in(Window window, const Lanes<Address>& addresses, LaneMask lanes) {
  LaneMask found = 0;
  for (const unsigned lane : EachLane(lanes)) found |= window_of(addresses[lane]) == window ? lane_bit(lane) : 0;
  return found;
}

// An instruction that names a space reaches only that one.
bool can_reach(const Warp& warp, const MemoryAccess& access, Address address) {
  if (window_of(address) == Window::global) return true;
  if (access.space == ptx::Space::shared && !access.reaches_peers) return warp.block.owns(address);
  return access.space != ptx::Space::global && access.space != ptx::Space::constant;
}

const Region* find_region(const Warp& warp, Address address) {
  switch (window_of(address)) {
    case Window::global: {
      const Allocation* allocation = warp.grid().reach(address);
      return allocation == nullptr ? nullptr : &allocation->region;
    }
    case Window::shared: {
      const Block* owner = warp.block.cluster.owner_of(address);
      return owner == nullptr ? nullptr : owner->shared.region_near(address);
    }
    case Window::parameters:
      return &warp.grid().parameters;
    default:
      return nullptr;
  }
}

LaneMask local_lanes(const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes) {
  const bool may_be_local =
      access.space == ptx::Space::generic || access.space == ptx::Space::local || access.space == ptx::Space::param;
  return may_be_local ? lanes_in(Window::local, addresses, lanes) : 0;
}

void note_poll(Warp& warp, const Request& request, u32 size, const Lanes<LaneBytes>& values) {
  u64 fingerprint = request.lanes;
  for (const unsigned lane : EachLane(request.lanes)) {
    u64 value = 0;
    std::memcpy(&value, values[lane].data(), std::min<u32>(size, sizeof value));
    fingerprint = mix(mix(fingerprint, request.address(lane)), value);
  }
  warp.note_poll(fingerprint, !request.region->is_shared());
  warp.worker->polled_host_memory |= request.region->host_visible;
}

// The effect of a volatile or atomic access to global memory depends on the order of blocks, so it needs the turn.
void wait_for_turn_if_ordered(Warp& warp, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes) {
  if (access.strength != Strength::weak && lanes_in(Window::global, addresses, lanes) != 0)
    warp.worker->wait_for_turn();
}

// Completes the request with all 32 lanes, unless one of them is misaligned or outside its region. That is rare, so
// the lanes are tested together.
bool take_whole_warp(Request& request, const Lanes<Address>& addresses, u32 size, Lanes<s32>& offsets) {
  u64 spread = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    spread |= addresses[lane] - request.origin + max_request_span;
    offsets[lane] = static_cast<s32>(addresses[lane] - request.origin);
  }
  if (spread >= 2 * max_request_span || (spread & (size - 1)) != 0) return false;
  s32 low = 0, high = 0;
  for (const s32 offset : offsets) {
    low = std::min(low, offset);
    high = std::max(high, offset);
  }
  if (!request.region->holds(request.origin + low, size) || !request.region->holds(request.origin + high, size))
    return false;
  request.low = low;
  request.high = high + static_cast<s32>(size);
  request.lanes = all_lanes;
  for (u32 lane = 0; lane < warp_size && request.contiguous; ++lane)
    request.contiguous = offsets[lane] == static_cast<s32>(lane * size);
  return true;
}

}  // namespace

Address to_generic(ptx::Space space, Address address) {
  const auto within = [&](Window window) { return window_base(window) + static_cast<u32>(address); };
  if (space == ptx::Space::shared) return within(Window::shared);
  // A kernel's parameters already have generic addresses; a function's are in local memory.
  const bool is_local = space == ptx::Space::local || (space == ptx::Space::param && address >> 32 == 0);
  return is_local ? within(Window::local) : address;
}

Lanes<Address> generic_addresses(const Warp& warp, const Operand& base, s64 offset, ptx::Space space) {
  Lanes<Address> addresses;
  const bool wide = base.width == Width::double_word;
  if (wide && space == ptx::Space::global) {
    for (unsigned lane = 0; lane < warp_size; ++lane)
      addresses[lane] = warp.double_words(base.slot)[lane] + static_cast<u64>(offset);
    return addresses;
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const Address start = wide ? warp.double_words(base.slot)[lane] : warp.words(base.slot)[lane];
    addresses[lane] = to_generic(space, start + static_cast<u64>(offset));
  }
  return addresses;
}

ValueDigests digests_of(const Lanes<LaneBytes>& values, LaneMask lanes, u32 size) {
  ValueDigests digests{};
  if (size == 16) {
    for (const unsigned lane : EachLane(lanes)) {
      const auto word = [&](unsigned byte) { return read_unaligned<u32>(&values[lane][byte]); };
      digests[lane] =
          static_cast<u16>(digest_word(digest_word(digest_word(digest_word(0, word(0)), word(4)), word(8)), word(12)));
    }
    return digests;
  }
  for (const unsigned lane : EachLane(lanes)) {
    u32 digest = 0;
    for (u32 byte = 0; byte < size; byte += 4) {
      u32 word = 0;
      copy_bytes(reinterpret_cast<std::byte*>(&word), &values[lane][byte], std::min(size, 4U));
      digest = digest_word(digest, word);
    }
    digests[lane] = static_cast<u16>(digest);
  }
  return digests;
}

void count_request(Warp& warp, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes) {
  if (access.site == MemoryAccess::uncounted) return;
  const auto add = [&](u32 site, LaneMask counted, u32 cost) {
    SiteCounts& counts = warp.counts[site];
    ++counts.executions;
    counts.amount += u64{lane_count(counted)} * access.size;
    counts.cost += cost;
  };
  if (access.kind == AccessKind::atomic) return add(access.site, lanes, 0);
  const bool generic = access.space == ptx::Space::generic;
  const LaneMask global = generic                              ? lanes_in(Window::global, addresses, lanes)
                          : access.space == ptx::Space::global ? lanes
                                                               : 0;
  const LaneMask shared = generic                              ? lanes_in(Window::shared, addresses, lanes)
                          : access.space == ptx::Space::shared ? lanes
                                                               : 0;
  if (global != 0) add(access.site, global, count_sectors(addresses, global));
  if (shared != 0)
    add(access.site + (generic ? 1 : 0), shared,
        count_bank_conflicts(addresses, shared, access.machine_size(), access.kind));
}

Request next_request(Warp& warp, const Op& op, const MemoryAccess& access, const Lanes<Address>& addresses,
                     LaneMask& lanes, Lanes<s32>& offsets) {
  const unsigned first = first_lane(lanes);
  const Address origin = addresses[first];
  const u32 size = access.size;
  const Region* region = can_reach(warp, access, origin) ? find_region(warp, origin) : nullptr;
  const bool allowed = region != nullptr && (region->writable || access.kind == AccessKind::load);
  if (!allowed || !region->holds(origin, size) || (origin & (size - 1)) != 0)
    throw address_fault(warp, op, access, first, origin);

  Request request{.region = region, .origin = origin, .offsets = &offsets, .contiguous = true};
  if (lanes == all_lanes && take_whole_warp(request, addresses, size, offsets)) {
    lanes = 0;
    return request;
  }
  offsets = {};
  u32 taken = 0;
  for (const unsigned lane : EachLane(lanes)) {
    const Address address = addresses[lane];
    const auto offset = static_cast<s64>(address - origin);
    // A lane that is skipped here is checked by a later call, once it is the first lane.
    if (!region->holds(address, size) || (address & (size - 1)) != 0 || std::abs(offset) > max_request_span) continue;
    offsets[lane] = static_cast<s32>(offset);
    request.low = std::min(request.low, offsets[lane]);
    request.high = std::max(request.high, offsets[lane] + static_cast<s32>(size));
    request.contiguous &= lane == first + taken && offset == s64{taken} * size;
    request.lanes |= lane_bit(lane);
    ++taken;
  }
  lanes &= ~request.lanes;
  return request;
}

MemorySpan checked_span(Warp& warp, const Op& op, const MemoryAccess& access, unsigned lane, Address address,
                        u32 bytes) {
  const Region* region = can_reach(warp, access, address) ? find_region(warp, address) : nullptr;
  const bool allowed = region != nullptr && (region->writable || access.kind == AccessKind::load);
  if (!allowed || !region->holds(address, 1) || address % access.size != 0)
    throw address_fault(warp, op, access, lane, address);
  if (region->holds(address, bytes)) return {region, address, bytes};
  MemoryAccess piece = access;
  piece.size = 1;
  throw address_fault(warp, op, piece, lane, region->base + region->size);
}

void load(Warp& warp, const Op& op, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes,
          Lanes<LaneBytes>& values) {
  count_request(warp, access, addresses, lanes);
  const LaneMask local = local_lanes(access, addresses, lanes);
  for (const unsigned lane : EachLane(local)) load_local(warp, op, access, lane, addresses[lane], values[lane]);
  if (local != 0 && warp.is_traced()) warp.block.observers.emit<event::LocalAccess>(warp, op, access, addresses, local);
  lanes &= ~local;
  wait_for_turn_if_ordered(warp, access, addresses, lanes);
  Lanes<s32> offsets;
  while (lanes != 0) {
    const Request request = next_request(warp, op, access, addresses, lanes, offsets);
    before_load(warp, op, access, request);
    const std::byte* host = request.host();
    if (access.size == 16) {
      for (const unsigned lane : EachLane(request.lanes)) std::memcpy(values[lane].data(), host + offsets[lane], 16);
    } else {
      for (const unsigned lane : EachLane(request.lanes))
        copy_bytes(values[lane].data(), host + offsets[lane], access.size);
    }
    if (access.strength != Strength::weak) note_poll(warp, request, access.size, values);
  }
}

void store(Warp& warp, const Op& op, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes,
           const Lanes<LaneBytes>& values) {
  count_request(warp, access, addresses, lanes);
  const LaneMask local = local_lanes(access, addresses, lanes);
  for (const unsigned lane : EachLane(local)) store_local(warp, op, access, lane, addresses[lane], values[lane]);
  if (local != 0 && warp.is_traced()) warp.block.observers.emit<event::LocalAccess>(warp, op, access, addresses, local);
  lanes &= ~local;
  if (lanes != 0) warp.note_store(warp.user_op(op));
  wait_for_turn_if_ordered(warp, access, addresses, lanes);
  Lanes<s32> offsets;
  while (lanes != 0) {
    const Request request = next_request(warp, op, access, addresses, lanes, offsets);
    const ValueDigests digests =
        request.region->can_race ? digests_of(values, request.lanes, access.size) : ValueDigests{};
    before_store(warp, op, access, request, digests);
    for (const unsigned lane : EachLane(request.lanes)) {
      std::byte* host = request.host() + offsets[lane];
      if (access.strength != Strength::weak && std::memcmp(host, values[lane].data(), access.size) != 0) {
        warp.block.note_progress();
        ++warp.worker->memory_changes;
      }
      copy_bytes(host, values[lane].data(), access.size);
    }
  }
}

u64 load_one(Warp& warp, const Op& op, unsigned lane, Address address, u8 size) {
  Lanes<Address> addresses;
  Lanes<LaneBytes> values;
  addresses[lane] = address;
  load(warp, op, {.size = size}, addresses, lane_bit(lane), values);
  u64 value = 0;
  std::memcpy(&value, values[lane].data(), size);
  return value;
}

}  // namespace warpgauge::engine
