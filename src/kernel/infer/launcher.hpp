#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernel/infer/expression.hpp"
#include "kernel/source/signature.hpp"
#include "model/dim3.hpp"

namespace warpgauge::kernel {

/// What a host function passed to a kernel.
struct RecordedLaunch {
  /// What is known of the memory behind one of the kernel's pointers.
  struct Buffer {
    std::optional<std::uint64_t> allocated_bytes;  ///< Set if the launcher allocated the buffer itself.
    bool is_zeroed = false;
    bool is_interior = false;  ///< The pointer is past the buffer's start, so negative indexes may be valid.
  };

  Dim3 grid, block;
  std::uint64_t shared_bytes = 0;
  bool cooperative = false;
  Dim3 cluster;
  std::vector<std::string> parameters;  ///< The bytes of each parameter.
  std::vector<Buffer> buffers;          ///< One for each slot of the kernel.
};

/// The host function that launches a kernel. It is called with chosen scalars, and its launch is recorded, not run.
struct Launcher {
  struct Scalar {
    Slot slot;
    std::optional<std::size_t> passed_to;  ///< The kernel slot that receives this scalar unchanged.
    std::optional<Number> required;        ///< Set if only this value makes the launcher select the kernel.
    bool changes_grid = false;
  };

  std::string name;
  Place place;
  std::vector<Scalar> scalars;
  /// Calls the launcher with a value for each scalar. Returns null if it rejects them or launches only other kernels.
  std::function<std::optional<RecordedLaunch>(const std::vector<Number>&)> call;
};

}  // namespace warpgauge::kernel
