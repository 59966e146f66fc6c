#include "kernel/source/call_graph.hpp"

#include <algorithm>

namespace warpgauge::kernel {

std::vector<const ptx::Function*> reachable_from(const ptx::Module& module, const ptx::Function& kernel) {
  std::vector<const ptx::Function*> functions = {&kernel};
  for (std::size_t i = 0; i < functions.size(); ++i) {
    for (const ptx::Instruction& instruction : functions[i]->body) {
      for (const ptx::Operand& operand : instruction.operands) {
        const ptx::Function* callee =
            operand.kind == ptx::Operand::Kind::symbol ? module.find_function(operand.name) : nullptr;
        if (callee != nullptr && std::count(functions.begin(), functions.end(), callee) == 0)
          functions.push_back(callee);
      }
    }
  }
  return functions;
}

}  // namespace warpgauge::kernel
