#pragma once

#include "engine/memory/address_space.hpp"
#include "engine/program/op.hpp"

namespace warpgauge::engine {

/// The lanes of an access that fall in one region, with their bounds and alignment checked.
struct Request {
  const Region* region = nullptr;
  Address origin = 0;  ///< The first lane's generic address.
  /// Each lane's distance from the origin. It is 0 for lanes outside `lanes`.
  const Lanes<s32>* offsets = nullptr;
  s32 low = 0;  ///< The bytes touched lie in [origin + low, origin + high).
  s32 high = 0;
  LaneMask lanes = 0;
  bool contiguous = false;  ///< Consecutive lanes access consecutive bytes.

  [[nodiscard]] u64 position() const { return origin - region->base; }
  [[nodiscard]] std::byte* host() const { return region->host + position(); }
  [[nodiscard]] Address address(unsigned lane) const { return origin + static_cast<s64>((*offsets)[lane]); }
};

/// Consecutive bytes of one region, with their bounds checked.
struct MemorySpan {
  const Region* region = nullptr;
  Address address = 0;
  u32 bytes = 0;

  [[nodiscard]] u64 position() const { return address - region->base; }
  [[nodiscard]] std::byte* host() const { return region->host + position(); }
};

/// A 16-bit hash of the value that each lane stores. The race check compares these, because two stores of the same
/// value are harmless.
using ValueDigests = Lanes<u16>;
constexpr u32 digest_word(u32 digest, u32 word) {
  const u32 product = (digest ^ word) * 0x9e3779b1U;
  return product ^ (product >> 16);
}

// Call these before a load or a store. They apply any deferred atomics that the access could see, and emit its event.
// A handler may skip them only if it does the built-in checks' work itself: see vector/memory.hpp.

void before_load(Warp& warp, const Op& op, const MemoryAccess& access, const Request& request);
void before_store(Warp& warp, const Op& op, const MemoryAccess& access, const Request& request,
                  const ValueDigests& digests);

}  // namespace warpgauge::engine
