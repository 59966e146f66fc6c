#pragma once

#include <array>

#include "base/error.hpp"

namespace warpgauge::cuda {

/// Where the program called CUDA from. Cheap to take; the source line is looked up only for a finding.
class CallSite {
 public:
  CallSite() = default;
  explicit CallSite(void* return_address) : frames_{return_address} {}
  static CallSite here();

  /// The innermost line outside the toolkit's headers. Unknown without libdw or the program's debug information.
  [[nodiscard]] Place place() const;

  friend auto operator<=>(const CallSite&, const CallSite&) = default;

 private:
  std::array<void*, 20> frames_{};
};

/// The function of a substitute library that the program is calling: "cudaMemcpy". Call it under the API's lock.
const char* entered_function();

}  // namespace warpgauge::cuda
