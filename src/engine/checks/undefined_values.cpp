#include "engine/checks/undefined_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "engine/checks/builtin_checks.hpp"
#include "engine/findings/buffer_names.hpp"
#include "engine/instructions/shuffle.hpp"
#include "engine/run/cluster.hpp"
#include "engine/run/warp_collectives.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

using Role = Operand::Role;

constexpr std::size_t max_origins = 1 << 16;
constexpr std::size_t max_scanned_variables = 16;

bool any_marked(const Marks& marks) {
  u32 any = 0;
  for (const u32 mark : marks) any |= mark;
  return any != 0;
}

// The mark of a result in one lane. Where the flow depends on values, operand 0 is the result and the inputs follow.
u32 result_mark(const Warp& warp, const FrameMarks& marks, const OpInfo& info, unsigned lane) {
  const auto mark = [&](std::size_t operand) { return marks[info.operands[operand]][lane]; };
  const auto is_set = [&](std::size_t operand) { return warp.get(info.operands[operand], lane) != 0; };
  if (info.flow == UndefinedFlow::select) return mark(3) != 0 ? mark(3) | computed_mark : mark(is_set(3) ? 1 : 2);
  if (info.flow == UndefinedFlow::conjunction || info.flow == UndefinedFlow::disjunction) {
    const bool deciding = info.flow == UndefinedFlow::disjunction;
    if ((mark(1) == 0 && is_set(1) == deciding) || (mark(2) == 0 && is_set(2) == deciding)) return 0;
  }
  u32 worst = 0;
  for (std::size_t i = 0; i < info.operands.size(); ++i) {
    if (info.operands[i].role != Role::read || info.operands[i].reg == 0) continue;
    if (mark(i) == 0 && info.flow == UndefinedFlow::pack) return 0;
    worst = std::max(worst, mark(i));
  }
  return worst == 0 || info.flow == UndefinedFlow::copy || info.flow == UndefinedFlow::pack ? worst
                                                                                            : worst | computed_mark;
}

void set_results(const FrameMarks& frame, const OpInfo& info, const Marks& results, LaneMask lanes) {
  for (const Operand& operand : info.operands) {
    if (operand.role != Role::write) continue;
    Marks& marks = frame[operand];
    if (lanes == all_lanes) {
      marks = results;
    } else {
      for (const unsigned lane : EachLane(lanes)) marks[lane] = results[lane];
    }
  }
}

Finding describe(const UndefinedValueTracker::Origin& origin, const char* use) {
  const Block& block = *origin.block;
  const std::string who = describe_thread(block.grid, block.number, origin.thread);
  const ThreadAt at{origin.op, origin.thread};
  if (origin.size == 0) {
    return finding_at(block.grid, block.number, at, FindingKind::barrier_divergence,
                      fmt::format("{} shuffles from lane {}, which takes no part in the shuffle, and the value {}", who,
                                  origin.address, use),
                      "let all 32 lanes make the call, giving those without data a neutral value");
  }
  const Buffer buffer = buffer_near(block.grid, origin.address);
  Finding finding = finding_at(
      block.grid, block.number, at, FindingKind::uninitialized_read,
      fmt::format("{} reads {}, which nothing has written, and the value {}", who,
                  buffer.element(origin.address, origin.size), use),
      window_of(origin.address) == Window::tensor ? "tensor memory starts out undefined; turn off enable-input-d in a "
                                                    "tile's first tcgen05.mma, and read only the "
                                                    "columns that were written"
      : window_of(origin.address) == Window::shared
          ? "shared memory starts out undefined; write every element that is read, then call __syncthreads()"
          : "cudaMalloc does not clear memory; fill the buffer with cudaMemset, cudaMemcpy or a kernel first");
  finding.buffer = buffer.name;
  return finding;
}

class UndefinedValueCheck final : public Check {
 public:
  void prepare(const Grid& /*grid*/, Allocation& allocation) override { allocation.drop_flags_if_initialized(); }

  // Registers are followed in a kernel's launches 1, 2, 4, 8 and so on.
  void begin_launch(const Grid& grid) override {
    samples_registers_ = std::has_single_bit(++launches_[grid.kernel.name]);
  }

  void observe_cluster(Cluster& cluster) override {
    const auto& tracker = cluster.add_observer<UndefinedValueTracker>(cluster, samples_registers_);
    if (!std::ranges::all_of(cluster.grid.program.functions, &Function::starts_with_no_state)) return;
    for (const auto& block : cluster.blocks) block->observers.unsubscribe<event::FunctionEntry>(&tracker);
  }

  void end_launch(const Grid& grid, FindingSet& /*findings*/, LaunchResult& result) override {
    UndefinedResults& results = grid.memory.undefined_results;
    const bool ran_out_of_time = std::ranges::count(result.findings, FindingKind::out_of_time, &Finding::kind) != 0;
    result.undefined_results_were_unused =
        results.update_after_launch(grid.memory) || (ran_out_of_time && !results.is_used());
  }

 private:
  std::unordered_map<std::string, u64> launches_;
  bool samples_registers_ = false;
};

}  // namespace

