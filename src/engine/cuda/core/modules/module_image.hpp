#pragma once

// Finds the PTX in whatever a program passes as device code. Failures come with a finding that says what to do.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/cuda/core/status.hpp"
#include "model/gpu_model.hpp"
#include "ptx/module.hpp"

namespace warpgauge::cuda {

inline constexpr const char* rebuild_hint =
    "delete what is built and build it again under warpgauge, as in `warpgauge exec -- make`; or build it with: nvcc "
    "-cudart shared -lineinfo -gencode arch=compute_80,code=compute_80";

struct PtxPart {
  std::string text;
  std::string ptxas_options;
};

/// What an image holds for the modelled GPU.
struct DeviceCode {
  std::vector<PtxPart> parts;  ///< There are several if they were compiled separately.
  /// The registers and the stack of each kernel, if the image also has machine code for that GPU.
  std::map<std::string, RegisterUse> registers;
};

/// `image` is PTX text, a fatbin, nvcc's wrapper of fatbins, or the result of `bundle`. The driver API often gives
/// no size; the image's own header is trusted then.
DeviceCode code_of_image(const void* image, std::optional<std::size_t> size = std::nullopt);
DeviceCode code_of_file(const char* path);

/// Combines several PTX texts into one image. This is the output of the engine's cuLink functions.
std::string bundle(const std::vector<std::string>& texts);

/// Refuses what the modelled GPU's driver would not compile: a newer PTX version or target, or a word that is no
/// opcode.
void check_as_driver(const ptx::Module& module);

[[noreturn]] void reject_image(const Error& error, cudaError_t status);

}  // namespace warpgauge::cuda
