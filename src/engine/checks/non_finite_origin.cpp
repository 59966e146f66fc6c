// Finds the instruction that made the NaN or infinity in an output.
//
// The first such value in a launch is often harmless: a mask writes -inf on purpose, and 1 / (1 + exp(x)) absorbs an
// overflow. So each NaN or infinity carries its origin through registers and memory, and only the origin of the value
// that reaches the output is reported. A floating-point result that is finite has no origin. One that is not finite
// takes the origin of an input of the same kind, or else it starts a new origin. A NaN that is made from an infinity,
// as in inf - inf, also remembers where that infinity came from.
//
// There is no event after an instruction, so its results are examined at the warp's next one. Blocks share this state,
// under one lock, and warpgauge uses one host thread for the run.

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "engine/checks/builtin_checks.hpp"
#include "engine/checks/watched_element.hpp"
#include "engine/memory/local_memory.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

struct NonFiniteOrigin {
  Finding finding;
  bool is_nan = false;
  bool is_negative = false;
};
using OriginPointer = std::shared_ptr<const NonFiniteOrigin>;
using LaneOrigins = Lanes<OriginPointer>;

bool is_float_modifier(std::string_view modifier) {
  return modifier == "f32" || modifier == "f64" || modifier.starts_with("f16") || modifier.starts_with("bf16");
}

