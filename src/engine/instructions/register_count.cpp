// setmaxnreg, with which the warpgroups of a block pass registers to each other.

#include "engine/program/decoder.hpp"
#include "engine/program/program_builder.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

// ptxas gives a kernel with setmaxnreg all the registers per thread that its bounds allow. It ignores the instruction
// in a kernel that has no bounds.
std::optional<s64> registers_at_entry(const ptx::Function& kernel) {
  const auto directive = [&](const char* name) {
    const auto found = kernel.directives.find(name);
    return found == kernel.directives.end() || found->second.empty() ? std::nullopt : std::optional(found->second[0]);
  };
  const std::optional<Dim3>& threads = kernel.required_threads ? kernel.required_threads : kernel.max_threads;
  if (!threads) return directive("maxnreg");
  const u64 resident =
      round_up(threads->volume(), warp_size) * std::clamp<s64>(directive("minnctapersm").value_or(1), 1, 32);
  const auto share = static_cast<s64>(GpuModel::registers_per_multiprocessor / std::max<u64>(resident, 1) / 8 * 8);
  return std::min({share, directive("maxnreg").value_or(share), s64{GpuModel::max_registers_per_thread} + 1});
}

// Op::offset is the count, less the count at entry.
const Op* set_register_count(Warp& warp, const Op* op) {
  if (!warp.block.warpgroups.set_extra_registers(warp, static_cast<s32>(op->offset))) return warp.retry_later(*op);
  warp.count_run(*op);
  return op + 1;
}

}  // namespace

void decode_register_count(Decoder& decoder) {
  decoder.classify(InstructionClass::control);
  decoder.take("sync");
  decoder.take("aligned");
  decoder.require_one_of({"inc", "dec"});
  decoder.take_type({ptx::Type::u32});
  Program& program = decoder.program().program();
  const std::optional<s64> at_entry = registers_at_entry(*program.functions.front().source);
  if (!at_entry) return;
  program.has_partial_barriers = true;
  decoder.op().offset = std::clamp<s64>(decoder.constant_operand(0), 0, 256) - std::clamp<s64>(*at_entry, 0, 256);
  decoder.emit_control(set_register_count);
}

}  // namespace warpgauge::engine
