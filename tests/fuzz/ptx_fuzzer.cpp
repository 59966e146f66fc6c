// Links: wg_engine
// Whatever parses is also run, since no kernel may crash the engine or reach its memory.

#include <cstring>
#include <string_view>

#include "engine/engine.hpp"

namespace {

using namespace warpgauge::engine;

void run_kernels(std::string_view text) {
  constexpr std::uint64_t buffer_bytes = 4096;
  Engine engine({.seed = text.size() % 2,
                 .threads = 1,
                 .isa = std::min(default_isa(), static_cast<Isa>(text.size() / 2 % 4)),
                 .deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(50),
                 .memory_limit_bytes = 1 << 20,
                 .printf_limit_bytes = 1 << 16});
  const Address buffer = engine.memory().allocate(buffer_bytes, MemoryKind::device).value();
  engine.memory().mark_initialized(buffer, buffer_bytes / 2);
  const auto module = engine.load(text);
  for (const std::string& name : module->kernel_names()) {
    const Kernel& kernel = *module->find_kernel(name);
    std::vector<std::byte> parameters(kernel.parameter_bytes);
    for (const KernelParameter& parameter : kernel.parameters) {
      const std::uint64_t value = parameter.size == sizeof buffer ? buffer : 16;
      if (parameter.size != 0)
        std::memcpy(&parameters[parameter.offset], &value, std::min<std::size_t>(parameter.size, sizeof value));
    }
    engine.launch(
        kernel,
        {.grid = {2}, .block = {40}, .dynamic_shared_bytes = 256, .parameters = parameters, .cooperative = true});
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    run_kernels({reinterpret_cast<const char*>(data), size});
  } catch (const warpgauge::Error&) {
    return 0;
  } catch (const std::bad_alloc&) {
    return 0;  // Its variables are past the memory limit.
  }
  return 0;
}
