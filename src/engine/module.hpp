#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/device_memory.hpp"
#include "ptx/module.hpp"

namespace warpgauge::engine {

class Module;
struct LoadedModule;
struct Program;

struct KernelParameter {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct Kernel {
  std::string name;  ///< Mangled.
  std::vector<KernelParameter> parameters;
  std::uint32_t parameter_bytes = 0;
  /// Includes the variables of every function that the kernel calls.
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t local_bytes = 0;
  /// The largest block size, from __launch_bounds__ or else the device's limit.
  std::uint32_t max_threads = 0;
  std::optional<Dim3> required_threads;
  std::optional<Dim3> required_cluster;  ///< From __cluster_dims__.
  bool needs_cluster = false;            ///< It must be launched with a cluster size, from either source.
  std::uint32_t max_cluster_blocks = 0;  ///< From __launch_bounds__, or 0 if the kernel sets no limit.
  std::shared_ptr<const Program> program;

  /// The size of a cluster in a launch that asks for this one.
  [[nodiscard]] Dim3 cluster_size(const std::optional<Dim3>& requested) const {
    return requested.value_or(required_cluster.value_or(Dim3{}));
  }

  /// The engine places shared variables apart. This returns the offset that an address would have if they were
  /// packed together, as on a GPU.
  [[nodiscard]] std::uint32_t packed_shared_offset(std::uint32_t address, std::uint32_t dynamic_bytes) const;
};

struct Symbol {
  std::string name;
  Address address = 0;
  std::uint64_t size = 0;
  MemoryKind kind = MemoryKind::symbol;  ///< It may also be constant or managed.
};

/// Loaded PTX, which owns the memory of its variables. It must not outlive its Engine.
class Module {
 public:
  explicit Module(std::unique_ptr<LoadedModule> image);
  ~Module();

  [[nodiscard]] const ptx::Module& source() const;
  [[nodiscard]] std::vector<std::string> kernel_names() const;
  /// Returns null if there is no kernel of this name. The first call decodes the kernel, so request only kernels that
  /// are used.
  [[nodiscard]] const Kernel* find_kernel(std::string_view name);
  /// The kernel whose address device code has taken; null for any other value.
  [[nodiscard]] const Kernel* kernel_at(std::uint64_t address);
  [[nodiscard]] const std::vector<Symbol>& symbols() const;
  [[nodiscard]] const Symbol* find_symbol(std::string_view name) const;

 private:
  std::unique_ptr<LoadedModule> image_;
};

}  // namespace warpgauge::engine
