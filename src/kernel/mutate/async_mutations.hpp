#pragma once

#include "kernel/mutate/mutations.hpp"
#include "kernel/mutate/statement.hpp"

namespace warpgauge::kernel {

/// The bugs that can be planted in an instruction that orders asynchronous work: a wait, a fence, a commit, an mbarrier
/// operation or a cluster barrier. It is empty for any other instruction.
std::vector<Mutation> async_mutations(const ptx::Instruction& instruction, const Statement& statement);

}  // namespace warpgauge::kernel
