#include "engine/cost/repeated_loads.hpp"

#include <algorithm>
#include <set>

#include "engine/program/data_flow.hpp"

namespace warpgauge::engine {
namespace {

/// Finds equal addresses by computing them. Each value that is not a sum or a product gets an arbitrary number, so two
/// addresses come out equal only if they are the same polynomial.
class SampleValues {
 public:
  explicit SampleValues(const ptx::Function& function) : values_(function.registers.size()) {
    for (u64& value : values_) value = arbitrary();
  }

  u64 of(const ptx::Operand& operand) {
    using enum ptx::Operand::Kind;
    if (operand.kind == address) return of(operand.elements[0]) + static_cast<u64>(operand.value);
    return operand.kind == reg       ? values_[operand.index]
           : operand.kind == integer ? static_cast<u64>(operand.value)
                                     : arbitrary();
  }

  void execute(const ptx::Instruction& instruction) {
    const std::vector<u32> results = results_of(instruction);
    for (const u32 reg : results)
      values_[reg] = results.size() == 1 && !instruction.guard ? result_of(instruction) : arbitrary();
  }

 private:
  u64 arbitrary() { return mix(mix(0, ++count_), 1); }

  u64 result_of(const ptx::Instruction& instruction) {
    const std::string& opcode = instruction.opcode;
    const std::vector<ptx::Operand>& operands = instruction.operands;
    const auto input = [&](std::size_t i) { return i < operands.size() ? of(operands[i]) : arbitrary(); };
    if (instruction.has("hi") || instruction.has("f32") || instruction.has("f64")) return arbitrary();
    if (opcode == "mov" || opcode == "cvta" || (opcode == "cvt" && (instruction.has("s64") || instruction.has("u64"))))
      return input(1);
    if (opcode == "add") return input(1) + input(2);
    if (opcode == "sub") return input(1) - input(2);
    if (opcode == "mul") return input(1) * input(2);
    if (opcode == "mad") return input(1) * input(2) + input(3);
    return opcode == "shl" && input(2) < 32 ? input(1) << input(2) : arbitrary();
  }

  std::vector<u64> values_;
  u64 count_ = 0;
};

}  // namespace

std::vector<bool> find_repeated_loads(const ptx::Function& function) {
  std::vector<bool> is_repeated(function.body.size()), starts_block(function.body.size() + 1);
  for (const ptx::Label& label : function.labels) starts_block.at(label.instruction) = true;
  SampleValues values(function);
  std::set<std::pair<u64, std::vector<std::string>>> loaded;
  for (std::size_t i = 0; i < function.body.size(); ++i) {
    const ptx::Instruction& instruction = function.body[i];
    if (starts_block[i]) loaded.clear();
    if (instruction.opcode == "ld" && instruction.has("nc") && !instruction.guard && instruction.operands.size() > 1)
      is_repeated[i] = !loaded.emplace(values.of(instruction.operands[1]), instruction.modifiers).second;
    values.execute(instruction);
  }
  return is_repeated;
}

}  // namespace warpgauge::engine
