#include "engine/run/lockstep.hpp"

#include <algorithm>
#include <utility>

#include "engine/instructions/control.hpp"
#include "engine/run/block.hpp"
#include "engine/vector/table.hpp"

namespace warpgauge::engine {
namespace {

constexpr u64 min_lockstep_blocks = 16;
constexpr u32 max_frame_rows = 1024;
// The first attempts at a phase fill the caches, which counts as a failure too.
constexpr u32 tolerated_failures = 3;
constexpr u32 max_failures = 14;

// The registers that are live at `start`, and that an op may write before the next barrier.
std::vector<Operand> registers_to_save(const Function& kernel, const Op* start) {
  std::vector<bool> is_reached(kernel.ops.size()), is_written(kernel.register_count + 1);
  for (std::vector<const Op*> pending{start}; !pending.empty();) {
    const Op* op = pending.back();
    pending.pop_back();
    if (is_reached[op - kernel.ops.data()]) continue;
    is_reached[op - kernel.ops.data()] = true;
    if (op->handler == jump || op->handler == branch) {
      pending.push_back(op + op->taken);
      if (op->handler == branch) pending.push_back(op + op->not_taken);
    } else if (op->info->block_handler != nullptr) {
      for (const Operand& operand : op->info->operands) {
        if (operand.role == Operand::Role::write) is_written[operand.reg] = true;
      }
      pending.push_back(op + 1);
    }
  }
  const auto index = static_cast<u32>(start - kernel.ops.data());
  std::vector<Operand> saved;
  for (const LiveRange& range : kernel.live_ranges) {
    if (range.first <= index && index <= range.last && is_written[range.location.reg]) saved.push_back(range.location);
  }
  return saved;
}

u32 frame_rows_of(const Function& kernel) { return kernel.register_rows + (kernel.local_bytes + 3) / 4; }

u32 thread_count(const BlockLanes& lanes) {
  u32 count = lane_count(lanes.whole_warps()) * warp_size;
  for (const unsigned warp : EachLane(lanes.partial_warps())) count += lane_count(lanes.of(warp));
  return count;
}

}  // namespace

bool Lockstep::suits(const Grid& grid) {
  const Program& program = grid.program;
  return grid.options.isa != Isa::none && grid.warps_per_block > 1 && grid.blocks_per_cluster == 1 &&
         grid.config.grid.volume() >= min_lockstep_blocks && !program.has_partial_barriers &&
         !program.has_async_copies && !grid.config.cooperative &&
         frame_rows_of(program.functions.front()) <= max_frame_rows;
}

Lockstep::Lockstep(Block& block)
    : journal_(block.grid.program),
      block_(block),
      warps_(block.warps.data()),
      saving_distance_(frame_rows_of(block.kernel) * sizeof(RegisterRow)),
      run_number_(block.grid.run_number),
      running_(block.warps_for_handlers()) {
  running_.journal = &journal_;
  // With an odd number of rows, the same register of different warps falls into different cache sets.
  const std::size_t rows = (frame_rows_of(block.kernel) + block.kernel.register_rows) | 1;
  frame_rows_.resize(rows * block.warps.size());
  running_.strides[static_cast<u8>(OperandBank::frame)] = rows * sizeof(RegisterRow);
  for (Warp& warp : block.warps) warp.kernel_frame = block.frames.reserve(&frame_rows_[warp.index * rows]);
}

Lockstep::Phase& Lockstep::phase_at(const Op* start) {
  const auto [entry, is_new] = phases_.try_emplace(start);
  Phase& phase = entry->second;
  if (!is_new) return phase;
  phase.start = start;
  const Isa isa = block_.grid.options.isa;
  for (const Operand& saved : registers_to_save(block_.kernel, start)) {
    const char* move = saved.width == Width::predicate ? "mov.pred"
                       : saved.width == Width::word    ? "mov.b32"
                                                       : "mov.b64";
    const BlockHandler handler = find_block_handler(isa, find_vector_handler(isa, move));
    const Slot copy(OperandBank::frame, saved.slot.offset() + saving_distance_);
    phase.saves.push_back({{.slots = {copy, saved.slot}}, handler});
    phase.restores.push_back({{.slots = {saved.slot, copy}}, handler});
  }
  return phase;
}

// Returns null unless the warp is converged in the kernel's own code, and ready to run.
const Op* Lockstep::position_of(const Warp& warp) const {
  if (warp.reports_every_access()) return nullptr;
  if (warp.frame == nullptr) return block_.kernel.ops.data();
  if (warp.lane_groups.size() != 1) return nullptr;
  const LaneGroup& group = warp.lane_groups.front();
  return group.state == LaneGroup::State::ready && group.frame->depth == 0 ? group.op : nullptr;
}

[[gnu::noinline]] bool Lockstep::run(std::span<const u32> warp_order) {
  const Op* start = position_of(warps_[first_lane(block_.live_warps)]);
  if (start == nullptr) return false;
  const bool is_entry = start == block_.kernel.ops.data();
  if (is_entry && first_phase_ == nullptr) first_phase_ = &phase_at(start);
  Phase* phase = is_entry ? first_phase_ : &phase_at(start);
  const auto skips = [](Phase& one) { return one.attempts_to_skip != 0 && one.attempts_to_skip-- != 0; };
  if (skips(*phase) || !gather_warps(start)) return false;
  if (std::exchange(run_number_, block_.grid.run_number) != block_.grid.run_number) journal_.forget_regions();

  for (bool has_run = false;; has_run = true) {
    const Outcome outcome = attempt(*phase, warp_order);
    if (outcome == Outcome::abandoned) {
      release_warps(phase->start);
      return has_run;
    }
    if (outcome == Outcome::exited) {
      end_warps();
      return true;
    }
    pass_barrier(warp_order);
    for (const unsigned index : EachLane(has_run ? 0 : block_.live_warps)) warps_[index].last_store = {};
    if (phase->next == nullptr || phase->next->start != barrier_ + 1) phase->next = &phase_at(barrier_ + 1);
    phase = phase->next;
    if (skips(*phase)) {
      release_warps(phase->start);
      return true;
    }
  }
}

[[gnu::flatten]] bool Lockstep::gather_warps(const Op* start) {
  for (const unsigned index : EachLane(block_.live_warps)) {
    if (position_of(warps_[index]) != start) return false;
  }
  // Operands are found from those of the first warp, even if it has exited.
  if (warps_->live == 0) warps_->enter(warps_->kernel_frame);
  WarpMask whole = 0;
  for (const unsigned index : EachLane(block_.live_warps))
    whole |= warps_[index].live == all_lanes ? lane_bit(index) : 0;
  live_.assign_whole(whole);
  for (const unsigned index : EachLane(block_.live_warps & ~whole)) live_.add(index, warps_[index].live);

  // Most blocks run in lockstep to their end, and then nothing looks at a frame apart from its rows.
  const bool may_skip_entry = block_.kernel.starts_with_no_state() && !block_.observers.handles<event::FunctionEntry>();
  unentered_ = 0;
  for (const unsigned index : EachLane(block_.live_warps)) {
    Warp& warp = warps_[index];
    if (warp.frame == nullptr && may_skip_entry) {
      warp.enter(warp.kernel_frame);
      unentered_ |= lane_bit(index);
      continue;
    }
    if (warp.frame == nullptr) {
      warp.enter_kernel();
    } else {
      warp.enter(warp.lane_groups.front().frame);
      warp.lane_groups.clear();
    }
    if (!warp.is_traced()) continue;
    // An observer has begun to trace the warp on its entry to the kernel.
    for (const unsigned taken : EachLane(block_.live_warps & static_cast<WarpMask>(low_mask(index + 1))))
      warps_[taken].suspend(start);
    return false;
  }
  return true;
}

// No barrier is in use, and no lane waits for another, so this is all that Warp::exit() would do.
void Lockstep::end_warps() {
  for (const unsigned index : EachLane(std::exchange(block_.live_warps, 0))) warps_[index].live = 0;
  block_.note_progress();
}

void Lockstep::release_warps(const Op* start) {
  for (const unsigned index : EachLane(unentered_)) warps_[index].enter_kernel();
  for (const unsigned index : EachLane(block_.live_warps)) {
    warps_[index].active = warps_[index].live;
    warps_[index].suspend(start);
  }
}

Lockstep::Outcome Lockstep::attempt(Phase& phase, std::span<const u32> warp_order) {
  journal_.begin();
  const std::size_t known_patterns = journal_.patterns.size();
  run_everywhere(phase.saves);
  const Outcome outcome = execute(phase.start);
  const bool is_valid = outcome != Outcome::abandoned && journal_.loads_are_valid();

  // Addresses or branches that depend on data keep making new patterns, and then lockstep is the slower way.
  if (is_valid && journal_.patterns.size() == known_patterns) {
    phase.failures -= phase.failures != 0 ? 1 : 0;
  } else {
    phase.failures = std::min(phase.failures + (is_valid ? 1 : 2), max_failures);
    if (phase.failures > tolerated_failures) phase.attempts_to_skip = 1U << (phase.failures - tolerated_failures);
  }
  if (!is_valid) {
    run_everywhere(phase.restores);
    return Outcome::abandoned;
  }

  for (const unsigned index : EachLane(has_jumped_back_ ? block_.live_warps : 0))
    warps_[index].charge_backward_jumps(backward_jumps_[index]);
  if (!journal_.accesses().empty())
    block_.observers.emit<event::LockstepPhase>(block_, journal_.accesses(), journal_.values(), warp_order);
  journal_.commit(warp_order, warps_->counts);
  return outcome;
}

void Lockstep::run_everywhere(const std::vector<BlockOp>& ops) {
  running_.lanes.assign_whole(block_.live_warps);
  for (const BlockOp& each : ops) each.handler(running_, each.op);
}

[[gnu::flatten]] Lockstep::Outcome Lockstep::execute(const Op* op) {
  waiting_count_ = 0;
  has_jumped_back_ = false;
  running_.lanes.assign(live_);
  bool some_have_exited = false;
  while (op != nullptr) {
    const Handler handler = op->handler;
    if (const BlockHandler for_block = op->info->block_handler) {
      if (!(handler == run_guarded ? run_guarded_op(*op) : for_block(running_, *op))) break;
      ++op;
    } else if (handler == branch) {
      op = take_branch(op);
    } else if (handler == jump) {
      count_run(*op);
      op = go_to(op, op + op->taken);
    } else if (handler == return_from_call) {
      count_run(*op);
      if (waiting_count_ == 0) return Outcome::exited;
      some_have_exited = true;
      op = resume_earliest_lanes();
    } else if (handler == Barriers::synchronize_block && waiting_count_ == 0 && !some_have_exited) {
      count_run(*op);
      barrier_ = op;
      return Outcome::at_barrier;
    } else {
      break;
    }
  }
  return Outcome::abandoned;
}

void Lockstep::count_run(const Op& op, u32 divergent_warps) {
  journal_.count(op.site, lane_count(running_.lanes.warps()), thread_count(running_.lanes), divergent_warps);
}

void Lockstep::split_off(Slot predicate, LaneMask inversion, BlockLanes& taken) {
  BlockLanes& running = running_.lanes;
  const OperandOfWarps masks = running_.operand(predicate);
  WarpMask all_true = 0, all_false = 0;
  for (const unsigned warp : EachLane(running.whole_warps())) {
    const LaneMask mask = masks.of<LaneMask>(warp) ^ inversion;
    if (mask == 0) {
      all_false |= lane_bit(warp);
    } else if (mask == all_lanes) {
      all_true |= lane_bit(warp);
    }
  }
  taken.assign_whole(all_true);
  BlockLanes rest;
  rest.assign_whole(all_false);
  for (const unsigned warp : EachLane(running.warps() & ~(all_true | all_false))) {
    const LaneMask mask = masks.of<LaneMask>(warp) ^ inversion, lanes = running.of(warp);
    taken.add(warp, lanes & mask);
    rest.add(warp, lanes & ~mask);
  }
  running.assign(rest);
}

[[gnu::noinline, gnu::flatten]] bool Lockstep::run_guarded_op(const Op& op) {
  const OpInfo& info = *op.info;
  const WarpMask warps = running_.lanes.warps();
  BlockLanes disabled;
  split_off(info.guard->slot, info.guard_negated ? 0 : all_lanes, disabled);
  if (info.guard_site != MemoryAccess::uncounted)
    journal_.count(info.guard_site, lane_count(warps), thread_count(disabled), 0);
  const bool has_run = running_.lanes.warps() == 0 || info.block_handler(running_, op);
  running_.lanes.add(disabled);
  return has_run;
}

const Op* Lockstep::take_branch(const Op* op) {
  const Op* earlier = op + std::min(op->taken, op->not_taken);
  const Op* later = op + std::max(op->taken, op->not_taken);
  if (earlier == later) {
    count_run(*op);
    return go_to(op, earlier);
  }
  BlockLanes& running = running_.lanes;
  const u32 warps = lane_count(running.warps()), threads = thread_count(running);
  BlockLanes to_later;
  split_off(op->slots[0], op + op->taken == later ? 0 : all_lanes, to_later);
  const WarpMask divergent = running.warps() & to_later.warps();
  journal_.count(op->site, warps, threads, divergent == 0 ? 0 : lane_count(divergent));
  if (running.warps() == 0) {
    running.assign(to_later);
    return go_to(op, later);
  }
  if (to_later.warps() != 0) {
    if (later <= op || waiting_count_ + 2 > waiting_.size()) return nullptr;
    waiting_at(later).add(to_later);
  }
  return go_to(op, earlier);
}

const Op* Lockstep::go_to(const Op* from, const Op* target) {
  if (target <= from) {
    for (const unsigned index : EachLane(std::exchange(has_jumped_back_, true) ? 0 : block_.live_warps))
      backward_jumps_[index] = 0;
    bool ends_slice = false;
    for (const unsigned index : EachLane(running_.lanes.warps()))
      ends_slice |= ++backward_jumps_[index] >= warps_[index].backward_jumps_left();
    return ends_slice || journal_.is_too_long() ? nullptr : target;
  }
  if (waiting_count_ == 0 || target < waiting_[waiting_count_ - 1].op) return target;
  waiting_at(target).add(running_.lanes);
  return resume_earliest_lanes();
}

BlockLanes& Lockstep::waiting_at(const Op* op) {
  u32 place = waiting_count_;
  for (; place != 0 && waiting_[place - 1].op <= op; --place) {
    if (waiting_[place - 1].op == op) return waiting_[place - 1].lanes;
  }
  for (u32 later = waiting_count_++; later != place; --later) {
    waiting_[later].op = waiting_[later - 1].op;
    waiting_[later].lanes.assign(waiting_[later - 1].lanes);
  }
  waiting_[place].op = op;
  waiting_[place].lanes.assign_whole(0);
  return waiting_[place].lanes;
}

const Op* Lockstep::resume_earliest_lanes() {
  const WaitingLanes& earliest = waiting_[--waiting_count_];
  running_.lanes.assign(earliest.lanes);
  return earliest.op;
}

// As in Barriers, only the first and the last arrival are announced.
void Lockstep::pass_barrier(std::span<const u32> warp_order) {
  const auto number = static_cast<u32>(barrier_->offset);
  const auto is_live = [&](u32 index) { return has_lane(block_.live_warps, index); };
  Warp& first = warps_[*std::ranges::find_if(warp_order, is_live)];
  Warp& last = warps_[*std::ranges::find_if(warp_order.rbegin(), warp_order.rend(), is_live)];
  first.active = first.live;
  last.active = last.live;
  block_.observers.emit<event::BarrierArrival>(first, *barrier_, number, 0U, true);
  if (&last != &first) block_.observers.emit<event::BarrierArrival>(last, *barrier_, number, 0U, false);
  block_.observers.emit<event::BlockBarrier>(block_, number);
}

}  // namespace warpgauge::engine
