#pragma once

#include <array>
#include <span>
#include <unordered_map>

#include "engine/checks/paged_vector.hpp"
#include "engine/checks/race_log.hpp"

namespace warpgauge::engine {

/// A cheap test that lets most correct kernels skip the race detector for global memory.
///
/// Two accesses conflict if different threads make them to the same byte, at least one writes, and they are not both
/// atomic. Most kernels have no conflict at all, and then nothing can race, however their threads are ordered. This
/// filter proves that with three bits for every two bytes, and does not need to know who made an earlier access. The
/// exception is an update in place, such as `y[i] += x`. It is recognized because the warp repeats one of its recent
/// requests exactly, so that each byte belongs to the same lane as before.
class ConflictFilter {
 public:
  void reset();
  /// Adds the accesses of the launch's next log. Returns false if there may be a conflict, and the filter is then of no
  /// further use. `offsets` must stay where it is until reset().
  bool add(std::span<const RaceEvent> events, std::span<const Lanes<s32>> offsets);
  /// The memory that the filter and the logs need. It does not depend on where the logs were cut, or on which events
  /// share their offsets, since those differ with the number of host threads.
  [[nodiscard]] u64 bytes() const { return logged_bytes_ + lines_.bytes() + directories_.size() * sizeof(Directory); }

 private:
  enum class Use : u8 { read, write, atomic, repeated_write };

  /// The state of 128 bytes, with a bit for every two. Bytes that atomics update have all three bits set.
  struct Line {
    u64 touched = 0;
    u64 written = 0;
    u64 shared = 0;  ///< More than one thread may have touched them.
  };
  /// The first Line of each page in 4 MiB of addresses, or null for a page that has not been touched.
  using Directory = std::array<Line*, 512>;
  struct RecentRequest {
    Address address = 0;
    u64 block = 0;
    const Lanes<s32>* offsets = nullptr;
    LaneMask lanes = 0;
    u8 warp = 0;
    u8 size = 0;
  };
  /// The ranges of consecutive bytes that a request covers, relative to its address.
  struct Runs {
    const Lanes<s32>* offsets = nullptr;
    LaneMask lanes = 0;
    u32 size = 0;
    u32 count = 0;
    std::array<std::pair<s32, s32>, warp_size> ranges;
  };

  bool add_access(const RaceEvent& event, const Lanes<s32>* offsets);
  /// Remembers a request, and returns whether the same lanes have made it before.
  bool repeats(const RaceEvent& event, const Lanes<s32>* offsets);
  const Runs& runs_of(const RaceEvent& event, const Lanes<s32>& offsets);
  template <Use use>
  bool mark(const RaceEvent& event, const Lanes<s32>* offsets);
  template <Use use>
  bool mark(Address begin, Address end);
  Line& line_at(Address address);
  Directory& find_directory(u64 number);
  Line* add_page();

  u64 block_ = 0;
  u64 logged_bytes_ = 0;
  PagedVector<Line, 1024> lines_;
  std::unordered_map<u64, Directory> directories_;
  std::array<std::pair<u64, Directory*>, 64> recent_directories_{};
  std::array<RecentRequest, 256> recent_requests_{};
  std::array<Runs, 4> recent_runs_{};
};

}  // namespace warpgauge::engine
