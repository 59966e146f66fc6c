#include "engine/run/warp.hpp"

#include <algorithm>
#include <utility>

#include "engine/run/block.hpp"
#include "engine/run/warp_collectives.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

constexpr u32 jumps_per_slice = 4096;
constexpr u32 repeats_before_sleep = 3;
// A loop may also be a spin-wait if the values that it reads keep changing, or if its reads are not volatile or atomic.
// These limits put such a loop to sleep too.
constexpr u32 polling_slices_before_sleep = 4;
constexpr u32 slices_before_sleep = 256;

bool runs_before(const LaneGroup& a, const LaneGroup& b) {
  if (a.frame == b.frame) return a.op < b.op;
  return a.frame->depth > b.frame->depth;
}

}  // namespace

Warp::Warp(Block& owner, u32 index_in_block)
    : block(owner), index(index_in_block), index_in_cluster(owner.rank * owner.grid.warps_per_block + index) {
  set_bank(OperandBank::constants, owner.constants.data());
  set_bank(OperandBank::thread_index, &owner.grid.thread_index[std::size_t{index} * thread_rows]);
  set_bank(OperandBank::invariants, owner.invariants.data() + std::size_t{index} * owner.grid.program.invariant_rows);
  block_serial = owner.serial;
  shared_slices = owner.shared.slices();
  shared_origin = owner.grid.shared_layout.in_rank(0, owner.rank);
  shared_slice_bits = owner.grid.shared_layout.slice_bits();
}

const Grid& Warp::grid() const { return block.grid; }

u64 Warp::get(const Operand& operand, unsigned lane) const {
  if (operand.width == Width::word) return words(operand.slot)[lane];
  if (operand.width == Width::double_word) return double_words(operand.slot)[lane];
  return has_lane(predicate(operand.slot), lane) ? 1 : 0;
}

void Warp::set(const Operand& operand, unsigned lane, u64 value) const {
  if (operand.width == Width::word) {
    words(operand.slot)[lane] = static_cast<u32>(value);
  } else if (operand.width == Width::double_word) {
    double_words(operand.slot)[lane] = value;
  } else {
    predicate(operand.slot) = (predicate(operand.slot) & ~lane_bit(lane)) | static_cast<u32>(value & 1) << lane;
  }
}

void Warp::start(LaneMask lanes) {
  live = lanes;
  frame = nullptr;
  last_store = {};
  jumps_left_ = jumps_per_slice;
  is_traced_ = reports_every_access_ = starts_tracing_ = polled_ = polled_global_ = false;
  slices_ = repeated_polls_ = 0;
  if (novel_polls_ != 0) recent_polls_ = {};
  novel_polls_ = 0;
  pending_copies.clear();
  pending_wait = {};
}

bool Warp::has_sleeping_lanes() const {
  return may_have_sleepers_ && std::ranges::count(lane_groups, LaneGroup::State::asleep, &LaneGroup::state) != 0;
}

void Warp::attach_to(Worker& current_worker) {
  worker = &current_worker;
  counts = current_worker.chunk_result().counts.data();
  patterns = current_worker.patterns();
}

bool Warp::run() {
  if (may_have_sleepers_) [[unlikely]]
    wake_sleepers();
  const Op* op = frame == nullptr ? enter_kernel() : pick_lane_group();
  if (op == nullptr) return false;
  slice_over_ = false;
  do {
    execute(op);
  } while (!slice_over_ && (op = pick_lane_group()) != nullptr);
  return true;
}

// A frame is acquired this late so that warps which never wait can all reuse one, which stays in cache.
const Op* Warp::enter_kernel() {
  const Function& kernel = block.kernel;
  enter(kernel_frame != nullptr ? block.frames.reuse(*kernel_frame, kernel, live) : block.frames.acquire(kernel, live));
  active = live;
  reconvergence_point_ = ~std::uintptr_t{0};
  block.observers.emit<event::FunctionEntry>(*this, *frame);
  return kernel.ops.data();
}

[[gnu::noinline]] void Warp::wake_sleepers() {
  may_have_sleepers_ = false;
  for (LaneGroup& group : lane_groups) {
    if (group.state == LaneGroup::State::asleep) group.state = LaneGroup::State::ready;
  }
}

