#pragma once

// PTX has no physical registers, so only ptxas knows how many a kernel takes. The count decides how large a block can
// be and how many blocks are resident. It comes from the first of these that has it:
//
// 1. A comment that warpgauge appended to the PTX, when it built the kernel itself.
// 2. Machine code for the modelled GPU that came with the PTX.
// 3. A run of ptxas with the options that the fatbin records, as the driver would make. It takes a tenth of a second or
//    more, so callers ask only when the answer matters, and it is kept in the build cache.

#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "engine/cuda/core/modules/module_image.hpp"

namespace warpgauge::cuda {

/// The register counts of one library's kernels on the modelled GPU. Any thread may call it.
class RegisterCounts {
 public:
  explicit RegisterCounts(std::shared_ptr<const DeviceCode> code) : code_(std::move(code)) {}

  /// Registers per thread. If they cannot be counted, this returns null and says why in the result's `not_checked`.
  std::optional<std::uint32_t> of(const std::string& kernel);
  /// The registers and the stack, for the cost model. It can do without them, so a failure is not reported.
  std::optional<RegisterUse> use_of(const std::string& kernel, bool may_run_ptxas);

 private:
  struct Answer {
    std::optional<RegisterUse> use;
    std::string not_checked;  ///< What a launch check that relies on this answer leaves out.
  };

  [[nodiscard]] std::optional<RegisterUse> find_without_ptxas(const std::string& kernel) const;
  [[nodiscard]] Answer ask_ptxas(const std::string& kernel) const;
  /// Returns an empty answer if only ptxas could give one, and it may not be run.
  Answer answer_for(const std::string& kernel, bool may_run_ptxas);

  std::shared_ptr<const DeviceCode> code_;
  std::mutex mutex_;
  std::map<std::string, Answer> known_;
  std::set<std::string> needs_ptxas_;
};

}  // namespace warpgauge::cuda
