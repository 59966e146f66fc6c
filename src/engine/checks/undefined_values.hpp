#pragma once

// How the check for undefined values works.
//
// Each byte of device and shared memory has a flag that says whether it has been written. Correct code often loads
// bytes that were never written, such as padding or the tail of a partial tile, and then discards them. So, as in
// Valgrind's Memcheck, such a load is not a finding. It gives the result register a mark, which is a number that
// identifies the load. A shuffle from a lane that takes no part marks its result in the same way, and
// so does a variable that was never set: see undefined_variables.cpp.
//
// The mark follows the value through registers, shared memory and local memory. It becomes a finding, at the line of
// the load, when the value decides a branch, forms an address, is printed or reaches global memory. Following marks
// needs an event for every instruction, so a warp is traced only from its first mark onwards.

#include <cstring>
#include <map>
#include <unordered_map>
#include <vector>

#include "engine/run/events.hpp"

namespace warpgauge::engine {

class Cluster;

/// For each lane, the mark of a register or of a word of local memory. 0 means that the value is defined.
using Marks = Lanes<u32>;

/// This bit is set in the mark of a value that was computed from an undefined one, and is not merely a copy of it.
inline constexpr u32 computed_mark = u32{1} << 31;

/// A view of the marks of one call's registers and local memory.
class FrameMarks {
 public:
  FrameMarks(Marks* registers, Marks* local_words) : registers_(registers), local_words_(local_words) {}

  Marks& operator[](const Operand& operand) const { return registers_[operand.reg]; }
  [[nodiscard]] Marks& local_word(u32 word) const { return local_words_[word]; }

 private:
  Marks* registers_;
  Marks* local_words_;
};

/// A value counts as uninitialized only if none of its bytes was written. A partly written one is usually a field with
/// its padding.
inline bool none_written(const u8* flags, u32 size) { return std::memchr(flags, 1, size) == nullptr; }

/// The region must have flags.
inline u8* flags_of(const MemorySpan& span) { return span.region->initialized + span.position(); }

/// Sets the marks of the results of a matrix instruction from those of its inputs.
void propagate_matrix_marks(const FrameMarks& marks, const Op& op);

/// The observer that follows the undefined values of one cluster.
class UndefinedValueTracker {
 public:
  static constexpr bool on_demand = true;

  enum class Source : u8 { memory_or_shuffle, unset_local, unset_register, unset_optimized_register };

  /// Where an undefined value came from.
  struct Origin {
    const Op* op = nullptr;  ///< For a variable, this is the first op that computed with it, or null.
    const Block* block = nullptr;
    u32 thread = 0;
    Address address = 0;  ///< For a shuffle, this is the lane that it read.
    u8 size = 0;          ///< 0 for a shuffle.
    bool may_be_padding = false;
    Source source = Source::memory_or_shuffle;

    [[nodiscard]] bool is_variable() const { return source != Source::memory_or_shuffle; }
  };

  /// `samples_registers` says whether this launch is one of those in which unset registers are followed.
  UndefinedValueTracker(Cluster& cluster, bool samples_registers);

  // Variables, in undefined_variables.cpp.
  void on(const event::FunctionEntry& entry);

  // Registers, in undefined_values.cpp.
  void on(const event::BlockStart& start);
  void on(const event::Instruction& instruction);
  void on(const event::CollectiveArrival& arrival);
  void on(const event::CollectiveResult& result);
  void on(const event::PrintfArgument& argument);

  // Memory, in undefined_memory.cpp.
  void on(const event::BlockBarrier& barrier);
  void on(const event::Load& load);
  void on(const event::Store& store);
  void on(const event::Atomic& atomic);
  void on(const event::LocalAccess& local);
  void on(const event::ParameterCopy& copy);
  void on(const event::AsyncCopyStart& copy);
  void on(const event::AsyncCopyEnd& copy);
  static void on(const event::MbarrierOperation& operation);

  // Bulk copies, wgmma and tensor memory, in undefined_tiles.cpp.
  void on(const event::BulkCopy& copy);
  void on(const event::WarpgroupProduct& product);
  void on(const event::TensorFill& fill);
  void on(const event::TensorTransfer& transfer);
  void on(const event::TensorProduct& product);

