#include "engine/memory/shared_layout.hpp"

#include <algorithm>
#include <numeric>

namespace warpgauge::engine {
namespace {

// The hardware keeps the first KiB of a block's shared memory for the system.
constexpr u32 system_bytes = 1024;
constexpr u32 reserved_variable_address = 256;
constexpr u32 red_zone_step = 1024;

u32 distance_from(const SharedLayout::Placement& variable, u32 address) {
  if (address < variable.address) return variable.address - address;
  return address - variable.address < variable.size ? 0 : address - variable.address - variable.size + 1;
}

}  // namespace

SharedLayout::SharedLayout(const Program& program, u32 dynamic_bytes) : has_ranks_(program.needs_hardware_layout) {
  u32 end = 0;
  for (const SharedVariable& variable : program.shared_variables) {
    variables_.push_back({.size = variable.size, .packed_offset = variable.offset});
    if (!variable.is_reserved) end = std::max(end, variable.offset + variable.size);
  }
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    if (!program.shared_variables[i].is_dynamic) continue;
    const u32 alignment = std::clamp(program.shared_variables[i].alignment, 16U, system_bytes);
    variables_[i] = {.size = dynamic_bytes, .packed_offset = static_cast<u32>(round_up(end, alignment))};
    end = variables_[i].packed_offset + dynamic_bytes;
  }
  if (variables_.empty()) return;
  has_ranks_ ? add_red_zones(program, end) : spread_over_slices();
}

// Slice 0 is left empty, to catch null pointers.
void SharedLayout::spread_over_slices() {
  slices_.resize(variables_.size() + 1);
  std::iota(slices_.begin() + 1, slices_.end(), 0);
  for (u32 i = 0; i < variables_.size(); ++i) variables_[i].address = ((i + 1) << slice_bits()) + (1U << 18);
}

void SharedLayout::add_red_zones(const Program& program, u32 packed_bytes) {
  const auto count = static_cast<u32>(variables_.size());
  const u32 spare = descriptor_reach - std::min(descriptor_reach, system_bytes + packed_bytes);
  const u32 red_zone = spare / count / red_zone_step * red_zone_step;
  // Static variables are packed in the order of their indexes, and the dynamic one follows them.
  u32 zones = 0;
  for (const bool is_dynamic : {false, true}) {
    for (u32 i = 0; i < count; ++i) {
      const SharedVariable& variable = program.shared_variables[i];
      if (variable.is_dynamic != is_dynamic) continue;
      variables_[i].address = variable.is_reserved ? reserved_variable_address
                                                   : system_bytes + variables_[i].packed_offset + red_zone * zones++;
    }
  }
  slices_.resize(descriptor_reach >> slice_bits());
  for (u32 slice = 0; slice < slices_.size(); ++slice)
    slices_[slice] = static_cast<u16>(nearest_variable((2 * slice + 1) << (slice_bits() - 1)));
}

u32 SharedLayout::nearest_variable(u32 address) const {
  const auto distance = [&](const Placement& variable) { return distance_from(variable, address); };
  return static_cast<u32>(std::ranges::min_element(variables_, {}, distance) - variables_.begin());
}

u32 SharedLayout::variable_near(u32 address) const {
  if (!has_ranks_) return (address >> slice_bits()) - 1;
  const u32 offset = in_rank(address, 0), slice = offset >> slice_bits();
  if (slice < slices_.size() && distance_from(variables_[slices_[slice]], offset) == 0) return slices_[slice];
  return nearest_variable(offset);
}

}  // namespace warpgauge::engine