std::unique_ptr<Check> make_undefined_value_check() { return std::make_unique<UndefinedValueCheck>(); }

UndefinedValueTracker::UndefinedValueTracker(Cluster& cluster, bool samples_registers)
    : samples_registers_(samples_registers) {
  if (!cluster.grid.options.checks.init) return;
  const std::size_t block_bytes = cluster.blocks.front()->shared.size();
  shared_flags_.resize(cluster.blocks.size() * block_bytes);
  for (const auto& block : cluster.blocks) {
    const std::span<Region> regions = block->shared.regions();
    for (std::size_t i = 0; i < regions.size() && block_bytes != 0; ++i) {
      if (cluster.grid.program.shared_variables[i].is_reserved) continue;
      regions[i].initialized =
          shared_flags_.data() + block->rank * block_bytes + block->shared.offset_of(regions[i], regions[i].base);
      if (cluster.blocks.size() == 1 && regions.size() <= max_scanned_variables)
        scanned_variables_.push_back({&regions[i]});
    }
  }
}

void UndefinedValueTracker::on(const event::BlockStart& start) {
  if (start.block.rank != 0) return;
  std::fill(shared_flags_.begin(), shared_flags_.end(), u8{0});
  forget_initialized_variables();
  if (origins_.empty()) return;
  origins_.clear();
  latest_marks_.clear();
  variable_marks_.clear();
  shared_marks_.clear();
  async_copy_marks_.clear();
  collective_inputs_.clear();
}

FrameMarks UndefinedValueTracker::marks_in(const Frame& frame) {
  if (frame.index >= shadows_.size()) shadows_.resize(frame.index + 1);
  Shadow& shadow = shadows_[frame.index];
  // Registers are numbered from 1. Entry 0 stands for every operand that is not a register.
  const u32 registers = frame.function->register_count + 1;
  if (shadow.call != frame.call_number) {
    shadow.call = frame.call_number;
    shadow.marks.assign(registers + frame.local_words(), {});
  }
  return {shadow.marks.data(), shadow.marks.data() + registers};
}

u32 UndefinedValueTracker::add_origin(const Origin& origin) {
  u32& latest = latest_marks_[origin.op];
  // Once there are too many origins, further lanes share the mark of an earlier lane of the same instruction.
  if (latest == 0 || origins_.size() < max_origins) {
    origins_.push_back(origin);
    latest = static_cast<u32>(origins_.size());
  }
  return latest;
}

void UndefinedValueTracker::on(const event::Instruction& instruction) {
  Warp& warp = instruction.warp;
  const Op& op = instruction.op;
  const OpInfo& info = *op.info;
  // There are no origins yet if another check has asked for the warp to be traced.
  if (info.flow == UndefinedFlow::collective || info.flow == UndefinedFlow::own_event || origins_.empty()) return;
  LaneMask lanes = warp.active;
  if (info.guard) lanes &= warp.predicate(info.guard->slot) ^ (info.guard_negated ? all_lanes : 0);
  const FrameMarks marks = marks_in(*warp.frame);
  if (info.flow == UndefinedFlow::matrix_permutation || info.flow == UndefinedFlow::matrix_product) {
    if (lanes != all_lanes) return;
    propagate_matrix_marks(marks, op);
    return note_first_computation(warp, op, lanes);
  }

  bool has_marked_input = false;
  for (const Operand& operand : info.operands) {
    if (operand.role == Role::write || operand.reg == 0 || !any_marked(marks[operand])) continue;
    if (operand.role == Role::address) {
      report_marked_lanes(warp, op, operand, lanes, "is used in an address");
    } else if (info.flow == UndefinedFlow::decision) {
      report_marked_lanes(warp, op, operand, lanes, "decides a branch");
    } else {
      has_marked_input = info.flow != UndefinedFlow::memory;
    }
  }
  Marks results{};
  if (has_marked_input) {
    for (const unsigned lane : EachLane(lanes)) results[lane] = result_mark(warp, marks, info, lane);
  }
  set_results(marks, info, results, lanes);
  if (has_marked_input) note_first_computation(warp, op, lanes);
  if (info.guard && any_marked(marks[*info.guard])) propagate_guard(warp, op);
}

// If the guard is undefined, it is undefined whether the instruction writes its results at all.
void UndefinedValueTracker::propagate_guard(Warp& warp, const Op& op) {
  const OpInfo& info = *op.info;
  if (info.flow == UndefinedFlow::memory && info.access.kind != AccessKind::load) {
    return report_marked_lanes(warp, op, *info.guard, warp.active, "decides whether a store is made");
  }
  const FrameMarks marks = marks_in(*warp.frame);
  const Marks guard = marks[*info.guard];
  for (const Operand& operand : info.operands) {
    if (operand.role != Role::write) continue;
    for (const unsigned lane : EachLane(warp.active)) {
      if (guard[lane] != 0) marks[operand][lane] = guard[lane] | computed_mark;
    }
  }
}

