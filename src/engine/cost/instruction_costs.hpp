#pragma once

// What each PTX instruction becomes in machine code. ptxas folds many instructions into their users, such as most moves
// and the additions of constants to addresses, and expands others, such as divisions. The counts here follow its output
// for common code, and are the same for every GPU.

#include <vector>

#include "engine/program/program.hpp"

namespace warpgauge::engine {

/// The machine instructions that one warp runs for a PTX instruction, by the pipe that each needs.
struct MachineWork {
  float issue = 0;  ///< All of them, whatever their pipe.
  float fp32 = 0;
  float integer = 0;
  float fp64 = 0;
  float special_function = 0;
  float shared_passes = 0;  ///< For instructions that are not loads or stores, such as shuffles.
  float tensor_flops = 0;   ///< Scaled to the fp16 FLOPs that would take as long.
  float fp64_tensor_flops = 0;
  float latency = 0;  ///< In cycles. For a load from global memory, the cache model gives it.
};

struct InstructionCost {
  enum class Role : u8 {
    compute,
    load,  ///< This includes atomics that return a value, and texture fetches.
    store,
    async_copy,
    wait_for_copies,  ///< A wait that leaves no cp.async pending.
    async_matrix,
    barrier,
    branch,  ///< One that ptxas keeps. It replaces a branch over a few instructions with predicates.
  };

  u32 source = 0;  ///< An index into Program::sources.
  MachineWork work;
  Role role = Role::compute;
  ptx::Space space = ptx::Space::generic;
  bool starts_loop = false;
  bool is_dropped = false;    ///< A load that repeats an earlier one.
  bool is_read_only = false;  ///< A load that no store can change, so that ptxas may move it above any.
  bool bypasses_l1 = false;
  bool is_atomic = false;
  bool is_float = false;
  /// For tcgen05.mma, whose shape is known only when it runs: what turns its FLOPs into MachineWork::tensor_flops.
  float flop_scale = 0;
  std::vector<u32> inputs, results;  ///< Registers, numbered through all the functions of the program.
};

struct ProgramCosts {
  explicit ProgramCosts(const Program& program);

  std::vector<InstructionCost> instructions;  ///< The reachable ones, in the order of the PTX.
  u32 register_count = 0;
};

}  // namespace warpgauge::engine