 private:
  struct Shadow {
    u64 call = 0;  ///< The Frame::call_number that the marks belong to.
    std::vector<Marks> marks;
  };

  FrameMarks marks_in(const Frame& frame);
  /// Returns a new mark.
  u32 add_origin(const Origin& origin);
  [[nodiscard]] const Origin& origin_of(u32 mark) const { return origins_[(mark & ~computed_mark) - 1]; }

  /// Returns the mark that all unset variables of one kind share, once `first_use` has computed with them.
  u32 unset_mark(Source source, const Op* first_use = nullptr);
  /// Makes the op the origin of those of its results that it has just computed from unset variables.
  void note_first_computation(Warp& warp, const Op& op, LaneMask lanes);

  void propagate_guard(Warp& warp, const Op& op);
  void mark_shuffle(Warp& warp, const Op& op, const CollectiveExchange& exchange);

  /// Returns the mark of the uninitialized bytes that a lane reads at this offset into its access.
  u32 mark_for(Warp& warp, const Op& op, const Request& request, unsigned lane, u32 offset, u32 size);
  u32 mark_for(Warp& warp, const Op& op, unsigned lane, const MemorySpan& unwritten);
  void load_marks(Warp& warp, const Op& op, const MemoryAccess& access, const Request& request);
  void store_marks(const event::Store& store);
  void store_shared_mark(const MemorySpan& to, u32 mark);
  /// Reports an undefined value that reaches global memory. Returns whether UndefinedResults can follow it from there.
  bool store_global_mark(Warp& warp, const Op& op, unsigned lane, const MemorySpan& to, u32 mark);
  static void note_undefined_results(const Grid& grid, Address begin, Address end);

  void copy_marks(const event::BulkCopy& copy, const MemorySpan& from, const MemorySpan& to);
  /// Raises the mark of each row of a matrix to that of its undefined elements. Returns whether it has any.
  bool mark_rows(Warp& warp, const Op& op, unsigned lane, const matrix::SharedMatrix& matrix, u32* marks);
  /// The marks of the words of a block's tensor memory.
  u32* tensor_marks(u32 rank);
  /// Returns the mark of a word of tensor memory. If nothing has written it, the op becomes its origin.
  u32 read_tensor_mark(Warp& warp, const Op& op, unsigned lane, u32 rank, u32 word);

  // In these, `use` completes the sentence "... and the value ", as in "decides a branch".
  void add_variable_finding(Warp& warp, const Op& op, unsigned lane, const Origin& origin, const char* use);
  void add_finding(Warp& warp, const Op& op, unsigned lane, u32 mark, const char* use);
  /// Adds a finding for a use whose effects cannot be followed, so that no later launch can excuse it.
  void report_use(Warp& warp, const Op& op, unsigned lane, u32 mark, const char* use);
  void report_marked_lanes(Warp& warp, const Op& op, const Operand& operand, LaneMask lanes, const char* use);

  /// A shared variable whose flags are scanned at barriers, until all of them are set.
  struct ScannedVariable {
    Region* region;
    u64 initialized_prefix = 0;
  };

  void forget_initialized_variables();

  bool samples_registers_;
  std::vector<ScannedVariable> scanned_variables_;
  std::map<std::pair<Source, const Op*>, u32> variable_marks_;
  std::vector<u8> shared_flags_;  ///< The storage of Region::initialized for the cluster's shared variables.
  std::vector<std::vector<u32>> tensor_marks_;  ///< Indexed by rank.
  std::vector<Shadow> shadows_;                 ///< Indexed by Frame::index.
  std::vector<Origin> origins_;                 ///< Indexed by mark, less one.
  std::unordered_map<const Op*, u32> latest_marks_;
  std::unordered_map<Address, u32> shared_marks_;  ///< The marks of undefined values that were stored to shared memory.
  std::unordered_map<u64, u32> async_copy_marks_;  ///< The marks of data in flight, keyed by the copy's id and lane.
  std::vector<Marks> collective_inputs_;           ///< For each warp, the marks of its inputs to a collective.
};

}  // namespace warpgauge::engine
