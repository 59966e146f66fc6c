#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "engine/program/loaded_module.hpp"
#include "engine/program/program.hpp"

namespace warpgauge::engine {

/// Decodes a kernel and all that it can call, and holds what those functions have in common.
class ProgramBuilder {
 public:
  ProgramBuilder(const LoadedModule& module_image, const ptx::Function& kernel);

  Kernel build();

  Slot constant(const Constant& constant);
  /// The address of a byte of a shared variable, in the shared space. All dynamic shared arrays are one variable.
  Constant shared_address_of(const ptx::Variable& variable, s64 offset = 0);
  /// The address of the scratch space that cooperative groups use for tiles larger than a warp.
  Constant reserved_shared_address() { return shared_address_of(reserved_shared_); }
  /// Queues a function for decoding. Its ops are filled in before build() returns.
  const Function& function(const ptx::Function& source);
  void include_address_taken_functions();

  u32 add_site(CounterSite::Kind kind, u32 first, u32 end);
  u32 place_index(const Place& place);
  [[nodiscard]] const KernelParameter& parameter(std::size_t index) const { return kernel_.parameters[index]; }
  [[nodiscard]] Program& program() const { return *program_; }

  const LoadedModule& image;

 private:
  void read_cluster_directives();
  void lay_out_parameters();
  u32 shared_index_of(const ptx::Variable& variable);

  const ptx::Function& source_;
  std::shared_ptr<Program> program_ = std::make_shared<Program>();
  Kernel kernel_;
  std::map<Constant, Slot> constants_;
  std::unordered_map<const ptx::Variable*, u32> shared_indexes_;
  std::map<std::pair<int, std::string>, u32> places_;
  const ptx::Variable reserved_shared_{.name = "reserved for cooperative groups", .size = 288};
  bool includes_address_taken_ = false;
};

}  // namespace warpgauge::engine
