#include "kernel/mutate/async_mutations.hpp"

namespace warpgauge::kernel {
namespace {

/// wgmma.fence and tcgen05.fence are not listed. ptxas inserts the first where it is missing, and the engine does not
/// check the second, so no test could notice that one of them was dropped.
const char* kind_when_dropped(const ptx::Instruction& instruction, const Statement& statement) {
  const std::string& opcode = instruction.opcode;
  const auto has = [&](const char* modifier) { return instruction.has(modifier); };
  if (has("wait_group") || has("wait_all") || has("wait::ld") || has("wait::st")) return "dropped-wait";
  if (opcode == "griddepcontrol" && has("wait")) return "dropped-wait";
  if (has("commit_group") || (opcode == "tcgen05" && has("commit"))) return "dropped-commit";
  if (opcode == "fence" && has("proxy")) return "dropped-fence";
  if (opcode == "barrier" && has("cluster") && has("wait")) return "dropped-barrier";
  if (opcode == "mbarrier" && has("arrive") && statement.operands.front() == "_") return "dropped-arrival";
  return nullptr;
}

/// Runs the statement on the result of `operation` with one of its operands and a constant.
Mutation with_changed_operand(const char* kind, Statement statement, std::size_t operand, const std::string& operation,
                              const std::string& constant, const std::string& symbol) {
  const std::string before = statement.text(), value = statement.operands.at(operand);
  statement.operands[operand] = value + " " + symbol + " " + constant;
  const Mutant mutant{kind, {}, before + " -> " + statement.text()};
  statement.operands[operand] = "%mutated";
  return {mutant, "{ .reg .b32 %mutated; " + operation + " %mutated, " + value + ", " + constant + "; " +
                      statement.text() + " }"};
}

}  // namespace

std::vector<Mutation> async_mutations(const ptx::Instruction& instruction, const Statement& statement) {
  std::vector<Mutation> mutations;
  if (const char* kind = kind_when_dropped(instruction, statement))
    mutations.push_back({{kind, {}, "no " + statement.text()}});
  if (instruction.opcode != "mbarrier") return mutations;
  if (instruction.has("try_wait") || instruction.has("test_wait")) {
    // A loop repeats the instruction until its result is true.
    const Statement succeeds{statement.guard, "setp.eq.u32", {statement.operands.front(), "0", "0"}};
    mutations.push_back({{"dropped-wait", {}, "no " + statement.text()}, succeeds.text()});
  }
  if (instruction.has("parity"))
    mutations.push_back(with_changed_operand("flipped-parity", statement, 2, "xor.b32", "1", "^"));
  // A count that is too large always hangs. One that is too small lets the wait end early, which is harder to notice.
  if (instruction.has("expect_tx")) {
    mutations.push_back(with_changed_operand("wrong-transaction-count", statement, statement.operands.size() - 1,
                                             "sub.u32", "16", "-"));
  }
  return mutations;
}

}  // namespace warpgauge::kernel
