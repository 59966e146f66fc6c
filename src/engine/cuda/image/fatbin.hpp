#pragma once

// NVIDIA's container of device code: a header, then entries that each hold PTX or machine code for one architecture.

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge::cuda {

inline constexpr std::size_t fatbin_header_bytes = 16;

struct FatbinEntry {
  enum class Compression : std::uint8_t { none, lz4, zstd };

  bool is_ptx = false;
  std::uint32_t architecture = 0;  ///< 80 for sm_80 and compute_80.
  bool architecture_specific = false;
  Compression compression = Compression::none;
  std::uint64_t unpacked_bytes = 0;
  std::string_view payload;
  std::string_view ptxas_options;  ///< What the driver passes on when it compiles this PTX, such as -maxrregcount=64.
  std::size_t offset = 0;          ///< The position of the entry in the fatbin.
};

/// fatbinary_section.h's __fatBinC_Wrapper_t, which nvcc's start-up code hands over.
struct FatbinWrapper {
  int magic;
  int version;
  const char* fatbin;
  const char* const* linked_fatbins;  ///< Ends in null.

  [[nodiscard]] bool is_linked() const { return version == 2; }
};

/// Returns null unless the image is a FatbinWrapper.
inline const FatbinWrapper* as_wrapper(const void* image) {
  return std::strncmp(static_cast<const char*>(image), "\xb1\x43\x62\x46", 4) == 0
             ? static_cast<const FatbinWrapper*>(image)
             : nullptr;
}

bool starts_as_fatbin(std::string_view bytes);

/// The size that a fatbin's header gives the whole, for callers that were handed only a pointer.
std::uint64_t fatbin_size(std::string_view header);

// These throw an input Error that names the byte at which the fatbin is damaged.

std::vector<FatbinEntry> read_fatbin(std::string_view bytes);
std::string unpack(const FatbinEntry& entry);

/// The PTX that a device of this architecture would compile: the newest that is not too new. Code for compute_90a runs
/// only on that architecture, where it is preferred to code for compute_90.
std::optional<FatbinEntry> choose_ptx(const std::vector<FatbinEntry>& entries, std::uint32_t architecture);

/// The machine code that a device of this architecture would run: the newest of its generation that is not too new.
std::optional<FatbinEntry> choose_machine_code(const std::vector<FatbinEntry>& entries, std::uint32_t architecture);

}  // namespace warpgauge::cuda