double half_value(u32 bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31), fraction = static_cast<int>(bits & 1023);
  const double magnitude = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                           : exponent == 0 ? std::ldexp(fraction, -24)
                                           : std::ldexp(fraction + 1024, exponent - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

/// `half` selects the lower or the upper number of a packed pair.
double float_value(std::string_view type, u64 bits, unsigned half) {
  if (type == "f64") return std::bit_cast<double>(bits);
  if (type == "f32") return std::bit_cast<float>(static_cast<u32>(bits));
  const auto part = static_cast<u32>(type.ends_with("x2") ? bits >> (16 * half) : bits) & 0xffff;
  return type.starts_with("bf16") ? std::bit_cast<float>(part << 16) : half_value(part);
}

std::string float_text(double value) { return std::isnan(value) ? "NaN" : fmt::format("{:.7g}", value); }

/// What the blocks of all launches share.
struct NonFiniteState {
  std::mutex mutex;
  std::map<Address, OriginPointer> global_memory;
  OriginPointer reported;
  bool has_reported = false;
};

class NonFiniteTracker {
 public:
  NonFiniteTracker(NonFiniteState& state, const Block& block) : state_(state), pending_(block.warps.size()) {}

  void on(const event::BlockStart& /*start*/) {
    shared_memory_.clear();
    for (Pending& pending : pending_) pending.op = nullptr;
  }

  void on(const event::Instruction& instruction) {
    Warp& warp = instruction.warp;
    finish(warp);
    const OpInfo& info = *instruction.op.info;
    LaneMask lanes = warp.active;
    if (info.guard) lanes &= warp.predicate(info.guard->slot) ^ (info.guard_negated ? all_lanes : 0);
    pass_on(warp, info, lanes);
    if (info.flow != UndefinedFlow::memory && info.flow != UndefinedFlow::collective &&
        info.flow != UndefinedFlow::copy && info.flow != UndefinedFlow::own_event &&
        info.flow != UndefinedFlow::matrix_permutation)
      begin(warp, instruction.op, lanes);
  }

  void on(const event::Load& load) {
    const std::lock_guard lock(state_.mutex);
    const auto& memory = load.request.region->is_shared() ? shared_memory_ : state_.global_memory;
    if (memory.empty()) return;
    for_each_value(load, Operand::Role::write, load.request.lanes, [&](OriginPointer& origin, unsigned lane, u32 at) {
      const Address address = load.request.address(lane) + at;
      const auto found = memory.lower_bound(address);
      const bool is_inside = found != memory.end() && found->first < address + element_bytes(load.access);
      origin = is_inside ? found->second : nullptr;
    });
  }

  void on(const event::Store& store) { write(store); }
  void on(const event::Atomic& atomic) { write(atomic); }

  void on(const event::LocalAccess& local) {
    const bool loads = local.access.kind == AccessKind::load;
    const Operand::Role role = loads ? Operand::Role::write : Operand::Role::read;
    for_each_value(local, role, local.lanes, [&](OriginPointer& origin, unsigned lane, u32 at) {
      const LocalPlace place = find_local(local.warp, static_cast<u32>(local.addresses[lane]), local.access.size);
      OriginPointer& word = local_origins(*place.frame, (place.offset + at) / 4)[lane];
      loads ? origin = word : word = origin;
    });
  }

  void on(const event::ParameterCopy& copy) {
    for (u32 word = 0; word * 4 < std::min(copy.destination.size, copy.source.size); ++word) {
      const LaneOrigins from = local_origins(copy.from, copy.source.offset / 4 + word);
      LaneOrigins& to = local_origins(copy.to, copy.destination.offset / 4 + word);
      for (const unsigned lane : EachLane(copy.lanes)) to[lane] = from[lane];
    }
  }

 private:
  /// A floating-point op that has started. Its inputs are still in their registers, unless it overwrites one.
  struct Pending {
    const Op* op = nullptr;
    const Frame* frame = nullptr;
    LaneMask lanes = 0;
    std::string_view result_type, input_type;
    std::vector<Lanes<u64>> inputs;
  };
  struct Shadow {
    u64 call = 0;
    std::vector<LaneOrigins> origins;  ///< Of the registers, and then of the words of local memory.
  };

  std::vector<LaneOrigins>& origins_in(const Frame& frame) {
    Shadow& shadow = shadows_[frame.index];
    if (std::exchange(shadow.call, frame.call_number) != frame.call_number)
      shadow.origins.assign(frame.function->register_count + 1 + frame.local_words(), {});
    return shadow.origins;
  }
  LaneOrigins& local_origins(const Frame& frame, u32 word) {
    return origins_in(frame)[frame.function->register_count + 1 + word];
  }

  static u32 element_bytes(const MemoryAccess& access) { return access.size / std::max<u32>(access.elements, 1); }

  /// Calls `visit(origin, lane, offset in the access)` for each data operand of a memory access.
  template <class Event, class Visit>
  void for_each_value(const Event& event, Operand::Role role, LaneMask lanes, const Visit& visit) {
    std::vector<LaneOrigins>& registers = origins_in(*event.warp.frame);
    u32 offset = 0;
    for (const Operand& operand : event.op.info->operands) {
      if (operand.role != role || offset >= event.access.size) continue;
      for (const unsigned lane : EachLane(lanes)) visit(registers[operand.reg][lane], lane, offset);
      if (event.access.elements != 0) offset += element_bytes(event.access);
    }
  }

  template <class Event>
  void write(const Event& event) {
    const Grid& grid = event.warp.grid();
    const Request& request = event.request;
    const bool is_shared = request.region->is_shared(), watches = !grid.options.diagnosis.watched_buffer.empty();
    const auto watched = watches ? find_watched_lane(grid, request, event.access.size) : std::nullopt;
    const u32 size = element_bytes(event.access);
    const std::lock_guard lock(state_.mutex);
    auto& memory = is_shared ? shared_memory_ : state_.global_memory;
    for_each_value(event, Operand::Role::read, request.lanes, [&](const OriginPointer& origin, unsigned lane, u32 at) {
      const Address address = request.address(lane) + at;
      // Adding a finite number to a NaN or an infinity leaves it as it is.
      if (!origin && event.access.kind == AccessKind::atomic) return;
      memory.erase(memory.lower_bound(address), memory.lower_bound(address + size));
      if (origin) memory.emplace(address, origin);
      const bool is_first_output = !is_shared && origin && !state_.reported && (origin->is_nan || !origin->is_negative);
      if (watches ? watched && watched->lane == lane && watched->byte - at < size : is_first_output)
        state_.reported = origin;
    });
  }

  /// Gives an op's results the origin of an input. An op that exchanges values may take it from any lane.
  void pass_on(const Warp& warp, const OpInfo& info, LaneMask lanes) {
    std::vector<LaneOrigins>& registers = origins_in(*warp.frame);
    const bool mixes_lanes = info.flow == UndefinedFlow::own_event || info.flow == UndefinedFlow::collective ||
                             info.flow == UndefinedFlow::matrix_product ||
                             info.flow == UndefinedFlow::matrix_permutation;
    LaneOrigins results;
    OriginPointer any;
    for (std::size_t i = 0; i < info.operands.size() && info.flow != UndefinedFlow::memory; ++i) {
      if (info.operands[i].role != Operand::Role::read || info.operands[i].reg == 0) continue;
      for (const unsigned lane : EachLane(lanes)) {
        const OriginPointer& input = registers[info.operands[i].reg][lane];
        if (!input) continue;
        if (info.flow == UndefinedFlow::select && i != (warp.get(info.operands[3], lane) != 0 ? 1 : 2)) continue;
        if (!results[lane] || (input->is_nan && !results[lane]->is_nan)) results[lane] = input;
        if (!any) any = input;
      }
    }
    for (const Operand& operand : info.operands) {
      if (operand.role != Operand::Role::write || operand.width == Width::predicate) continue;
      for (const unsigned lane : EachLane(lanes))
        registers[operand.reg][lane] = results[lane] || !mixes_lanes ? results[lane] : any;
    }
  }

  void begin(const Warp& warp, const Op& op, LaneMask lanes) {
    const ptx::Instruction* instruction = warp.grid().program.source_of(op).instruction;
    const std::vector<Operand>& operands = op.info->operands;
    if (instruction == nullptr || operands.empty() || operands[0].role != Operand::Role::write) return;
    const auto is_type = [](const std::string& modifier) { return ptx::type_named(modifier).has_value(); };
    const auto& modifiers = instruction->modifiers;
    const auto first = std::ranges::find_if(modifiers, is_type);
    if (first == modifiers.end() || !is_float_modifier(*first) || operands[0].width == Width::predicate) return;
    Pending& pending = pending_[warp.index];
    pending.op = &op;
    pending.frame = warp.frame;
    pending.lanes = lanes;
    pending.result_type = *first;
    pending.input_type = modifiers.back();
    pending.inputs.clear();
    if (op.info->flow == UndefinedFlow::matrix_product || !is_float_modifier(pending.input_type)) return;
    for (const Operand& operand : operands) {
      if (operand.role != Operand::Role::read || operand.width == Width::predicate) continue;
      Lanes<u64>& values = pending.inputs.emplace_back();
      for (const unsigned lane : EachLane(lanes)) values[lane] = warp.get(operand, lane);
    }
  }

  void finish(const Warp& warp) {
    Pending& pending = pending_[warp.index];
    if (pending.op != nullptr && pending.frame == warp.frame) {
      for (const Operand& result : pending.op->info->operands) {
        if (result.role != Operand::Role::write || result.width == Width::predicate) continue;
        LaneOrigins& origins = origins_in(*warp.frame)[result.reg];
        for (const unsigned lane : EachLane(pending.lanes)) {
          const u64 bits = warp.get(result, lane);
          const unsigned half = std::isfinite(float_value(pending.result_type, bits, 0)) ? 1 : 0;
          const double value = float_value(pending.result_type, bits, half);
          OriginPointer& origin = origins[lane];
          if (std::isfinite(value)) {
            origin = nullptr;
          } else if (!origin || origin->is_nan != std::isnan(value)) {
            origin = make_origin(warp, pending, lane, half, value, origin.get());
          }
        }
      }
    }
    pending.op = nullptr;
  }

  static OriginPointer make_origin(const Warp& warp, const Pending& pending, unsigned lane, unsigned half, double value,
                                   const NonFiniteOrigin* parent) {
    const Grid& grid = warp.grid();
    const ptx::Instruction& instruction = *grid.program.source_of(*pending.op).instruction;
    std::vector<std::string> inputs;
    for (const Lanes<u64>& input : pending.inputs)
      inputs.push_back(float_text(float_value(pending.input_type, input[lane], half)));
    // The engine fuses a multiplication into the addition that follows it.
    const bool is_fused = (instruction.opcode == "add" || instruction.opcode == "sub") && inputs.size() == 3;
    const std::string name = fmt::format("{}.{}", is_fused ? "fma" : instruction.opcode, pending.result_type);
    const u32 thread = warp.thread(lane);
    Finding finding =
        finding_at(grid, warp.block.number, {&warp.user_op(*pending.op), thread}, FindingKind::non_finite_output,
                   fmt::format("{} first made the {} here: {}({}) = {}",
                               describe_thread(grid, warp.block.number, thread), std::isnan(value) ? "NaN" : "infinity",
                               name, inputs.empty() ? "..." : join(inputs, ", "), float_text(value)),
                   {});
    finding.severity = Severity::advice;
    add_callers(warp, *pending.op, finding);
    if (parent != nullptr && !parent->is_nan) {
      finding.related.push_back({parent->finding.message, parent->finding.place});
      finding.related.insert(finding.related.end(), parent->finding.related.begin(), parent->finding.related.end());
    }
    return std::make_shared<const NonFiniteOrigin>(NonFiniteOrigin{std::move(finding), std::isnan(value), value < 0});
  }

  NonFiniteState& state_;
  std::vector<Pending> pending_;   ///< For each warp.
  std::map<u32, Shadow> shadows_;  ///< Keyed by Frame::index.
  std::map<Address, OriginPointer> shared_memory_;
};

class NonFiniteCheck final : public Check {
 public:
  void observe(Block& block) override { block.observers.add<NonFiniteTracker>(state_, block); }

  void end_launch(const Grid& /*grid*/, FindingSet& /*findings*/, LaunchResult& result) override {
    if (state_.reported && !std::exchange(state_.has_reported, true))
      result.findings.push_back(state_.reported->finding);
  }

 private:
  NonFiniteState state_;
};

}  // namespace

std::unique_ptr<Check> make_non_finite_check() { return std::make_unique<NonFiniteCheck>(); }

}  // namespace warpgauge::engine