void UndefinedValueTracker::on(const event::CollectiveArrival& arrival) {
  const Warp& warp = arrival.warp;
  if (!warp.is_traced()) return;
  collective_inputs_.resize(warp.block.cluster.warp_count());
  const Marks& marks = marks_in(*warp.frame)[arrival.op.info->operands[1]];
  for (const unsigned lane : EachLane(warp.active)) collective_inputs_[warp.index_in_cluster][lane] = marks[lane];
}

void UndefinedValueTracker::on(const event::CollectiveResult& result) {
  Warp& warp = result.warp;
  const Collective::Kind kind = result.op.detail<Collective>().kind;
  if (kind == Collective::Kind::shuffle) return mark_shuffle(warp, result.op, result.exchange);
  if (!warp.is_traced()) return;
  collective_inputs_.resize(warp.block.cluster.warp_count());
  const Marks& inputs = collective_inputs_[warp.index_in_cluster];
  // Libraries vote on every lane's value and mask off the unwanted bits later. So in a vote or a match, only a lane's
  // own input marks its result.
  Marks results = inputs;
  if (kind == Collective::Kind::reduce && any_marked(inputs)) {
    for (const unsigned lane : EachLane(warp.active)) {
      for (const unsigned other : EachLane(result.exchange.members[lane]))
        results[lane] = std::max(results[lane], inputs[other]);
    }
  }
  set_results(marks_in(*warp.frame), *result.op.info, results, warp.active);
}

void UndefinedValueTracker::mark_shuffle(Warp& warp, const Op& op, const CollectiveExchange& exchange) {
  Marks results{};
  for (const unsigned lane : EachLane(warp.active)) {
    const s32 chosen = shuffle_source(static_cast<ShuffleMode>(op.mode), static_cast<s32>(lane),
                                      warp.words(op.slots[2])[lane], warp.words(op.slots[3])[lane]);
    const unsigned source = chosen < 0 ? lane : chosen;
    if (!has_lane(exchange.members[lane], source) && warp.grid().options.checks.sync) {
      warp.begin_tracing();
      results[lane] = add_origin({&warp.user_op(op), &warp.block, warp.thread(lane), source});
    } else if (has_lane(exchange.present, source) && !collective_inputs_.empty()) {
      results[lane] = collective_inputs_[warp.index_in_cluster][source];
    }
  }
  if (!warp.is_traced()) return;
  const FrameMarks marks = marks_in(*warp.frame);
  // The optional second result says whether the source lane was in range, and is always defined.
  set_results(marks, *op.info, {}, warp.active);
  for (const unsigned lane : EachLane(warp.active)) marks[op.info->operands[4]][lane] = results[lane];
}

void UndefinedValueTracker::on(const event::PrintfArgument& argument) {
  if (!argument.warp.is_traced()) return;
  // The call has one temporary register as its operand, and the load of the argument has left its mark there.
  Marks& marks = marks_in(*argument.warp.frame)[argument.op.info->operands[0]];
  if (const u32 mark = std::exchange(marks[argument.lane], 0))
    report_use(argument.warp, argument.op, argument.lane, mark, "is printed");
}

void UndefinedValueTracker::add_finding(Warp& warp, const Op& op, unsigned lane, u32 mark, const char* use) {
  const Grid& grid = warp.grid();
  const Origin& origin = origin_of(mark);
  if (origin.is_variable()) return add_variable_finding(warp, op, lane, origin, use);
  const bool is_shuffle = origin.size == 0;
  // The earlier launch that stored this value has already reported it.
  if (!is_shuffle && grid.memory.undefined_results.overlap(origin.address, origin.address + 1)) return;
  const FindingSet::Key key{.kind = is_shuffle ? FindingKind::barrier_divergence : FindingKind::uninitialized_read,
                            .place = grid.program.source_of(*origin.op).place,
                            .buffer = is_shuffle ? 0 : buffer_key(grid, origin.address)};
  FindingSet& findings = warp.worker->chunk_result().findings;
  if (findings.repeats(key)) return;
  Finding finding = describe(origin, use);
  const Place& used_at = grid.program.place_of(warp.user_op(op));
  if (used_at != finding.place) finding.related.push_back({fmt::format("the value {} here", use), used_at});
  findings.add(key, std::move(finding));
}

void UndefinedValueTracker::report_use(Warp& warp, const Op& op, unsigned lane, u32 mark, const char* use) {
  // The optimizer may move a branch out of a loop, or above the condition under which its variable was set.
  if (origin_of(mark).source == Source::unset_optimized_register && op.info->flow == UndefinedFlow::decision) return;
  UndefinedResults& results = warp.grid().memory.undefined_results;
  if (!results.is_used()) results.note_use();
  add_finding(warp, op, lane, mark, use);
}

void UndefinedValueTracker::report_marked_lanes(Warp& warp, const Op& op, const Operand& operand, LaneMask lanes,
                                                const char* use) {
  const Marks& marks = marks_in(*warp.frame)[operand];
  for (const unsigned lane : EachLane(lanes)) {
    if (marks[lane] != 0) report_use(warp, op, lane, marks[lane], use);
  }
}

}  // namespace warpgauge::engine
