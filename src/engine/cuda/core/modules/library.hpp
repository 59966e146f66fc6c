#pragma once

// The device code that a program has loaded or registered. It is not parsed until it is first used.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/cuda/core/handle_table.hpp"
#include "engine/cuda/core/modules/cluster_rules.hpp"
#include "engine/cuda/core/modules/register_counts.hpp"
#include "engine/engine.hpp"

struct CUmod_st;

namespace warpgauge::cuda {

using LibraryHandle = CUmod_st*;

/// How the names of the files that hold PyTorch's own kernels start. They have no PTX that the engine can run.
inline constexpr std::string_view pytorch_kernel_library = "libtorch_";

class Library {
 public:
  /// Makes a library of PTX texts, which are validated as the driver's compiler would validate them.
  explicit Library(DeviceCode code) { take(std::move(code)); }
  /// Makes a library of the fatbin wrapper that nvcc's start-up code registers.
  explicit Library(const void* fatbin_wrapper);

  /// Each device has its own copy of the variables. Fails the call, with a finding, if there is no usable PTX.
  const std::shared_ptr<engine::Module>& on_device(engine::Engine& engine, int device);
  void unload_from(int device) { modules_.erase(device); }

  /// This is null until the library has been loaded on some device.
  [[nodiscard]] const std::shared_ptr<RegisterCounts>& registers() const { return registers_; }

  /// Its tens of thousands of kernels are not registered, since the CPU versions of its operators run instead.
  [[nodiscard]] bool is_pytorchs_own() const { return is_pytorchs_own_; }

  /// Host code reaches a __managed__ variable through a pointer that is set on loading.
  void add_managed_variable(void** host_pointer, const std::string& name) { managed_[name] = host_pointer; }

 private:
  void take(DeviceCode code);
  std::shared_ptr<engine::Module> load(engine::Engine& engine, int device);

  const void* wrapper_ = nullptr;
  bool is_pytorchs_own_ = false;
  std::shared_ptr<const DeviceCode> code_;
  std::shared_ptr<RegisterCounts> registers_;
  std::map<std::string, void**> managed_;
  std::map<int, std::shared_ptr<engine::Module>> modules_;
  std::shared_ptr<engine::Module> managed_owner_;  ///< The first one loaded, which outlives a reset.
  std::optional<ApiFailure> failure_;
};

/// A kernel, on whichever device is current.
struct Function {
  std::shared_ptr<Library> library;
  std::string name;
  std::optional<std::uint32_t> dynamic_shared_limit;
  int shared_carveout = -1;
  ClusterSettings clusters;
};

struct Variable {
  std::shared_ptr<Library> library;
  std::string name;
};

/// All loaded libraries. This is separate from the Runtime, because registration happens before main() and must not
/// start the engine.
class LibraryRegistry {
 public:
  HandleTable<Library, LibraryHandle> libraries;

  /// Returns the same Function for the same library and name. Its address is its handle in both the driver API and the
  /// runtime API.
  Function& add_function(const void* library, const std::string& name, const void* host_stub = nullptr);
  void add_variable(const void* library, const std::string& name, const void* host_shadow);
  void remove(const void* library);
  /// Reports the kernels that nvcc's start-up code has registered since the last call.
  void report_new_kernels();

  /// Looks up a function by its handle or by its host stub.
  [[nodiscard]] Function& function(const void* key) const;
  [[nodiscard]] const Variable* find_variable(const void* host_shadow) const;

 private:
  std::map<std::pair<const void*, std::string>, Function> functions_;
  std::map<const void*, Function*> function_keys_;
  std::map<const void*, Variable> variables_;
  std::vector<std::string> unreported_kernels_;
};

LibraryRegistry& library_registry();

}  // namespace warpgauge::cuda
