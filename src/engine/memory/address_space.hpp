#pragma once

// How generic addresses are laid out. Global and constant memory use host addresses; every other space has a window
// above all of those.

#include "engine/device_memory.hpp"
#include "engine/lanes.hpp"

namespace warpgauge::engine {

/// No instruction has generic addresses of tensor memory. Its window has one address for each word, for findings.
enum class Window : u8 { global, shared, local, parameters, tensor, functions };

constexpr Address window_base(Window window) { return Address{static_cast<u8>(window)} << 56; }

/// Anything outside the windows counts as global, where it is found in no allocation.
constexpr Window window_of(Address address) {
  const u64 top = address >> 32;
  const bool in_window = (top & low_mask(24)) == 0 && top >> 24 <= static_cast<u8>(Window::functions);
  return in_window ? static_cast<Window>(top >> 24) : Window::global;
}

// The local memory of each call has its own fixed-size slice of the window, with unused space on both sides so that an
// overrun hits nothing. Slice 0 is left empty, to catch null pointers. See shared_layout.hpp for shared memory.

inline constexpr unsigned local_stride_bits = 21;
inline constexpr u32 max_local_bytes = 512 * 1024;
inline constexpr u32 max_call_depth = 1024;
constexpr u32 local_address(u32 depth) { return ((depth + 1) << local_stride_bits) + (1U << 19); }
constexpr u32 local_depth_at(u32 address) { return (address >> local_stride_bits) - 1; }

inline constexpr Address parameters_address = window_base(Window::parameters) + (1U << 20);

/// Bytes that kernels may reach: an allocation, a shared variable, or the kernel's parameters.
struct Region {
  Address base = 0;
  u64 size = 0;
  std::byte* host = nullptr;
  /// One flag per byte. It is null if every byte is initialized, or if initialization is not checked.
  u8* initialized = nullptr;
  bool is_all_initialized = false;  ///< Every flag is known to be set, so accesses need not read or write them.
  bool writable = true;
  bool host_visible = false;  ///< The host program can change it while a kernel runs.
  bool is_watched = false;    ///< A check wants an event for each of its loads, stores and atomics.
  bool is_recorded = false;   ///< The same, but the check can also take them from an event::LockstepPhase.
  bool can_race = false;      ///< The race check logs its accesses, so stores must also compute their ValueDigests.

  [[nodiscard]] bool holds(Address address, u64 bytes) const {
    return address - base <= size && bytes <= size - (address - base);
  }
  [[nodiscard]] bool is_shared() const { return base >> 56 == static_cast<u8>(Window::shared); }
};

}  // namespace warpgauge::engine
