#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/launch.hpp"
#include "engine/program/op.hpp"

namespace warpgauge::engine {

class Block;
struct Grid;

/// Findings in the order of their first occurrence. Repeats are folded into a count.
class FindingSet {
 public:
  struct Key {
    FindingKind kind;
    u32 place = 0;  ///< An index into Program::places.
    u32 other_place = 0;
    u64 buffer = 0;  ///< Any number that tells buffers apart.

    friend auto operator<=>(const Key&, const Key&) = default;  // NOLINT(modernize-use-nullptr): a false alarm
  };

  /// Counts a repeat of a finding. Returns false if there is no such finding yet, and the caller must then build one
  /// and add it.
  bool repeats(const Key& key, u64 count = 1);
  void add(const Key& key, Finding finding);
  /// Moves the findings of another set to the end of this one.
  void absorb(FindingSet& later);

  [[nodiscard]] const std::vector<std::pair<Key, Finding>>& entries() const { return entries_; }

 private:
  std::vector<std::pair<Key, Finding>> entries_;
  std::map<Key, std::size_t> indexes_;
};

/// Thrown to end a launch.
struct Fault {
  LaunchStatus status;
  Finding finding;
};

/// A thread and the op that it is at. The block is known from the context.
struct ThreadAt {
  const Op* op = nullptr;
  u32 thread = 0;
};

/// A finding with its place, kernel, block and thread filled in.
Finding finding_at(const Grid& grid, u64 block, ThreadAt at, FindingKind kind, std::string message, std::string hint);

/// Reports a finding of a running block that does not end the launch. Findings of one kind at one line are folded into
/// a count, so `describe` is called only for the first. It fills in the message and the hint, and receives the words
/// that name the thread.
void report_once(const Block& block, ThreadAt at, FindingKind kind,
                 const std::function<void(Finding&, const std::string& who)>& describe);

/// Adds the op's call stack to the finding's related places, innermost call first and without the toolkit's lines. The
/// stack has the calls that were inlined, and continues through each function that is called from only one place.
void add_calling_line(const Grid& grid, const Op& op, Finding& finding);
/// Adds an op's line and its call stack to the related places, unless `op` is null or the finding already has that
/// line in this role.
void add_related_op(const Grid& grid, const Op* op, std::string role, Finding& finding);
/// Completes the call stack of an op that the warp is executing, from the calls that are in progress.
void add_callers(const Warp& warp, const Op& op, Finding& finding);

/// "thread (3,0,0)"
std::string describe_thread(const Grid& grid, u32 thread);
/// "thread (3,0,0) of block (1,0,0)"
std::string describe_thread(const Grid& grid, u64 block, u32 thread);

/// Makes a Fault for one lane. `message` continues a sentence that begins "thread (3,0,0) of block (1,0,0) ".
Fault lane_fault(const Warp& warp, const Op& op, unsigned lane, LaunchStatus status, FindingKind kind,
                 std::string_view message, std::string hint);

/// Makes the Fault for an instruction whose operands break a rule of the PTX manual.
Fault invalid_operation_fault(const Warp& warp, const Op& op, unsigned lane, std::string_view message,
                              std::string hint);

/// Makes a Fault with the message "`what` is not supported by the CPU engine".
Fault unsupported_fault(const Warp& warp, const Op& op, std::string_view what);

}  // namespace warpgauge::engine
