#pragma once

// An op is a decoded instruction: a pointer to its handler, and the locations of its operands.

#include <memory>
#include <optional>
#include <vector>

#include "engine/lanes.hpp"
#include "ptx/module.hpp"

namespace warpgauge::engine {

class Warp;
struct Op;
struct RunningWarps;

/// Executes an op for the warp's active lanes. Returns the next op, or null if the lanes have been suspended.
using Handler = const Op* (*)(Warp&, const Op*);
/// Executes an op for several warps of a block. Returns false if it cannot run in that way. See run/lockstep.hpp.
using BlockHandler = bool (*)(const RunningWarps&, const Op&);

/// The arrays that hold operands. Immediates, parameters and special registers are stored as 32-lane rows too, so a
/// handler treats every operand like a register. The last holds each warp's hoisted values: see invariants.hpp.
enum class OperandBank : u8 { frame, constants, thread_index, invariants };
inline constexpr unsigned operand_bank_count = 4;

class Slot {
 public:
  constexpr Slot() = default;
  /// `offset` is in bytes, and a multiple of 4.
  constexpr Slot(OperandBank bank, u32 offset) : bits_(offset | static_cast<u32>(bank)) {}

  [[nodiscard]] constexpr OperandBank bank() const { return static_cast<OperandBank>(bits_ & 3); }
  [[nodiscard]] constexpr u32 offset() const { return bits_ & ~u32{3}; }
  /// The offset plus the bank's number. Warp subtracts that number from each bank's base address, which saves a mask on
  /// the hot path.
  [[nodiscard]] constexpr u32 bits() const { return bits_; }

 private:
  u32 bits_ = 0;
};

/// A predicate is one LaneMask. Values of up to 32 bits are Lanes<u32>, of which a reader ignores the excess bits.
enum class Width : u8 { predicate, word, double_word };

constexpr Width width_of(ptx::Type type) {
  using ptx::Type;
  if (type == Type::pred) return Width::predicate;
  const bool wide = type == Type::b64 || type == Type::u64 || type == Type::s64 || type == Type::f64 ||
                    type == Type::b128 || type >= Type::texref;
  return wide ? Width::double_word : Width::word;
}

/// The storage that one register of this width takes for a whole warp.
constexpr u32 bytes_of(Width width) {
  return width == Width::predicate ? sizeof(LaneMask)
         : width == Width::word    ? sizeof(RegisterRow)
                                   : 2 * sizeof(RegisterRow);
}

struct Operand {
  enum class Role : u8 { read, address, write };

  Slot slot;
  u32 reg = 0;  ///< Numbers the function's registers from 1, including hoisted ones. It is 0 for anything else.
  Width width = Width::word;
  Role role = Role::read;
};

enum class AccessKind : u8 { load, store, atomic };

/// The threads for which a fence or an atomic operation takes effect.
enum class Scope : u8 { block, cluster, gpu, system };

/// What a thread does with a value that it reads, as far as ordering is concerned. From `decision` on, the location is
/// a flag, through which threads signal each other. Any other location is data.
enum class ReadPurpose : u8 {
  none,      ///< A plain load, a store, or an atomic whose result is unused.
  uncached,  ///< A plain load that bypasses the L1 cache, and so cannot see a stale copy.
  data,      ///< A volatile or atomic read whose value is computed with or stored.
  decision,  ///< A volatile or atomic read whose value is only compared.
  poll,      ///< The value decides when a loop ends, as in a spin-wait.
  lock,      ///< A poll by compare-and-swap or exchange.
  acquire,   ///< The instruction has acquire semantics, so it needs no fence after it.
};

struct MemoryAccess {
  enum class Strength : u8 { weak, is_volatile, atomic };
  static constexpr u32 uncounted = ~u32{0};

