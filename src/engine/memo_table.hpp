#pragma once

#include <vector>

#include "engine/lanes.hpp"

namespace warpgauge::engine {

/// A small hash table for results that can be worked out again, so a new key may replace an old one.
template <class Value>
class MemoTable {
 public:
  /// The size must be a power of two.
  explicit MemoTable(u32 size) : entries_(size), index_mask_(size - 1) {}

  /// Returns the value that is kept under this hash. It may be a default one, or one that was left by another key, so
  /// the caller must compare it with the whole key.
  Value& operator[](u64 hash) {
    for (u32 probe = 0;; ++probe) {
      Entry& entry = entries_[((hash >> 32) + probe) & index_mask_];
      if (entry.hash == hash) [[likely]]
        return entry.value;
      if (entry.hash != 0 && probe + 1 != probes) continue;
      entry.hash = hash;
      return entry.value;
    }
  }
  void clear() { entries_.assign(entries_.size(), {}); }

 private:
  static constexpr u32 probes = 8;

  struct Entry {
    u64 hash = 0;
    Value value;
  };

  std::vector<Entry> entries_;
  u32 index_mask_;
};

}  // namespace warpgauge::engine
