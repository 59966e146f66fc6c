#pragma once

// Checked access to memory of any space, for a warp. A bad address throws the launch's Fault.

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

/// One request. If it finds uninitialized bytes, the op's results become undefined in those lanes.
void load(Warp& warp, const Op& op, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes,
          Lanes<LaneBytes>& values);
void store(Warp& warp, const Op& op, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes,
           const Lanes<LaneBytes>& values);

/// Up to 8 aligned bytes for one lane, uncounted.
u64 load_one(Warp& warp, const Op& op, unsigned lane, Address address, u8 size);

ValueDigests digests_of(const Lanes<LaneBytes>& values, LaneMask lanes, u32 size);

/// Adds a request to its site's counts.
void count_request(Warp& warp, const MemoryAccess& access, const Lanes<Address>& addresses, LaneMask lanes);

/// Takes the first of `lanes` out of it, with all others that are in the same region, and checks their addresses.
/// The request refers to `offsets`.
Request next_request(Warp& warp, const Op& op, const MemoryAccess& access, const Lanes<Address>& addresses,
                     LaneMask& lanes, Lanes<s32>& offsets);

}  // namespace warpgauge::engine
