#include "engine/instructions/special_registers.hpp"

#include <algorithm>

#include "engine/program/decoder.hpp"
#include "engine/program/program_builder.hpp"

namespace warpgauge::engine {
namespace {

using Kind = Constant::Kind;

struct Special {
  std::string_view name;
  Kind kind;
  u64 value = 0;
};

// A launch without clusters has one block in each.
constexpr auto specials = std::to_array<Special>({
    {"%ntid", Kind::block_size},
    {"%nctaid", Kind::grid_size},
    {"%ctaid", Kind::block_index},
    {"%nclusterid", Kind::grid_size},
    {"%clusterid", Kind::block_index},
    {"%cluster_ctaid", Kind::literal, 0},
    {"%cluster_nctaid", Kind::literal, 1},
    {"%cluster_ctarank", Kind::literal, 0},
    {"%cluster_nctarank", Kind::literal, 1},
    {"%laneid", Kind::lane_index},
    {"%lanemask_lt", Kind::lane_mask, 1},
    {"%lanemask_eq", Kind::lane_mask, 2},
    {"%lanemask_le", Kind::lane_mask, 3},
    {"%lanemask_gt", Kind::lane_mask, 4},
    {"%lanemask_ge", Kind::lane_mask, 6},
    {"%nwarpid", Kind::literal, limits::threads_per_multiprocessor / warp_size},
    {"%smid", Kind::multiprocessor},
    {"%nsmid", Kind::literal, limits::multiprocessors},
    {"%gridid", Kind::literal, 1},
    {"%dynamic_smem_size", Kind::dynamic_shared_bytes},
    {"%total_smem_size", Kind::total_shared_bytes},
    // Cooperative groups find the grid's workspace here.
    {"%envreg1", Kind::grid_workspace, 32},
    {"%envreg2", Kind::grid_workspace, 0},
});

Operand thread_row(u32 row) { return {.slot = Slot(Bank::thread_index, row * sizeof(Row))}; }

}  // namespace

Operand special_register(ProgramBuilder& program, std::string_view name) {
  const std::size_t axis = name.size() > 2 && name[name.size() - 2] == '.' ? std::string_view("xyz").find(name.back())
                                                                           : std::string_view::npos;
  const bool has_axis = axis != std::string_view::npos;
  const std::string_view stem = has_axis ? name.substr(0, name.size() - 2) : name;
  if (stem == "%tid" && has_axis) return thread_row(axis);
  if (name == "%warpid") return thread_row(static_cast<u32>(ThreadRow::warp));
  if (name == "%reserved_smem_offset_1")
    return {.slot = program.constant({.value = program.reserved_shared_address()})};
  const auto* special =
      std::find_if(specials.begin(), specials.end(), [&](const Special& one) { return one.name == stem; });
  if (special == specials.end()) Decoder::refuse("with the register " + std::string(name));
  const bool needs_axis =
      special->kind == Kind::block_size || special->kind == Kind::grid_size || special->kind == Kind::block_index;
  if (needs_axis && !has_axis) Decoder::refuse("with the whole vector " + std::string(name));
  return {.slot = program.constant({.kind = special->kind, .value = needs_axis ? axis : special->value})};
}

}  // namespace warpgauge::engine
