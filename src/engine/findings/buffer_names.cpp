#include "engine/findings/buffer_names.hpp"

#include <fmt/core.h>

#include <cstring>

#include "base/symbols/demangle.hpp"
#include "engine/memory/tensor_memory.hpp"
#include "engine/run/grid.hpp"

namespace warpgauge::engine {
namespace {

std::string name_by_argument(const Grid& grid, const AllocationInfo& allocation) {
  for (std::size_t i = 0; i < grid.kernel.parameters.size(); ++i) {
    const KernelParameter& parameter = grid.kernel.parameters[i];
    Address pointer = 0;
    if (parameter.size != sizeof pointer) continue;
    std::memcpy(&pointer, &grid.parameter_bytes[parameter.offset], sizeof pointer);
    if (pointer - allocation.base <= allocation.size) return fmt::format("argument {}", i + 1);
  }
  return {};
}

s64 divide_down(s64 value, s64 divisor) { return value / divisor - (value % divisor < 0 ? 1 : 0); }

}  // namespace

// "_ZZ6reducePfE4tile" is "reduce(float*)::tile", which the user calls "tile".
std::string plain_name(const std::string& mangled) {
  const std::string whole = kernel_display_name(mangled);
  const std::size_t scope = whole.rfind("::");
  return scope == std::string::npos ? whole : whole.substr(scope + 2);
}

std::string Buffer::element(Address address, u32 access_size) const {
  if (window_of(base) == Window::tensor) {
    const u64 word = address - base;
    return fmt::format("column {} of lane {} of {}", word % TensorMemory::columns, word / TensorMemory::columns,
                       description);
  }
  const u32 unit = element_size != 0 ? element_size : access_size;
  if (unit == 0) return fmt::format("byte {} of {}", static_cast<s64>(address - base), description);
  return fmt::format("element {} of {}", divide_down(static_cast<s64>(address - base), unit), description);
}

std::string Buffer::extent(u32 access_size) const {
  const u32 unit = element_size != 0 ? element_size : access_size;
  if (size % unit != 0) return fmt::format("{} bytes", size);
  const char* plural = size == unit ? "" : "s";
  if (element_size != 0) return fmt::format("{} element{}", size / unit, plural);
  return fmt::format("{} element{} of {} bytes", size / unit, plural, unit);
}

Buffer buffer_of(const Grid& grid, const AllocationInfo& allocation) {
  Buffer buffer{.name = plain_name(allocation.name),
                .base = allocation.base,
                .size = allocation.size,
                .element_size = allocation.element_size};
  buffer.description = buffer.name;
  if (!buffer.name.empty()) return buffer;
  if (allocation.kind == MemoryKind::heap) {
    buffer.name = "malloc";
    buffer.description = "a buffer from malloc";
  } else if (buffer.name = name_by_argument(grid, allocation); !buffer.name.empty()) {
    buffer.description = "the buffer in " + buffer.name;
  } else {
    buffer.description = buffer.name = fmt::format("allocation {}", allocation.serial);
  }
  return buffer;
}

Buffer buffer_near(const Grid& grid, Address address) {
  if (window_of(address) == Window::tensor) return {"tensor memory", "tensor memory", window_base(Window::tensor)};
  if (window_of(address) == Window::parameters) {
    return {"parameters", "the kernel's parameters", grid.parameters.base, grid.parameters.size};
  }
  if (window_of(address) != Window::shared) {
    const Allocation* allocation = grid.memory.find_near(address);
    return allocation == nullptr ? Buffer{} : buffer_of(grid, allocation->info);
  }
  const SharedLayout& layout = grid.shared_layout;
  const u32 index = layout.variable_near(static_cast<u32>(address)), rank = layout.rank_of(static_cast<u32>(address));
  if (index >= layout.variables().size() || rank >= grid.blocks_per_cluster) return {};
  const SharedVariable& variable = grid.program.shared_variables[index];
  const std::string name = plain_name(variable.name);
  const std::string owner = grid.blocks_per_cluster > 1 ? fmt::format(" in the block of cluster rank {}", rank) : "";
  return {name, (variable.is_dynamic ? "dynamic shared array " : "shared variable ") + name + owner,
          window_base(Window::shared) + layout.in_rank(layout.variables()[index].address, rank),
          layout.variables()[index].size};
}

u64 buffer_key(const Grid& grid, Address address) {
  if (window_of(address) == Window::shared)
    return window_base(Window::shared) + grid.shared_layout.variable_near(static_cast<u32>(address));
  if (window_of(address) != Window::global) return window_base(window_of(address));
  const Allocation* allocation = grid.memory.find(address);
  return allocation == nullptr || allocation->info.kind == MemoryKind::heap ? 0 : allocation->info.serial;
}

}  // namespace warpgauge::engine