const Op* Warp::pick_lane_group() {
  reconvergence_point_ = ~std::uintptr_t{0};
  if (lane_groups.size() != 1) return lane_groups.empty() ? nullptr : pick_among_several();
  const LaneGroup& only = lane_groups.front();
  if (only.state != LaneGroup::State::ready) return nullptr;
  const Op* op = only.op;
  active = only.lanes;
  enter(only.frame);
  lane_groups.clear();
  return op;
}

[[gnu::noinline]] const Op* Warp::pick_among_several() {
  const LaneGroup* best = nullptr;
  for (const LaneGroup& group : lane_groups) {
    if (group.state == LaneGroup::State::ready && (best == nullptr || runs_before(group, *best))) best = &group;
  }
  if (best == nullptr) return nullptr;
  const Op* op = best->op;
  enter(best->frame);
  active = 0;
  std::size_t kept = 0;
  for (const LaneGroup& group : lane_groups) {
    const bool nearby = group.state == LaneGroup::State::ready && group.frame == frame;
    if (nearby && group.op == op) {
      active |= group.lanes;
      continue;
    }
    if (nearby) reconvergence_point_ = std::min(reconvergence_point_, reinterpret_cast<std::uintptr_t>(group.op));
    lane_groups[kept++] = group;
  }
  lane_groups.erase(lane_groups.begin() + static_cast<std::ptrdiff_t>(kept), lane_groups.end());
  return op;
}

void Warp::execute(const Op* op) {
  if (is_traced_) [[unlikely]]
    return execute_traced(op);
  do {
    op = op->handler(*this, op);
  } while (op != nullptr);
  if (starts_tracing_) [[unlikely]]
    execute_traced(std::exchange(resume_at_, nullptr));
}

[[gnu::noinline]] void Warp::execute_traced(const Op* op) {
  starts_tracing_ = false;
  while (op != nullptr) {
    block.observers.emit<event::Instruction>(*this, *op);
    op = op->handler(*this, op);
  }
}

void Warp::begin_tracing() {
  if (!is_traced_) starts_tracing_ = true;
  is_traced_ = reports_every_access_ = true;
}

const Op* Warp::diverge(const Op* from, LaneMask lanes, const Op* target, const Op* other) {
  if (other < target) {
    std::swap(target, other);
    lanes = active & ~lanes;
  }
  push_lane_group(active & ~lanes, other, LaneGroup::State::ready, 0);
  reconvergence_point_ = std::min(reconvergence_point_, reinterpret_cast<std::uintptr_t>(other));
  active = lanes;
  return go_to(from, target);
}

[[gnu::flatten]] const Op* Warp::exit() {
  live &= ~active;
  block.observers.emit<event::ThreadExit>(*this);
  for (Frame* call = frame; call != nullptr; call = call->caller) {
    call->lanes &= ~active;
    if (call->lanes == 0) block.frames.release(call);
  }
  block.note_exit(*this);
  if (!lane_groups.empty()) complete_ready_collectives(*this);
  return nullptr;
}

void Warp::note_poll(u64 fingerprint, bool is_global) {
  polled_ = true;
  polled_global_ |= is_global;
  if (std::find(recent_polls_.begin(), recent_polls_.end(), fingerprint) == recent_polls_.end()) {
    recent_polls_[novel_polls_++ % recent_polls_.size()] = fingerprint;
    repeated_polls_ = 0;
    block.note_progress();
  } else if (++repeated_polls_ >= repeats_before_sleep) {
    jumps_left_ = 1;
  }
}

void Warp::note_call(const Op& op) {
  if (jumps_left_ > 1) {
    --jumps_left_;
  } else {
    worker->check_stop(*this, op);
    if (repeated_polls_ < repeats_before_sleep) jumps_left_ = jumps_per_slice;
  }
}

const Op* Warp::handle_end_of_slice(const Op& from, const Op* target) {
  jumps_left_ = jumps_per_slice;
  worker->check_stop(*this, from);
  if (repeated_polls_ >= repeats_before_sleep) {
    repeated_polls_ = slices_ = 0;
    return suspend(target, LaneGroup::State::asleep);
  }
  block.note_progress();
  if (++slices_ < (polled_ ? polling_slices_before_sleep : slices_before_sleep)) {
    end_slice();
    return suspend(target);
  }
  if (polled_global_) block.yield_to_other_blocks();
  slices_ = 0;
  polled_ = polled_global_ = false;
  return suspend(target, LaneGroup::State::asleep);
}

}  // namespace warpgauge::engine