  ptx::Space space = ptx::Space::generic;
  AccessKind kind = AccessKind::load;
  u8 size = 4;  ///< Bytes per lane. It is a power of two up to 32, and is also the required alignment.
  /// The number of data registers, each of which holds an equal part of the access. It is 0 if the registers are not
  /// laid out so.
  u8 elements = 0;
  Strength strength = Strength::weak;
  Scope scope = Scope::gpu;
  bool releases = false;
  bool acquires = false;  ///< The access is volatile or atomic, and its result is used.
  ReadPurpose purpose = ReadPurpose::none;
  bool in_struct = false;      ///< One of several loads or stores of neighbouring bytes.
  bool reaches_peers = false;  ///< Its space is .shared::cluster, which has the shared memory of the whole cluster.
  /// The index of its counters. A generic access has two sites: global, then shared.
  u32 site = uncounted;
  u8 merged_size = 0;  ///< Set if ptxas merges later shared accesses into this one. See shared_merging.hpp.

  /// The bytes per lane that the banks of shared memory see.
  [[nodiscard]] u32 machine_size() const { return merged_size != 0 ? merged_size : size; }
};

/// How an op propagates undefined values from its inputs to its results.
enum class UndefinedFlow : u8 {
  arithmetic,  ///< From any input to every result.
  copy,        ///< As for arithmetic, but the result is an unchanged copy.
  /// The result is undefined only if all register inputs are, since padding is often packed beside data.
  pack,
  select,              ///< From the chosen input, and from the predicate.
  conjunction,         ///< As for arithmetic, except where the other input is a defined zero.
  disjunction,         ///< As for arithmetic, except where the other input is a defined true.
  memory,              ///< The results are undefined if the memory that they are loaded from is.
  decision,            ///< Any undefined input is a finding.
  collective,          ///< Results take the marks of the lanes that they come from, once those lanes have met.
  matrix_permutation,  ///< Each result register takes the marks of the registers that its elements come from.
  matrix_product,      ///< Each result takes the marks of its row of A, its column of B and its element of C.
  own_event,           ///< The results take their marks in an event that the op emits itself.
};

using LanesByWarp = std::array<LaneMask, 32>;

/// The parts of an op that the hot path does not need. They are kept apart so that an Op fits in one cache line.
struct OpInfo {
  BlockHandler block_handler = nullptr;  ///< It ignores the guard.
  std::vector<Operand> operands;         ///< In the order that the decoder declared them.
  std::optional<Operand> guard;
  bool guard_negated = false;
  Handler guarded = nullptr;  ///< What runs for the lanes that pass the guard.
  u32 guard_site = MemoryAccess::uncounted;
  UndefinedFlow flow = UndefinedFlow::arithmetic;
  MemoryAccess access;
  /// For a load whose result only some threads can use, those threads. See needed_threads.hpp.
  std::shared_ptr<const LanesByWarp> needed_lanes;
  u32 source = 0;                  ///< An index into Program::sources.
  bool in_toolkit = false;         ///< The op is in a toolkit header, so findings name the user's call instead.
  bool ends_path = false;          ///< No op of this function is known to follow it.
  bool has_fixed_address = false;  ///< Each thread's address is the same in every block and at every time.
  std::shared_ptr<const void> detail;
};

struct alignas(64) Op {
  Handler handler = nullptr;
  std::array<Slot, 6> slots{};  ///< The locations of the first six operands.
  u32 site = 0;                 ///< The index of its counters, if it has any.
  u32 mode = 0;                 ///< Its meaning depends on the handler.
  s64 offset = 0;               ///< Added to an address.
  s32 taken = 0;                ///< A branch's targets, in ops from this one.
  s32 not_taken = 0;
  const OpInfo* info = nullptr;

  [[nodiscard]] Slot slot(std::size_t operand) const { return info->operands[operand].slot; }

  /// Returns the data that the decode function passed to Decoder::attach().
  template <class T>
  [[nodiscard]] const T& detail() const {
    return *static_cast<const T*>(info->detail.get());
  }
};

}  // namespace warpgauge::engine
