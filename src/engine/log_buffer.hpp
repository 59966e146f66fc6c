#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <type_traits>

#include "engine/lanes.hpp"

namespace warpgauge::engine {

/// A vector of plain entries. Unlike std::vector, it can append without initializing the entry and without a path that
/// allocates, so a handler that appends to it needs no stack frame.
template <class T>
class LogBuffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// The buffer must not be full, and the caller must set the whole entry.
  T& append_in_place() { return entries_.get()[size_++]; }
  T& push_back(const T& entry) {
    make_room();
    return append_in_place() = entry;
  }
  /// Makes sure that the buffer is not full.
  void make_room() {
    if (is_full()) reserve(std::max<u32>(2 * capacity_, 16));
  }
  void assign(std::span<const T> entries) {
    const auto count = static_cast<u32>(entries.size());
    size_ = 0;
    if (count > capacity_) reserve(count);
    std::ranges::copy(entries, entries_.get());
    size_ = count;
  }
  void clear() { size_ = 0; }

  [[nodiscard]] u32 size() const { return size_; }
  [[nodiscard]] u32 capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool is_full() const { return size_ == capacity_; }
  [[nodiscard]] const T* begin() const { return entries_.get(); }
  [[nodiscard]] const T* end() const { return entries_.get() + size_; }
  [[nodiscard]] const T& back() const { return entries_.get()[size_ - 1]; }
  const T& operator[](u32 index) const { return entries_.get()[index]; }

 private:
  // Whole vectors are stored to the entries, so those should not straddle cache lines.
  static constexpr std::align_val_t alignment{64};
  struct Free {
    void operator()(T* entries) const { ::operator delete(entries, alignment); }
  };

  [[gnu::noinline]] void reserve(u32 capacity) {
    std::unique_ptr<T, Free> larger(static_cast<T*>(::operator new(capacity * sizeof(T), alignment)));
    std::copy(begin(), end(), larger.get());
    entries_ = std::move(larger);
    capacity_ = capacity;
  }

  std::unique_ptr<T, Free> entries_;
  u32 size_ = 0;
  u32 capacity_ = 0;
};

}  // namespace warpgauge::engine
