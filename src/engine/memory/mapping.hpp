#pragma once

#include <cstddef>
#include <memory>

#include "engine/lanes.hpp"

namespace warpgauge::engine {

/// Zeroed address space that takes memory only where it is touched.
class Mapping {
 public:
  /// Throws std::bad_alloc if the system refuses.
  static std::shared_ptr<Mapping> create(u64 size);
  /// Returns address space that faults on any access.
  static std::shared_ptr<Mapping> reserve(u64 size);

  Mapping(std::byte* start, u64 size) : start_(start), size_(size) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] std::byte* start() const { return start_; }
  [[nodiscard]] u64 size() const { return size_; }

  /// Returns the pages to the system but keeps the address range reserved, so that nothing else is mapped there.
  void discard_contents();
  /// Makes each touch take only a small page of memory.
  void avoid_huge_pages();

 private:
  std::byte* start_;
  u64 size_;
};

inline constexpr u64 huge_page_bytes = u64{2} << 20;

/// Asks for huge pages wherever whole ones fit, which makes first touches and long strides much cheaper.
void prefer_huge_pages(std::byte* start, u64 size);

}  // namespace warpgauge::engine
