#include "engine/program/program_builder.hpp"

#include <fmt/core.h>

#include <utility>

#include "engine/memory/address_space.hpp"
#include "engine/memory/shared_layout.hpp"
#include "engine/program/decoder.hpp"
#include "engine/program/function_builder.hpp"

namespace warpgauge::engine {

ProgramBuilder::ProgramBuilder(const LoadedModule& module_image, const ptx::Function& kernel)
    : image(module_image), source_(kernel) {}

Kernel ProgramBuilder::build() {
  program().module = &image.source;
  kernel_.name = source_.name;
  kernel_.required_threads = source_.required_threads;
  kernel_.max_threads = limits::threads_per_block;
  if (const auto& bound = source_.required_threads ? source_.required_threads : source_.max_threads) {
    kernel_.max_threads = static_cast<u32>(std::min<u64>(bound->volume(), kernel_.max_threads));
  }
  read_cluster_directives();
  lay_out_parameters();
  function(source_);
  // Decoding a function adds those that it calls.
  for (std::size_t i = 0; i < program_->functions.size(); ++i) FunctionBuilder(*this, program_->functions[i]).build();
  if (program_->functions.size() > 1) program_->written_parameters.reset();
  kernel_.local_bytes = program_->functions.front().local_bytes;
  kernel_.program = program_;
  return std::move(kernel_);
}

void ProgramBuilder::read_cluster_directives() {
  for (const auto& [name, values] : source_.directives) {
    const auto size = [&, &sizes = values](std::size_t axis) {
      return axis < sizes.size() ? static_cast<u32>(sizes[axis]) : 1;
    };
    if (name == "reqnctapercluster") kernel_.required_cluster = {size(0), size(1), size(2)};
    if (name == "maxclusterrank") kernel_.max_cluster_blocks = size(0);
    kernel_.needs_cluster |= name == "explicitcluster";
  }
}

void ProgramBuilder::lay_out_parameters() {
  u64 end = 0;
  for (const u32 index : source_.parameters) {
    const ptx::Variable& variable = source_.variables[index];
    const u64 offset = round_up(end, variable.alignment);
    end = offset + variable.size;
    if (end > limits::parameter_bytes) {
      throw input_error(
          fmt::format("the parameters of {} take more than {} bytes", source_.name, limits::parameter_bytes),
          "pass large data through a pointer");
    }
    kernel_.parameters.push_back({static_cast<u32>(offset), static_cast<u32>(variable.size)});
  }
  kernel_.parameter_bytes = static_cast<u32>(end);
}

Slot ProgramBuilder::constant(const Constant& constant) {
  const auto [known, is_new] =
      constants_.try_emplace(constant, OperandBank::constants, program_->constant_rows * sizeof(RegisterRow));
  if (is_new) {
    program_->constants.emplace_back(constant, known->second);
    program_->constant_rows += constant.width == Width::double_word ? 2 : 1;
  }
  return known->second;
}

Constant ProgramBuilder::shared_address_of(const ptx::Variable& variable, s64 offset) {
  const u32 index = shared_index_of(variable);
  u32& alignment = program_->shared_variables[index].alignment;
  alignment = std::max(alignment, variable.alignment);
  return {.kind = Constant::Kind::shared_address, .value = u64{index} << 32 | static_cast<u32>(offset)};
}

u32 ProgramBuilder::shared_index_of(const ptx::Variable& variable) {
  const bool is_dynamic = variable.size == 0;
  const ptx::Variable* key = is_dynamic ? nullptr : &variable;
  if (const auto known = shared_indexes_.find(key); known != shared_indexes_.end()) return known->second;
  auto& variables = program_->shared_variables;
  if (variables.size() == SharedLayout::max_variables)
    Decoder::refuse(fmt::format("more than {} shared variables", SharedLayout::max_variables));
  // A size over the limit is clamped to one byte over it, so that it cannot overflow and the launch is still refused.
  const auto size = static_cast<u32>(std::min<u64>(variable.size, image.options.gpu.shared_bytes_per_block + 1));
  const bool is_reserved = key == &reserved_shared_;
  u32 offset = 0;
  if (!is_dynamic && !is_reserved) {
    offset = static_cast<u32>(round_up(kernel_.static_shared_bytes, variable.alignment));
    kernel_.static_shared_bytes = offset + size;
  }
  variables.push_back({variable.name, size, is_dynamic, is_reserved, offset});
  return shared_indexes_[key] = static_cast<u32>(variables.size() - 1);
}

const Function& ProgramBuilder::function(const ptx::Function& source) {
  const Function*& known = program_->function_at[image.address_of(source)];
  if (known == nullptr) known = &program_->functions.emplace_back(Function{.source = &source});
  return *known;
}

void ProgramBuilder::include_address_taken_functions() {
  if (std::exchange(includes_address_taken_, true)) return;
  for (const ptx::Function* taken : image.address_taken_functions()) function(*taken);
}

u32 ProgramBuilder::add_site(CounterSite::Kind kind, u32 first, u32 end) {
  program_->sites.push_back({kind, first, end});
  return static_cast<u32>(program_->sites.size() - 1);
}

u32 ProgramBuilder::place_index(const Place& place) {
  const auto [known, is_new] = places_.try_emplace({place.line, place.file}, program_->places.size());
  if (is_new) program_->places.push_back(place);
  return known->second;
}

}  // namespace warpgauge::engine
