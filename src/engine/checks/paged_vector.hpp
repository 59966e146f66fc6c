#pragma once

#include <array>
#include <memory>
#include <vector>

#include "engine/lanes.hpp"

namespace warpgauge::engine {

/// A vector that grows without moving its elements, so references stay valid and its peak memory is no more than its
/// size.
template <class T, u32 page_size>
class PagedVector {
 public:
  /// Appends `count` contiguous elements, which the caller must initialize, and returns the index of the first.
  u32 extend(u32 count) {
    if (size_ % page_size + count > page_size) size_ = static_cast<u32>(round_up(size_, page_size));
    if (size_ / page_size == pages_.size()) pages_.push_back(std::make_unique<Page>());
    size_ += count;
    return size_ - count;
  }
  T& operator[](u32 index) const { return (*pages_[index / page_size])[index % page_size]; }

  [[nodiscard]] u32 size() const { return size_; }
  [[nodiscard]] u64 bytes() const { return u64{size_} * sizeof(T); }
  /// These keep the pages for reuse.
  void truncate(u32 size) { size_ = size; }
  void clear() { truncate(0); }

 private:
  using Page = std::array<T, page_size>;

  std::vector<std::unique_ptr<Page>> pages_;
  u32 size_ = 0;
};

}  // namespace warpgauge::engine
