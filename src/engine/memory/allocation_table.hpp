#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "engine/memory/address_space.hpp"
#include "engine/memory/mapping.hpp"
#include "engine/memory/undefined_results.hpp"

namespace warpgauge::engine {

struct Allocation {
  AllocationInfo info;
  Region region;
  std::shared_ptr<Mapping> mapping;      ///< Null for adopted memory.
  std::shared_ptr<Mapping> reservation;  ///< Holds its addresses, if they are not those of its storage.
  std::shared_ptr<void> flags;           ///< Owns Region::initialized.
  LazyContents lazy_contents;
  u64 filled_pages = 0;               ///< How often a page was filled from `lazy_contents`.
  u64 initialized_prefix = 0;         ///< This many bytes are known to be initialized.
  std::atomic<u64> prepared_for = 0;  ///< The Grid::run_number for which the checks have prepared it.

  /// Frees the initialization flags once every byte has been written, which makes later accesses cheaper.
  void drop_flags_if_initialized();
  void track_initialization(bool initialized);
};

/// The live allocations, and recently freed ones for reporting a use after free. Any thread may call these methods. A
/// pointer to an Allocation stays valid while `launch_mutex` is held.
class AllocationTable {
 public:
  AllocationTable(u64 limit_bytes, bool track_initialization);

  Allocation* allocate(u64 size, MemoryKind kind, int device);
  Allocation* adopt(std::byte* base, u64 size, MemoryKind kind, int device, std::byte* storage = nullptr);
  bool free(Address base);
  /// Forgets the oldest freed allocations. No launch may be running.
  void trim_freed();

  [[nodiscard]] Allocation* find(Address address) const;
  [[nodiscard]] const Allocation* find_freed(Address address) const;
  /// The live allocation that a stray address most likely belongs to.
  [[nodiscard]] Allocation* find_near(Address address) const;
  [[nodiscard]] std::vector<Allocation*> live() const;

  [[nodiscard]] u64 used_bytes() const;
  [[nodiscard]] u64 limit_bytes() const { return limit_bytes_; }
  [[nodiscard]] bool tracks_initialization() const { return tracks_initialization_; }
  void set_heap_limit(u64 bytes);
  void hide_device_memory() { hides_device_memory_ = true; }
  [[nodiscard]] bool has_host_visible_memory() const { return host_visible_count_ != 0; }
  /// The caller must hold `launch_mutex`.
  u64 next_run_number() { return ++runs_; }

  /// Held for the whole of a launch, and for each change that the host makes.
  std::mutex launch_mutex;
  UndefinedResults undefined_results;

 private:
  Allocation* insert(std::byte* base, u64 size, MemoryKind kind, int device, std::shared_ptr<Mapping> mapping);
  std::byte* place_on_heap(u64 size);
  std::byte* reserve_addresses(u64 size);

  const u64 limit_bytes_;
  const bool tracks_initialization_;
  mutable std::shared_mutex mutex_;
  std::map<Address, std::unique_ptr<Allocation>> live_;
  std::deque<std::unique_ptr<Allocation>> freed_;
  u64 used_bytes_ = 0;
  u64 freed_bytes_ = 0;
  u64 next_serial_ = 1;
  u64 runs_ = 0;

  bool hides_device_memory_ = false;
  std::atomic<u64> host_visible_count_ = 0;
  std::shared_ptr<Mapping> reservation_;
  u64 reservation_position_ = 0;
  std::shared_ptr<Mapping> heap_;
  u64 heap_position_ = 0;
  u64 heap_bytes_ = 0;
  u64 heap_limit_ = u64{8} << 20;
};

}  // namespace warpgauge::engine
