// Links: wg_fatbin

#include <cstdint>

#include "base/error.hpp"
#include "engine/cuda/image/fatbin.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpgauge;
  try {
    for (const cuda::FatbinEntry& entry : cuda::read_fatbin({reinterpret_cast<const char*>(data), size})) {
      // Larger entries are legal, and would only spend the fuzzer's time on clearing memory.
      if (entry.unpacked_bytes < (1U << 20)) cuda::unpack(entry);
    }
  } catch (const Error& error) {
    if (error.message().find("at byte") == std::string::npos) __builtin_trap();
  }
  return 0;
}
