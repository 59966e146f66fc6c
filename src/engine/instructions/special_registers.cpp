#include "engine/instructions/special_registers.hpp"

#include <algorithm>

#include "engine/program/decoder.hpp"
#include "engine/program/program_builder.hpp"

namespace warpgauge::engine {
namespace {

using ConstantKind = Constant::Kind;

struct Special {
  std::string_view name;
  ConstantKind kind;
  u64 value = 0;
};

constexpr auto specials = std::to_array<Special>({
    {"%ntid", ConstantKind::block_size},
    {"%nctaid", ConstantKind::grid_size},
    {"%ctaid", ConstantKind::block_index},
    {"%nclusterid", ConstantKind::cluster_count},
    {"%clusterid", ConstantKind::cluster_index},
    {"%cluster_ctaid", ConstantKind::index_in_cluster},
    {"%cluster_nctaid", ConstantKind::cluster_size},
    {"%cluster_ctarank", ConstantKind::cluster_rank},
    {"%cluster_nctarank", ConstantKind::cluster_blocks},
    {"%is_explicit_cluster", ConstantKind::is_explicit_cluster},
    {"%laneid", ConstantKind::lane_index},
    {"%lanemask_lt", ConstantKind::lane_mask, 1},
    {"%lanemask_eq", ConstantKind::lane_mask, 2},
    {"%lanemask_le", ConstantKind::lane_mask, 3},
    {"%lanemask_gt", ConstantKind::lane_mask, 4},
    {"%lanemask_ge", ConstantKind::lane_mask, 6},
    {"%smid", ConstantKind::multiprocessor},
    {"%gridid", ConstantKind::literal, 1},
    {"%dynamic_smem_size", ConstantKind::dynamic_shared_bytes},
    {"%total_smem_size", ConstantKind::total_shared_bytes},
    // Cooperative groups find the grid's workspace here.
    {"%envreg1", ConstantKind::grid_workspace, 32},
    {"%envreg2", ConstantKind::grid_workspace, 0},
});

Operand thread_row(u32 row) { return {.slot = Slot(OperandBank::thread_index, row * sizeof(RegisterRow))}; }

}  // namespace

Operand special_register(ProgramBuilder& program, std::string_view name) {
  const std::size_t axis = name.size() > 2 && name[name.size() - 2] == '.' ? std::string_view("xyz").find(name.back())
                                                                           : std::string_view::npos;
  const bool has_axis = axis != std::string_view::npos;
  const std::string_view stem = has_axis ? name.substr(0, name.size() - 2) : name;
  if (stem == "%tid" && has_axis) return thread_row(axis);
  if (name == "%warpid") return thread_row(static_cast<u32>(ThreadRow::warp));
  const GpuModel& gpu = program.image.options.gpu;
  if (name == "%nwarpid") return {.slot = program.constant({.value = gpu.threads_per_multiprocessor / warp_size})};
  if (name == "%nsmid") return {.slot = program.constant({.value = gpu.multiprocessors})};
  if (name == "%reserved_smem_offset_1") return {.slot = program.constant(program.reserved_shared_address())};
  const auto* special =
      std::find_if(specials.begin(), specials.end(), [&](const Special& one) { return one.name == stem; });
  if (special == specials.end()) Decoder::refuse("with the register " + std::string(name));
  if (name.find("cluster") != std::string_view::npos) program.program().needs_hardware_layout = true;
  if (special->kind == ConstantKind::is_explicit_cluster)
    return {.slot = program.constant({.kind = special->kind, .width = Width::predicate}), .width = Width::predicate};
  const bool needs_axis = special->kind >= ConstantKind::block_size && special->kind <= ConstantKind::index_in_cluster;
  if (needs_axis && !has_axis) Decoder::refuse("with the whole vector " + std::string(name));
  return {.slot = program.constant({.kind = special->kind, .value = needs_axis ? axis : special->value})};
}

}  // namespace warpgauge::engine
