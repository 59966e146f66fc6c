#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/checks/race_log.hpp"
#include "engine/memory/mapping.hpp"

namespace warpgauge::engine {

/// Copies of the global logs of a launch, in the order of their commits, in case they must be replayed after all.
class RaceArchive {
 public:
  /// The entries stay where they are until the archive is emptied.
  struct Copy {
    std::span<const RaceEvent> events;
    std::span<const Lanes<s32>> offsets;
    std::span<const ValueDigests> digests;
    std::vector<std::shared_ptr<const WarpClock>> clocks;
    std::size_t slab = 0;  ///< The last of the slabs that hold it.
  };

  const Copy& add(const RaceLog& log);
  /// Calls `replay` with each log in turn, and empties the archive. It can free its memory along the way.
  template <class Replay>
  void drain(const Replay& replay, bool frees_memory) {
    RaceLog log;
    std::size_t freed = 0;
    for (Copy& copy : copies_) {
      restore(copy, log);
      for (; frees_memory && freed < copy.slab; ++freed) slabs_[freed].reset();
      replay(log);
    }
    if (frees_memory) slabs_.clear();
    clear();
  }
  /// Keeps the memory for the next launch.
  void clear();

  [[nodiscard]] u64 capacity() const;
  [[nodiscard]] u64 clock_bytes() const { return clock_bytes_; }

 private:
  template <class T>
  std::span<const T> store(const LogBuffer<T>& entries);
  static void restore(Copy& copy, RaceLog& log);

  std::vector<Copy> copies_;
  std::vector<std::shared_ptr<Mapping>> slabs_;
  std::size_t slab_ = 0;  ///< The one that is being filled.
  u64 used_ = 0;          ///< The bytes that are taken in that slab.
  u64 clock_bytes_ = 0;
};

}  // namespace warpgauge::engine
