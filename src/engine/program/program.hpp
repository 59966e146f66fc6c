#pragma once

// A Program is a decoded kernel, together with every function that it can call.

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/program/op.hpp"

namespace warpgauge::engine {

enum class InstructionClass : u8 {
  integer,
  floating,
  conversion,
  move,
  memory,
  atomic,
  control,
  warp,
  matrix,
  texture
};

/// One PTX instruction, as counters and findings see it.
struct SourceInstruction {
  const ptx::Instruction* instruction = nullptr;
  u32 place = 0;  ///< An index into Program::places.
  InstructionClass instruction_class = InstructionClass::integer;
  u32 flops = 0;             ///< Floating-point operations per lane.
  bool is_absorbed = false;  ///< It is a shared access that ptxas merges into an earlier one. See shared_merging.hpp.
  u8 merged_iterations = 1;  ///< This many executions of it are one shared access in the machine code.
};

/// A place in the code that has counters. Straight-line code shares one site, so most ops count nothing themselves.
struct CounterSite {
  enum class Kind : u8 {
    /// The instructions [first, end) always execute together, and the last op counts for all of them.
    run,
    branch,  ///< A run that ends in a conditional branch.
    guard,   ///< Counts the lanes that the guard of instruction `first` disabled.
    global_load,
    global_store,
    shared_load,
    shared_store,
    atomic,
    bulk_load,
    bulk_store,
    async_matrix,  ///< Its amount is floating-point operations.
  };

  Kind kind = Kind::run;
  u32 first = 0;
  u32 end = 0;
};

struct SiteCounts {
  u64 executions = 0;
  u64 amount = 0;  ///< Lanes, or an access's bytes.
  u64 cost = 0;    ///< Sectors, bank conflicts, or a branch's divergences.
};

/// A value that does not change while a block runs. It is either the same for all threads, or depends only on the lane.
struct Constant {
  enum class Kind : u8 {
    literal,
    parameter,  ///< `size` bytes at offset `value`.
    signed_parameter,
    block_size,  ///< From here to index_in_cluster, `value` is the axis.
    grid_size,
    block_index,
    cluster_size,
    cluster_count,
    cluster_index,
    index_in_cluster,
    cluster_rank,
    cluster_blocks,
    is_explicit_cluster,
    shared_address,  ///< `value` has the index of a variable in its upper word, and an offset from it in its lower one.
    generic_shared_address,
    multiprocessor,
    dynamic_shared_bytes,
    total_shared_bytes,
    grid_workspace,  ///< Shifted right by `value`.
    lane_index,
    lane_mask,  ///< Bits 0, 1 and 2 of `value` take in the lanes below, at and above this one.
  };

  Kind kind = Kind::literal;
  Width width = Width::word;
  u8 size = 0;
  u64 value = 0;

  /// Whether it differs between two blocks that have the same rank in their clusters.
  [[nodiscard]] bool varies_by_block() const {
    return kind == Kind::block_index || kind == Kind::cluster_index || kind == Kind::multiprocessor;
  }

  friend auto operator<=>(const Constant&, const Constant&) = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// The rows of OperandBank::thread_index.
enum class ThreadRow : u8 { x, y, z, warp };
inline constexpr unsigned thread_rows = 4;

struct SharedVariable {
  std::string name;
  u32 size = 0;
  bool is_dynamic = false;
  bool is_reserved = false;  ///< It is reserved by the system, and starts as zeros.
  /// The offset that a static variable would have if all were packed together, as on a GPU.
  u32 offset = 0;
  u32 alignment = 1;
};

/// Bytes of a call's local memory.
struct LocalRange {
  u32 offset = 0;
  u32 size = 0;
};

/// Bytes of a call's local memory that a pointer may reach. See local_arrays.hpp for why they have two positions.
struct LocalVariable {
  u32 address = 0;  ///< Counted from the call's local_address().
  u32 offset = 0;   ///< In the frame's storage.
  u32 size = 0;
};

/// The ops, from `first` to `last`, before which a register may hold a value that is still to be read.
struct LiveRange {
  Operand location;
  u32 first = 0;
  u32 last = 0;
};

struct Function {
  const ptx::Function* source = nullptr;
  std::vector<Op> ops;  ///< Loops are contiguous, and all else only jumps forward.
  std::vector<OpInfo> infos;
  u32 register_rows = 0;
  u32 register_count = 0;
  /// These are zeroed on entry, so that no result depends on an earlier use of the frame.
  std::vector<Operand> read_before_written;
  std::vector<LiveRange> live_ranges;

  bool is_user_code = false;    ///< It was compiled from CUDA C++ that is not part of the toolkit.
  bool is_unoptimized = false;  ///< It was compiled with -G.

  u32 local_bytes = 0;                     ///< Its .param variables, then its .local ones.
  u32 parameter_bytes = 0;                 ///< The part of `local_bytes` that holds .param variables.
  std::vector<LocalVariable> addressable;  ///< Sorted by address.
  std::vector<LocalRange> parameters;
  std::vector<LocalRange> results;

  /// Whether it writes everything in its frame before it reads it.
  [[nodiscard]] bool starts_with_no_state() const { return local_bytes == 0 && read_before_written.empty(); }
};

/// An op outside the code of a function, such as one that was hoisted. See invariants.hpp.
struct BlockOp {
  Op op;  ///< Only its slots are set.
  BlockHandler handler = nullptr;
  bool is_for_each_warp = false;  ///< Otherwise all warps share the result, which is in OperandBank::constants.
};

struct Program {
  const ptx::Module* module = nullptr;
  std::deque<Function> functions;  ///< The kernel is first.
  std::unordered_map<u64, const Function*> function_at;

  std::vector<SourceInstruction> sources;
  std::vector<Place> places;
  std::vector<CounterSite> sites;
  std::vector<std::pair<Constant, Slot>> constants;
  u32 constant_rows = 0;
  std::vector<BlockOp> launch_invariants;  ///< These give the same results in every block of one rank.
  std::vector<BlockOp> block_invariants;
  u32 invariant_rows = 0;  ///< The size of one warp's OperandBank::invariants.
  std::vector<SharedVariable> shared_variables;

  /// Whether it has operations whose results depend on the order of blocks.
  bool has_ordered_ops = false;
  /// Whether it uses clusters, or instructions that interpret the bits of a shared address. See shared_layout.hpp.
  bool needs_hardware_layout = false;
  bool has_block_barriers = false;  ///< Whether it uses any of the block's sixteen barriers.
  /// Whether it has barriers other than the one that a whole block waits at.
  bool has_partial_barriers = false;
  /// Whether it has bulk copies, wgmma or tcgen05, whose accesses are those of asynchronous agents.
  bool has_async_agents = false;
  bool has_remote_stores = false;  ///< It has st.async or red.async, the only such agents that access single words.
  bool has_async_copies = false;   ///< It has cp.async.
  bool edits_tensor_maps = false;
  bool cancels_clusters = false;  ///< It takes over the work of clusters that have not started.
  /// The offsets of the kernel parameters from which the addresses of all its stores derive. It is empty if that could
  /// not be determined.
  std::optional<std::vector<u32>> written_parameters;

  [[nodiscard]] const SourceInstruction& source_of(const Op& op) const { return sources[op.info->source]; }
  [[nodiscard]] const Place& place_of(const Op& op) const { return places[source_of(op).place]; }
};

}  // namespace warpgauge::engine
