// An index that wraps in 32 bits may still lie within its buffer, where the bounds check cannot see it. So this check
// keeps the exact value of each 32-bit sum and product that has wrapped. If such a value is widened to 64 bits, it is a
// wrong index. That is reported once it reaches an address, or a comparison with a size that the exact value is below.
// A value that wraps and is then masked, as a hash is, or that is never used, causes no finding.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "engine/run/block.hpp"
#include "engine/sample/sample_checks.hpp"

namespace warpgauge::engine {
namespace {

constexpr s64 first_wrapped_signed = s64{1} << 31, first_wrapped_unsigned = s64{1} << 32;
/// No buffer has this many elements, so a larger value is no index.
constexpr s64 largest_index = s64{1} << 40;

enum class IndexStep : u8 {
  other,
  // These are 32-bit instructions.
  copy,
  add,
  subtract,
  multiply,  ///< It may add a third operand.
  shift,
  // These have 64-bit results.
  widen_signed,
  widen_unsigned,
  offset,
  compare,
  access,
};

IndexStep step_of(const ptx::Instruction* instruction) {
  using enum IndexStep;
  if (instruction == nullptr || instruction->modifiers.empty()) return other;
  const std::string &opcode = instruction->opcode, &type = instruction->modifiers.back();
  if (opcode == "ld" || opcode == "st" || opcode == "atom" || opcode == "red" || opcode == "cp") return access;
  if (type[0] == 'f' || instruction->has("hi")) return other;
  if (type.ends_with("64")) {
    static constexpr auto offsets = std::to_array<std::string_view>({"add", "sub", "shl", "mul", "mad", "mov", "cvta"});
    return opcode == "setp" ? compare : std::ranges::count(offsets, opcode) != 0 ? offset : other;
  }
  if (!type.ends_with("32")) return other;
  if (instruction->has("wide") || (opcode == "cvt" && (instruction->has("s64") || instruction->has("u64"))))
    return type == "s32" ? widen_signed : widen_unsigned;
  static const std::map<std::string, IndexStep> steps = {{"mov", copy},     {"add", add},      {"or", add},
                                                         {"sub", subtract}, {"mul", multiply}, {"mad", multiply},
                                                         {"shl", shift}};
  return steps.contains(opcode) ? steps.at(opcode) : other;
}

class OverflowTracker {
 public:
  explicit OverflowTracker(const std::vector<IndexStep>& steps) : steps_(steps) {}

  void on(const event::BlockStart& /*start*/) { wrapped_.clear(); }

  void on(const event::Instruction& event) {
    const Warp& warp = event.warp;
    const OpInfo& info = *event.op.info;
    const IndexStep step = steps_[info.source];
    const bool may_wrap = step >= IndexStep::add && step <= IndexStep::shift;
    if (wrapped_.empty() && !may_wrap) return;
    const LaneMask passing =
        info.guard ? warp.predicate(info.guard->slot) ^ (info.guard_negated ? all_lanes : 0) : all_lanes;
    const LaneMask lanes = warp.active & passing;
    inputs_.clear();
    for (const Operand& operand : info.operands) {
      const bool counts =
          step == IndexStep::access ? operand.role == Operand::Role::address : operand.role != Operand::Role::write;
      if (counts) inputs_.push_back({&operand, find(warp, operand)});
    }
    Wrapped result;
    if (step == IndexStep::access || step == IndexStep::compare) {
      check_use(warp, event.op, lanes, step);
    } else if (step >= IndexStep::widen_signed) {
      carry_over(lanes, step, result);
    } else if (step != IndexStep::other) {
      compute(warp, event.op, lanes, step, result);
    }
    for (const Operand& operand : info.operands) {
      if (operand.role == Operand::Role::write) assign(warp, operand, lanes, result);
    }
  }

 private:
  /// The lanes of a register whose value is not the exact one.
  struct Wrapped {
    LaneMask lanes = 0;
    Lanes<s64> exact;  ///< In a 64-bit register, this is the index that it was computed from.
    const Op* origin = nullptr;
  };
  struct Input {
    const Operand* operand;
    const Wrapped* wrapped;

    [[nodiscard]] bool has_wrapped(unsigned lane) const { return wrapped != nullptr && has_lane(wrapped->lanes, lane); }
  };

  static u64 key_of(const Warp& warp, const Operand& operand) {
    return u64{warp.frame->depth} << 40 | u64{warp.index} << 32 | operand.reg;
  }

  [[nodiscard]] const Wrapped* find(const Warp& warp, const Operand& operand) const {
    const auto found = operand.reg == 0 ? wrapped_.end() : wrapped_.find(key_of(warp, operand));
    return found == wrapped_.end() ? nullptr : &found->second;
  }

