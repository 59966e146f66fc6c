#include "engine/program/function_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/instructions/control.hpp"
#include "engine/instructions/opcode_table.hpp"
#include "engine/memory/address_space.hpp"
#include "engine/program/decoder.hpp"
#include "engine/program/invariants.hpp"
#include "engine/vector/table.hpp"

namespace warpgauge::engine {
namespace {

// The gap between local variables, which keeps a small overrun from landing in a neighbour.
constexpr u32 local_gap_bytes = 16;

u32 part_of(const ptx::Operand& reg, const ptx::Register& declared) {
  const u32 parts = declared.type == ptx::Type::b128 ? 2 : declared.vector_length;
  if (reg.name.empty() && parts == 1) return 0;
  const std::size_t part =
      reg.name.size() == 1 ? std::string_view("xyzwrgba").find(reg.name[0]) : std::string_view::npos;
  if (part == std::string_view::npos || part % 4 >= parts) Decoder::refuse("an operand selects part of a register");
  return part % 4;
}

// Triton's kernels have Python files as their source, and have no variables that could be left unset.
bool is_user_cuda(const ptx::Module& module, const ptx::Function& function) {
  const auto file = function.locations.empty() ? module.files.end() : module.files.find(function.locations[0].file);
  return file != module.files.end() && !ptx::is_toolkit_file(file->second) && !file->second.ends_with(".py");
}

// nvcc labels the start of a function only for the sake of full debug information.
bool has_debug_labels(const ptx::Function& function) {
  return std::ranges::any_of(function.labels, [](auto& label) { return label.name.starts_with("$L__func_begin"); });
}

}  // namespace

FunctionBuilder::FunctionBuilder(ProgramBuilder& owner, Function& function)
    : program(owner),
      source(*function.source),
      flow(source, owner.image.options.seed),
      data(source, flow),
      local_arrays(source),
      function_(function),
      ranges_(flow.blocks.size()) {}

void FunctionBuilder::build() {
  function_.is_user_code = is_user_cuda(program.image.source, source);
  function_.is_unoptimized = has_debug_labels(source);
  lay_out_local_memory();
  place_ = program.place_index({});
  run_begin_ = static_cast<u32>(program.program().sources.size());
  for (const u32 block : flow.order) build_block(block);
  if (&function_ == &program.program().functions.front())
    remove_ops(hoist_invariants(function_, registers_, flow, ranges_, program.image.options, program.program()));
  allocate_registers(function_, registers_, flow, ranges_);
  link();

  const auto written = source.is_kernel ? data.written_parameters() : std::nullopt;
  if (!written) return;
  auto& offsets = program.program().written_parameters.emplace();
  for (const auto& [variable, offset] : *written)
    offsets.push_back(kernel_parameter(variable)->offset + static_cast<u32>(offset));
}

void FunctionBuilder::lay_out_local_memory() {
  u64 end = 0;
  for (const ptx::Space space : {ptx::Space::param, ptx::Space::local}) {
    for (u32 i = 0; i < source.variables.size(); ++i) {
      const ptx::Variable& variable = source.variables[i];
      if (variable.space != space || kernel_parameter(i) != nullptr) continue;
      const u64 gap = space == ptx::Space::local && end != 0 ? local_gap_bytes : 0;
      const u64 offset = round_up(end + gap, std::max(variable.alignment, 4U));
      end = offset + variable.size;
      if (end > max_local_bytes) {
        throw input_error(
            fmt::format("{} needs more than {} bytes of local memory per thread", source.name, max_local_bytes),
            "keep large arrays in global memory");
      }
      local_ranges_[i] = {static_cast<u32>(offset), static_cast<u32>(variable.size)};
      if (space != ptx::Space::local) continue;
      for (const LocalVariable& object : local_arrays.split(i, local_ranges_[i]))
        function_.addressable.push_back(object);
    }
    if (space != ptx::Space::param || end == 0) continue;
    function_.parameter_bytes = static_cast<u32>(end);
    function_.addressable.push_back({.size = function_.parameter_bytes});
  }
  function_.local_bytes = static_cast<u32>(end);
  for (const u32 variable : source.parameters)
    function_.parameters.push_back(local_range(variable).value_or(LocalRange{}));
  for (const u32 variable : source.results) function_.results.push_back(local_range(variable).value_or(LocalRange{}));
}

void FunctionBuilder::build_block(u32 index) {
  const BasicBlock& block = flow.blocks[index];
  range_ = &ranges_[index];
  range_->begin = static_cast<u32>(function_.ops.size());
  async_results.begin_block();
  const bool is_entry = range_->begin == 0;
  const bool ends_in_branch = block.begin != block.end && !branch_labels(source, source.body[block.end - 1]).empty();
  if (is_entry && block.begin == block.end) begin_source(nullptr);
  for (u32 i = block.begin; i < block.end; ++i) {
    begin_source(&source.body[i]);
    if (is_entry && i == block.begin) build_prologue();
    if (!ends_in_branch || i + 1 != block.end) decode(i);
  }
  end_block(block, ends_in_branch ? &source.body[block.end - 1] : nullptr);
  range_->end = static_cast<u32>(function_.ops.size());
}

void FunctionBuilder::build_prologue() {
  if (local_ranges_.empty()) return;
  local_base_ = temporary(Width::word);
  push({.handler = find_local_base}, {.operands = {{.reg = local_base_.reg, .role = Operand::Role::write}}}, false);
}

// A compiler-generated instruction has line 0, and is attributed to the line of the instruction before it.
void FunctionBuilder::begin_source(const ptx::Instruction* instruction) {
  if (instruction != nullptr && instruction->location != location_) {
    location_ = instruction->location;
    const Place place = ptx::user_place(program.image.source, source, *instruction);
    if (place.line != 0) {
      place_ = program.place_index(place);
      in_toolkit_ = ptx::is_toolkit_file(place.file);
    }
  }
  auto& sources = program.program().sources;
  source_index_ = static_cast<u32>(sources.size());
  sources.push_back({instruction, place_, InstructionClass::control});
}

void FunctionBuilder::decode(u32 index) {
  const ptx::Instruction& instruction = source.body[index];
  for (const Op& op : async_results.ops_before(instruction)) push(op, {}, false);
  const auto decode_one = [&](const ptx::Instruction& one) {
    const DecodeFunction decode_function = find_decode_function(one.opcode);
    if (decode_function == nullptr) Decoder::refuse();
    Decoder decoder(*this, one);
    decode_function(decoder);
    decoder.finish();
  };
  try {
    if (const auto* fused = data.fused(index)) {
      std::for_each(fused->begin(), fused->end(), decode_one);
      program.program().sources[source_index_] = {&instruction, place_, InstructionClass::floating, 1};
    } else if (const auto moved = local_arrays.moved_address(instruction)) {
      decode_one(*moved);
    } else {
      decode_one(instruction);
    }
  } catch (const UnsupportedInstruction& refusal) {
    emitted_.clear();
    const std::string reason = refusal.reason.empty() ? "" : " (" + refusal.reason + ")";
    OpInfo info{.detail = std::make_shared<const std::string>("the instruction " + instruction.form() + reason)};
    append({.handler = run_unsupported}, std::move(info), false);
  }
  if (instruction.opcode == "ld") {
    for (Emitted& each : emitted_) each.info.needed_lanes = needed_threads.of(instruction);
  }
  const SharedMerging::Outcome merging = shared_merging.of(index);
  for (Emitted& each : emitted_) each.info.access.merged_size = merging.merged_size;
  program.program().sources[source_index_].is_absorbed = merging.is_absorbed;
  program.program().sources[source_index_].merged_iterations = merging.merged_iterations;
  place_emitted(instruction);
}

void FunctionBuilder::append(Op op, OpInfo info, bool is_control) {
  emitted_.push_back({op, std::move(info), is_control});
}

// A single plain op is wrapped in its guard. For anything else, the guard becomes a branch around the ops.
void FunctionBuilder::place_emitted(const ptx::Instruction& instruction) {
  std::vector<Emitted> emitted = std::exchange(emitted_, {});
  if (emitted.empty()) return;
  std::optional<Operand> guard;
  if (instruction.guard && !(guard = register_of(*instruction.guard, Width::predicate)))
    return push_unsupported("a guard that is not a predicate");
  if (guard && emitted.size() == 1 && !emitted[0].is_control) {
    auto& [op, info, is_control] = emitted[0];
    info.guard = guard;
    info.guard_negated = instruction.guard->negated;
    info.guarded = std::exchange(op.handler, run_guarded);
    if (program.program().sources[source_index_].flops != 0)
      info.guard_site = program.add_site(CounterSite::Kind::guard, source_index_, source_index_ + 1);
    return push(op, std::move(info), true);
  }
  const std::size_t skip = function_.ops.size();
  if (guard) push_control(branch, CounterSite::Kind::run, {.operands = {*guard}, .flow = UndefinedFlow::decision});
  for (auto& [op, info, is_control] : emitted) {
    if (is_control) op.site = end_run(CounterSite::Kind::run);
    info.ends_path &= !guard;
    push(op, std::move(info), guard.has_value());
  }
  if (!guard) return;
  push_control(jump, CounterSite::Kind::run);
  function_.ops.back().taken = 1;
  Op& skipper = function_.ops[skip];
  skipper.taken = 1;
  skipper.not_taken = static_cast<s32>(function_.ops.size() - skip);
  if (instruction.guard->negated) std::swap(skipper.taken, skipper.not_taken);
}

void FunctionBuilder::end_block(const BasicBlock& block, const ptx::Instruction* last) {
  std::vector<u32> targets = block.successors;
  if (targets.empty()) return push_control(return_from_call, CounterSite::Kind::run, {.ends_path = true});
  if (last == nullptr || (last->opcode == "bra" && !last->guard)) {
    push_control(jump, CounterSite::Kind::run);
  } else if (const auto guard = last->opcode == "bra" ? register_of(*last->guard, Width::predicate) : std::nullopt) {
    if (last->guard->negated) std::swap(targets[0], targets[1]);
    push_control(branch, CounterSite::Kind::branch, {.operands = {*guard}, .flow = UndefinedFlow::decision});
  } else if (const auto selector = last->guard ? std::nullopt : register_of(last->operands[0], Width::word)) {
    push_control(branch_indexed, CounterSite::Kind::branch,
                 {.operands = {*selector}, .flow = UndefinedFlow::decision, .ends_path = true});
  } else {
    return push_unsupported("this form of " + last->form());
  }
  jumps_.push_back({static_cast<u32>(function_.ops.size() - 1), std::move(targets)});
}

u32 FunctionBuilder::end_run(CounterSite::Kind kind) {
  const auto end = static_cast<u32>(program.program().sources.size());
  return program.add_site(kind, std::exchange(run_begin_, end), end);
}

void FunctionBuilder::push(Op op, OpInfo info, bool guarded) {
  info.source = source_index_;
  info.in_toolkit = in_toolkit_;
  function_.ops.push_back(op);
  function_.infos.push_back(std::move(info));
  range_->guarded.push_back(guarded);
}

void FunctionBuilder::push_control(Handler handler, CounterSite::Kind kind, OpInfo info) {
  push({.handler = handler, .site = end_run(kind)}, std::move(info), false);
}

void FunctionBuilder::push_unsupported(std::string what) {
  push({.handler = run_unsupported}, {.detail = std::make_shared<const std::string>(std::move(what))}, false);
}

// The branch around a guarded instruction already has its distance, so no guarded op may be removed.
void FunctionBuilder::remove_ops(const std::vector<bool>& is_removed) {
  std::vector<u32> new_indexes(is_removed.size());
  u32 kept = 0;
  for (const u32 block : flow.order) {
    const OpRange old = std::exchange(ranges_[block], {.begin = kept});
    for (u32 op = old.begin; op < old.end; ++op) {
      if (is_removed[op]) continue;
      ranges_[block].guarded.push_back(old.guarded[op - old.begin]);
      std::swap(function_.ops[kept], function_.ops[op]);
      std::swap(function_.infos[kept], function_.infos[op]);
      new_indexes[op] = kept++;
    }
    ranges_[block].end = kept;
  }
  function_.ops.resize(kept);
  function_.infos.resize(kept);
  for (Jump& one : jumps_) one.op = new_indexes[one.op];
}

void FunctionBuilder::link() {
  for (const Jump& one : jumps_) {
    std::vector<s32> distances;
    distances.reserve(one.blocks.size());
    for (const u32 block : one.blocks) distances.push_back(static_cast<s32>(ranges_[block].begin - one.op));
    Op& op = function_.ops[one.op];
    op.taken = distances.front();
    op.not_taken = distances.back();
    if (op.handler == branch_indexed)
      function_.infos[one.op].detail = std::make_shared<const std::vector<s32>>(std::move(distances));
  }
  for (std::size_t i = 0; i < function_.ops.size(); ++i) {
    Op& op = function_.ops[i];
    OpInfo& info = function_.infos[i];
    info.block_handler = find_block_handler(program.image.options.isa, info.guard ? info.guarded : op.handler);
    op.info = &info;
    for (std::size_t k = 0; k < std::min(op.slots.size(), op.info->operands.size()); ++k) op.slots[k] = op.slot(k);
  }
}

u32 FunctionBuilder::virtual_register(const ptx::Operand& reg) {
  if (reg.name == temporary_name) return reg.index;
  const ptx::Register& declared = source.registers[reg.index];
  u32& number = register_numbers_[u64{reg.index} << 2 | part_of(reg, declared)];
  if (number == 0) {
    number = static_cast<u32>(registers_.size());
    registers_.push_back({width_of(declared.type)});
  }
  return number;
}

std::optional<Operand> FunctionBuilder::register_of(const ptx::Operand& operand, Width width) {
  if (operand.kind != ptx::Operand::Kind::reg || !operand.name.empty()) return std::nullopt;
  const ptx::Register& declared = source.registers[operand.index];
  if (declared.vector_length != 1 || width_of(declared.type) != width) return std::nullopt;
  return read_register(operand);
}

Operand FunctionBuilder::read_register(const ptx::Operand& reg) {
  if (const auto known = aliases_.find(reg.index); known != aliases_.end() && reg.name.empty()) return known->second;
  const u32 number = virtual_register(reg);
  return {.reg = number, .width = registers_[number].width};
}

Operand FunctionBuilder::write_register(const ptx::Operand& reg) {
  const u32 number = virtual_register(reg);
  return {.reg = number, .width = registers_[number].width, .role = Operand::Role::write};
}

Operand FunctionBuilder::temporary(Width width) {
  registers_.push_back({width, true});
  return {.reg = static_cast<u32>(registers_.size() - 1), .width = width};
}

ptx::Operand FunctionBuilder::carry() {
  if (carry_ == 0) {
    carry_ = static_cast<u32>(registers_.size());
    registers_.push_back({Width::predicate});
  }
  return {.kind = ptx::Operand::Kind::reg, .index = carry_, .name = temporary_name};
}

bool FunctionBuilder::alias(const ptx::Operand& reg, const Operand& constant) {
  if (reg.kind != ptx::Operand::Kind::reg || !reg.name.empty() || constant.reg != 0) return false;
  const ptx::Register& declared = source.registers[reg.index];
  const bool read_already = register_numbers_.contains(u64{reg.index} << 2);
  if (!data.has_one_definition(reg.index) || read_already || width_of(declared.type) != constant.width) return false;
  aliases_[reg.index] = constant;
  return true;
}

std::optional<LocalRange> FunctionBuilder::local_range(u32 variable) const {
  const auto found = local_ranges_.find(variable);
  if (found == local_ranges_.end()) return std::nullopt;
  return found->second;
}

const KernelParameter* FunctionBuilder::kernel_parameter(u32 variable) const {
  const auto found = std::find(source.parameters.begin(), source.parameters.end(), variable);
  if (!source.is_kernel || found == source.parameters.end()) return nullptr;
  return &program.parameter(static_cast<std::size_t>(found - source.parameters.begin()));
}

}  // namespace warpgauge::engine
