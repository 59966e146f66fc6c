#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace warpgauge::engine {

// PTX's own names for its types.
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;

inline constexpr unsigned warp_size = 32;

/// Bit i stands for lane i.
using LaneMask = u32;
inline constexpr LaneMask all_lanes = ~LaneMask{0};
/// Bit i stands for warp i of a block.
using WarpMask = u32;

template <class T>
using Lanes = std::array<T, warp_size>;

/// The storage of one 32-bit register of a warp. A 64-bit one takes two.
struct alignas(64) RegisterRow {
  Lanes<u32> words;
};

constexpr LaneMask lane_bit(unsigned lane) { return LaneMask{1} << lane; }
constexpr bool has_lane(LaneMask lanes, unsigned lane) { return ((lanes >> lane) & 1) != 0; }
constexpr unsigned first_lane(LaneMask lanes) { return std::countr_zero(lanes); }
/// Most of the engine is compiled for any x86 CPU, where std::popcount() would be a call into the compiler's library.
constexpr unsigned lane_count(LaneMask lanes) {
  if (lanes == all_lanes) [[likely]]
    return warp_size;
  const u32 pairs = lanes - (lanes >> 1 & 0x55555555);
  const u32 nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
  return ((nibbles + (nibbles >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/// `for (unsigned lane : EachLane(mask))` visits the set bits in rising order.
class EachLane {
 public:
  constexpr explicit EachLane(LaneMask lanes) : lanes_(lanes) {}

  [[nodiscard]] constexpr EachLane begin() const { return *this; }
  [[nodiscard]] static constexpr EachLane end() { return EachLane(0); }
  constexpr unsigned operator*() const { return first_lane(lanes_); }
  constexpr void operator++() { lanes_ &= lanes_ - 1; }
  constexpr bool operator!=(const EachLane& other) const { return lanes_ != other.lanes_; }

 private:
  LaneMask lanes_;
};

/// The lowest `bits` bits set, for any count up to 64.
constexpr u64 low_mask(unsigned bits) { return bits >= 64 ? ~u64{0} : (u64{1} << bits) - 1; }

constexpr s64 sign_extend(u64 value, unsigned bits) { return static_cast<s64>(value << (64 - bits)) >> (64 - bits); }

constexpr u64 round_up(u64 value, u64 step) { return (value + step - 1) / step * step; }

/// Folds `value` into a well-mixed hash.
constexpr u64 mix(u64 hash, u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 0x2545f4914f6cdd1d;
  return hash ^ (hash >> 29);
}

template <class T>
[[gnu::always_inline]] inline T read_unaligned(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

}  // namespace warpgauge::engine
