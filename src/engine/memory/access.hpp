#pragma once

// How a warp accesses memory.
//
// Each lane's address is first converted to a generic address (address_space.hpp). next_request() then groups the lanes
// by the Region that they fall in, which is an allocation, a shared variable or the kernel's parameters, and checks
// their bounds and alignment. A bad address throws a Fault, which ends the launch. Regions are separated by large
// unused gaps, so an overrun is caught and does not land in a neighbour. Each resulting Request is counted, announced
// to the checks as an event, and then carried out with plain copies.
//
// This file is the general path, which handles any access. Nearly all accesses stay within one region and repeat their
// last address pattern, and vector/requests.hpp handles those with SIMD code. Local memory lives in call frames: see
// local_memory.hpp.

#include <cstring>

#include "engine/memory/request.hpp"
#include "engine/run/warp.hpp"

namespace warpgauge::engine {

/// What one lane loads or stores.
using LaneBytes = std::array<std::byte, 32>;

/// memcpy, with the common sizes inlined.
inline void copy_bytes(std::byte* to, const std::byte* from, u32 size) {
  switch (size) {
    case 2:
      std::memcpy(to, from, 2);
      break;
    case 4:
      std::memcpy(to, from, 4);
      break;
    case 8:
      std::memcpy(to, from, 8);
      break;
    case 1:
      *to = *from;
      break;
    default:
      std::memcpy(to, from, size);
  }
}

/// The generic address of `address` in `space`.
Address to_generic(ptx::Space space, Address address);

/// The generic addresses that an operand from Decoder::address stands for, with its offset.
Lanes<Address> generic_addresses(const Warp& warp, const Operand& base, s64 offset, ptx::Space space);

/// These count, check and perform one load or store of a warp.
void load(Warp& warp, const Op& op, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes,
          Lanes<LaneBytes>& values);
void store(Warp& warp, const Op& op, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes,
           const Lanes<LaneBytes>& values);

/// Checks the bounds of a range that one lane accesses, as in a bulk copy. `access.size` is the alignment that it
/// needs.
MemorySpan checked_span(Warp& warp, const Op& op, const MemoryAccess& access, unsigned lane, Address address,
                        u32 bytes);

/// Loads up to 8 aligned bytes for one lane, without adding to the counters.
u64 load_one(Warp& warp, const Op& op, unsigned lane, Address address, u8 size);

ValueDigests digests_of(const Lanes<LaneBytes>& values, LaneMask lanes, u32 size);

/// Adds a request to its site's counts.
void count_request(Warp& warp, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes);

/// Removes the first lane from `lanes`, together with all others that access the same region, and checks their
/// addresses. The returned request points into `offsets`.
Request next_request(Warp& warp, const Op& op, const MemoryAccess& access, const Lanes<Address>& addresses,
                     LaneMask& lanes, Lanes<s32>& offsets);

}  // namespace warpgauge::engine
