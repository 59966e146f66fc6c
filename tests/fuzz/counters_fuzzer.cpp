// Links: wg_kernel
// The readers of what profilers write. The first byte picks one.

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.hpp"
#include "kernel/counters/ncu_reader.hpp"
#include "kernel/counters/rocprof_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpgauge;
  if (size == 0) return 0;
  const std::string text(data + 1, data + size);
  const std::size_t page = text.find('\f');
  try {
    const kernel::Dispatches dispatches =
        data[0] == 'n'   ? kernel::read_ncu(text, "fuzz")
        : data[0] == '3' ? kernel::read_rocprofv3(text, "fuzz")
                         : kernel::read_rocprof_compute(text.substr(page + 1), text.substr(0, page), "fuzz");
    for (const KernelCounters& kernel : kernel::summarize_dispatches(dispatches, "fuzz", 10)) {
      for (const Reading& reading : kernel.readings) {
        if (reading.value ? !std::isfinite(*reading.value) || *reading.value < 0 : reading.why_not.empty())
          std::abort();
      }
    }
  } catch (const Error&) {
    return 0;  // Refusing is right.
  }
  return 0;
}
