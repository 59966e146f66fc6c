#include "engine/findings/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/instructions/call.hpp"
#include "engine/run/block.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

std::string text_of(const Dim3& index) { return fmt::format("({},{},{})", index.x, index.y, index.z); }

constexpr std::size_t max_related_places = 32;

const Function* function_of(const Program& program, const Op& op) {
  for (const Function& function : program.functions) {
    if (!std::less()(&op, function.ops.data()) && std::less()(&op, function.ops.data() + function.ops.size()))
      return &function;
  }
  return nullptr;
}

/// Returns the only op that can call a function, or null.
const Op* only_call_of(const Program& program, const Function& callee) {
  const Op* found = nullptr;
  for (const Function& function : program.functions) {
    for (const Op& op : function.ops) {
      const Call* call = call_of(op);
      if (call == nullptr || (call->callee != nullptr && call->callee != &callee)) continue;
      if (found != nullptr || call->callee == nullptr) return nullptr;
      found = &op;
    }
  }
  return found;
}

/// Adds the op's own line and those into which it was inlined, except for the lines that the finding already shows.
void add_inlined_calls(const Program& program, const Function& function, const Op& op, Finding& finding) {
  const ptx::Instruction* instruction = program.source_of(op).instruction;
  if (instruction == nullptr) return;
  for (const Place& place : ptx::inlining_chain(*program.module, *function.source, *instruction)) {
    const bool is_shown =
        place == finding.place || std::ranges::count(finding.related, place, &RelatedPlace::place) != 0;
    if (place.line != 0 && !is_shown && !ptx::is_toolkit_file(place.file) &&
        finding.related.size() < max_related_places)
      finding.related.push_back({"called from here", place});
  }
}

}  // namespace

bool FindingSet::repeats(const Key& key, u64 count) {
  const auto known = indexes_.find(key);
  if (known == indexes_.end()) return false;
  entries_[known->second].second.count += count;
  return true;
}

void FindingSet::add(const Key& key, Finding finding) {
  indexes_.emplace(key, entries_.size());
  entries_.emplace_back(key, std::move(finding));
}

void FindingSet::absorb(FindingSet& later) {
  for (auto& [key, finding] : later.entries_) {
    if (!repeats(key, finding.count)) add(key, std::move(finding));
  }
  later.entries_.clear();
  later.indexes_.clear();
}

Finding finding_at(const Grid& grid, u64 block, ThreadAt at, FindingKind kind, std::string message, std::string hint) {
  Finding finding{.kind = kind,
                  .message = std::move(message),
                  .place = grid.program.place_of(*at.op),
                  .hint = std::move(hint),
                  .kernel = grid.kernel.name,
                  .block = grid.block_index(block),
                  .thread = grid.thread_index_of(at.thread)};
  add_calling_line(grid, *at.op, finding);
  return finding;
}

void report_once(const Block& block, ThreadAt at, FindingKind kind,
                 const std::function<void(Finding&, const std::string&)>& describe) {
  FindingSet& findings = block.worker->chunk_result().findings;
  const FindingSet::Key key{kind, block.grid.program.source_of(*at.op).place};
  if (findings.repeats(key)) return;
  Finding finding = finding_at(block.grid, block.number, at, kind, {}, {});
  describe(finding, describe_thread(block.grid, block.number, at.thread));
  findings.add(key, std::move(finding));
}

void add_calling_line(const Grid& grid, const Op& op, Finding& finding) {
  const Program& program = grid.program;
  const Op* call = &op;
  // No chain of only callers is longer than the list of functions, unless it is a cycle.
  for (std::size_t depth = 0; call != nullptr && depth < program.functions.size(); ++depth) {
    const Function* function = function_of(program, *call);
    if (function == nullptr) return;
    add_inlined_calls(program, *function, *call, finding);
    call = function->source->is_kernel ? nullptr : only_call_of(program, *function);
  }
}

void add_related_op(const Grid& grid, const Op* op, std::string role, Finding& finding) {
  if (op == nullptr) return;
  const Place& place = grid.program.place_of(*op);
  const auto is_same = [&](const RelatedPlace& known) { return known.place == place && known.message == role; };
  if (std::ranges::none_of(finding.related, is_same)) finding.related.push_back({std::move(role), place});
  add_calling_line(grid, *op, finding);
}

void add_callers(const Warp& warp, const Op& op, Finding& finding) {
  const Program& program = warp.grid().program;
  if (warp.frame == nullptr || warp.frame->function != function_of(program, op)) return;
  for (const Frame* frame = warp.frame; frame->caller != nullptr; frame = frame->caller)
    add_inlined_calls(program, *frame->caller->function, *frame->call, finding);
}

std::string describe_thread(const Grid& grid, u32 thread) { return "thread " + text_of(grid.thread_index_of(thread)); }

std::string describe_thread(const Grid& grid, u64 block, u32 thread) {
  return describe_thread(grid, thread) + " of block " + text_of(grid.block_index(block));
}

Fault lane_fault(const Warp& warp, const Op& op, unsigned lane, LaunchStatus status, FindingKind kind,
                 std::string_view message, std::string hint) {
  const u64 block = warp.block.number;
  std::string whole = fmt::format("{} {}", describe_thread(warp.grid(), block, warp.thread(lane)), message);
  Finding finding =
      finding_at(warp.grid(), block, {&warp.user_op(op), warp.thread(lane)}, kind, std::move(whole), std::move(hint));
  add_callers(warp, op, finding);
  return {status, std::move(finding)};
}

Fault invalid_operation_fault(const Warp& warp, const Op& op, unsigned lane, std::string_view message,
                              std::string hint) {
  return lane_fault(warp, op, lane, LaunchStatus::illegal_instruction, FindingKind::invalid_operation, message,
                    std::move(hint));
}

Fault unsupported_fault(const Warp& warp, const Op& op, std::string_view what) {
  const ThreadAt at{&warp.user_op(op), warp.thread(first_lane(warp.active))};
  return {LaunchStatus::unsupported,
          finding_at(warp.grid(), warp.block.number, at, FindingKind::unsupported,
                     fmt::format("{} is not supported by the CPU engine", what), "run this kernel on a GPU target")};
}

}  // namespace warpgauge::engine
