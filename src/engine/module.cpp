#include "engine/module.hpp"

#include "engine/memory/shared_layout.hpp"
#include "engine/program/loaded_module.hpp"
#include "engine/program/program_builder.hpp"

namespace warpgauge::engine {

std::uint32_t Kernel::packed_shared_offset(std::uint32_t address, std::uint32_t dynamic_bytes) const {
  const SharedLayout layout(*program, dynamic_bytes);
  const u32 index = layout.variable_near(address);
  // A kernel that this one launched has variables of its own.
  if (index >= layout.variables().size()) return address % SharedLayout::descriptor_reach;
  const SharedLayout::Placement& variable = layout.variables()[index];
  return layout.in_rank(address, 0) - variable.address + variable.packed_offset;
}

Module::Module(std::unique_ptr<LoadedModule> image) : image_(std::move(image)) {}

Module::~Module() = default;

const ptx::Module& Module::source() const { return image_->source; }

std::vector<std::string> Module::kernel_names() const {
  std::vector<std::string> names;
  for (const ptx::Function& function : source().functions) {
    if (function.is_kernel && function.is_defined) names.push_back(function.name);
  }
  return names;
}

const Kernel* Module::find_kernel(std::string_view name) {
  const std::lock_guard lock(image_->mutex);
  if (const auto known = image_->kernels.find(name); known != image_->kernels.end()) return &known->second;
  const ptx::Function* function = image_->find_function(name);
  if (function == nullptr || !function->is_kernel || !function->is_defined) return nullptr;
  return &image_->kernels.emplace(name, ProgramBuilder(*image_, *function).build()).first->second;
}

const Kernel* Module::kernel_at(std::uint64_t address) {
  const ptx::Function* function = image_->function_at(address);
  return function == nullptr ? nullptr : find_kernel(function->name);
}

const std::vector<Symbol>& Module::symbols() const { return image_->symbols; }

const Symbol* Module::find_symbol(std::string_view name) const { return image_->find_symbol(name); }

}  // namespace warpgauge::engine