  void assign(const Warp& warp, const Operand& operand, LaneMask lanes, const Wrapped& value) {
    const u64 key = key_of(warp, operand);
    if (value.lanes == 0 && !wrapped_.contains(key)) return;
    Wrapped& kept = wrapped_[key];
    kept.lanes = (kept.lanes & ~lanes) | value.lanes;
    for (const unsigned lane : EachLane(value.lanes)) kept.exact[lane] = value.exact[lane];
    if (value.lanes != 0) kept.origin = value.origin;
    if (kept.lanes == 0) wrapped_.erase(key);
  }

  void compute(const Warp& warp, const Op& op, LaneMask lanes, IndexStep step, Wrapped& result) const {
    if (inputs_.empty() || inputs_.size() > 3) return;
    result.origin = &op;
    for (const unsigned lane : EachLane(lanes)) {
      // A double is exact far beyond the largest index.
      std::array<double, 3> values{};
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const Input& input = inputs_[i];
        if (input.has_wrapped(lane)) result.origin = input.wrapped->origin;
        values[i] = static_cast<double>(input.has_wrapped(lane) ? input.wrapped->exact[lane]
                                                                : sign_extend(warp.get(*input.operand, lane), 32));
      }
      const auto [a, b, c] = values;
      // Compilers take a remainder by subtracting a multiple, and that makes a wrapped hash a valid index.
      if (step == IndexStep::subtract ? inputs_.back().operand->reg != 0 : step == IndexStep::multiply && b < 0)
        continue;
      const double exact = step == IndexStep::multiply   ? a * b + c
                           : step == IndexStep::shift    ? std::ldexp(a, static_cast<int>(std::clamp(b, 0.0, 32.0)))
                           : step == IndexStep::subtract ? a - b
                                                         : a + b;
      if (exact < first_wrapped_signed || exact >= largest_index) continue;
      result.lanes |= lane_bit(lane);
      result.exact[lane] = static_cast<s64>(exact);
    }
  }

  void carry_over(LaneMask lanes, IndexStep step, Wrapped& result) const {
    for (const Input& input : inputs_) {
      if (input.wrapped == nullptr) continue;
      const bool is_narrow = input.operand->width == Width::word;
      if (is_narrow && step == IndexStep::offset) continue;
      const s64 least = is_narrow && step == IndexStep::widen_unsigned ? first_wrapped_unsigned : first_wrapped_signed;
      for (const unsigned lane : EachLane(lanes & input.wrapped->lanes)) {
        if (input.wrapped->exact[lane] < least) continue;
        result.lanes |= lane_bit(lane);
        result.exact[lane] = input.wrapped->exact[lane];
        result.origin = input.wrapped->origin;
      }
    }
  }

  void check_use(const Warp& warp, const Op& op, LaneMask lanes, IndexStep step) const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Input& input = inputs_[i];
      if (input.wrapped == nullptr || input.operand->width != Width::double_word) continue;
      for (const unsigned lane : EachLane(lanes & input.wrapped->lanes)) {
        const s64 exact = input.wrapped->exact[lane];
        if (step == IndexStep::compare) {
          const u64 size = warp.get(*inputs_[i == 0 ? 1 : 0].operand, lane);
          if (size <= static_cast<u64>(exact) || size >= largest_index) continue;
        }
        return report_once(warp.block, {input.wrapped->origin, warp.thread(lane)}, FindingKind::index_overflow,
                           [&](Finding& finding, const std::string& who) {
                             finding.message =
                                 fmt::format("{} computes the index {} in 32 bits, where it wraps around", who, exact);
                             add_related_op(warp.grid(), &op, "the wrapped index is used here", finding);
                           });
      }
    }
  }

  const std::vector<IndexStep>& steps_;
  std::unordered_map<u64, Wrapped> wrapped_;
  std::vector<Input> inputs_;  ///< Those of the current op.
};

class IndexOverflowCheck final : public Check {
 public:
  void begin_launch(const Grid& grid) override {
    steps_.clear();
    u64 largest = grid.config.grid.volume() * grid.threads_per_block;
    for (const Allocation* allocation : grid.memory.live()) largest = std::max(largest, allocation->info.size);
    if (largest <= first_wrapped_signed) return;
    for (const SourceInstruction& source : grid.program.sources) steps_.push_back(step_of(source.instruction));
  }

  void observe(Block& block) override {
    if (!steps_.empty()) block.observers.add<OverflowTracker>(steps_);
  }

 private:
  std::vector<IndexStep> steps_;  ///< Indexed like Program::sources. It is empty if no index can be that large.
};

}  // namespace

std::unique_ptr<Check> make_index_overflow_check() { return std::make_unique<IndexOverflowCheck>(); }

}  // namespace warpgauge::engine
