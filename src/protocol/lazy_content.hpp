#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "protocol/plan.hpp"

namespace warpgauge::protocol {

/// Fills `destination` with the bytes that an endless repetition of `pattern` has from `offset` on.
inline void copy_repeated(std::string_view pattern, std::uint64_t offset, std::span<char> destination) {
  for (std::size_t done = 0; done < destination.size();)
    done += pattern.copy(&destination[done], destination.size() - done, (offset + done) % pattern.size());
}

/// Gives any part of a buffer's contents without generating the rest, for buffers that are too large to hold. The
/// values are of the same kind as those of initial_content(), but not the same ones.
class LazyContent {
 public:
  LazyContent(BufferPlan buffer, const Inputs& inputs);

  void fill(std::uint64_t offset, std::span<char> destination) const;
  /// Whether a kernel's addresses may depend on these values.
  [[nodiscard]] bool may_hold_indexes() const;

 private:
  [[nodiscard]] std::string chunk(std::uint64_t number) const;
  [[nodiscard]] double value_at(std::uint64_t index, Scalar type) const;
  [[nodiscard]] double height_at(std::uint64_t index) const;

  BufferPlan buffer_;
  Inputs inputs_;
  std::uint64_t value_count_;
  std::string pattern_;           ///< If it is not empty, the buffer repeats it.
  std::uint64_t multiplier_ = 1;  ///< A permutation takes an index to its multiple.
  std::string heights_;  ///< For an ascending fill, doubles that rise from 0 to 1 and are stacked on each other.
};

}  // namespace warpgauge::protocol
