#pragma once

// A cubin is an ELF file of machine code, which the engine cannot run. Where warpgauge sees one being compiled, it adds
// the PTX as one more section, so that the same file serves both the engine and a GPU.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/gpu_model.hpp"

namespace warpgauge::cuda {

/// Returns the cubin unchanged if it is not a 64-bit ELF file with named sections.
std::string with_embedded_ptx(std::string cubin, std::string_view ptx);

/// The PTX that `with_embedded_ptx` added, or else the copy that ptxas keeps under -lineinfo, which has no source
/// lines. The driver API often gives no size, and the file's own headers are trusted then.
std::optional<std::string> embedded_ptx(const char* cubin, std::optional<std::size_t> size);

/// The registers and the stack of each function in a cubin, by its mangled name. A damaged cubin gives none.
std::map<std::string, RegisterUse> register_counts_in(const char* cubin, std::optional<std::size_t> size);
inline std::map<std::string, RegisterUse> register_counts_in(const std::string& cubin) {
  return register_counts_in(cubin.data(), cubin.size());
}

}  // namespace warpgauge::cuda
