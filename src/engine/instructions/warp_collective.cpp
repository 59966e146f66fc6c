#include <algorithm>

#include "engine/instructions/floating.hpp"
#include "engine/instructions/opcode_table.hpp"
#include "engine/instructions/shuffle.hpp"
#include "engine/run/warp_collectives.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Type;

enum Vote : u32 { all, any, uniform, ballot };
/// Set in the mode of a redux, beside the position of its operation.
constexpr u32 signed_flag = 8;
/// Set in the mode of a redux on f32, beside its ExtremeFlags.
constexpr u32 float_flag = 16;

void finish_nothing(Warp&, const Op&, const CollectiveExchange&) {}

void finish_shuffle(Warp& warp, const Op& op, const CollectiveExchange& exchange) {
  const std::vector<Operand>& operands = op.info->operands;
  for (const unsigned lane : EachLane(warp.active)) {
    const s32 chosen = shuffle_source(static_cast<ShuffleMode>(op.mode), static_cast<s32>(lane),
                                      warp.words(op.slots[2])[lane], warp.words(op.slots[3])[lane]);
    const unsigned source = chosen < 0 ? lane : chosen;
    warp.set(operands[4], lane, exchange.values[source]);
    if (operands.size() > 5) warp.set(operands[5], lane, chosen >= 0 ? 1 : 0);
  }
}

void finish_vote(Warp& warp, const Op& op, const CollectiveExchange& exchange) {
  LaneMask votes = 0;
  for (const unsigned lane : EachLane(exchange.present)) votes |= static_cast<LaneMask>(exchange.values[lane]) << lane;
  for (const unsigned lane : EachLane(warp.active)) {
    const LaneMask yes = votes & exchange.members[lane];
    const bool unanimous = yes == exchange.members[lane];
    const std::array<u64, 4> results{unanimous, yes != 0, unanimous || yes == 0, yes};
    warp.set(op.info->operands[2], lane, results[op.mode]);
  }
}

// The mode is 1 for match.all.
void finish_match(Warp& warp, const Op& op, const CollectiveExchange& exchange) {
  for (const unsigned lane : EachLane(warp.active)) {
    LaneMask same = 0;
    for (const unsigned other : EachLane(exchange.members[lane]))
      same |= exchange.values[other] == exchange.values[lane] ? lane_bit(other) : 0;
    const bool all_same = same == exchange.members[lane];
    warp.set(op.info->operands[2], lane, op.mode == 0 || all_same ? same : 0);
    if (op.info->operands.size() > 3) warp.set(op.info->operands[3], lane, all_same ? 1 : 0);
  }
}

u32 combine(u32 mode, u32 a, u32 b) {
  if ((mode & float_flag) != 0) return float_extreme(a, b, mode & ~float_flag);
  const bool a_is_less = (mode & signed_flag) != 0 ? static_cast<s32>(a) < static_cast<s32>(b) : a < b;
  const std::array<u32, 6> results{a + b, a & b, a | b, a ^ b, a_is_less ? a : b, a_is_less ? b : a};
  return results[mode & ~signed_flag];
}

void finish_reduction(Warp& warp, const Op& op, const CollectiveExchange& exchange) {
  LaneMask reduced = 0;
  u32 result = 0;
  for (const unsigned lane : EachLane(warp.active)) {
    if (const LaneMask members = exchange.members[lane]; members != reduced) {
      reduced = members;
      result = static_cast<u32>(exchange.values[lane]);
      // .abs and the canonical NaN apply even if the lane is alone.
      if ((op.mode & float_flag) != 0) result = combine(op.mode, result, result);
      for (const unsigned other : EachLane(members & ~lane_bit(lane))) {
        result = combine(op.mode, result, static_cast<u32>(exchange.values[other]));
      }
    }
    warp.set(op.info->operands[2], lane, result);
  }
}

void finish_election(Warp& warp, const Op& op, const CollectiveExchange& exchange) {
  for (const unsigned lane : EachLane(warp.active)) {
    const unsigned leader = first_lane(exchange.members[lane]);
    warp.set(op.info->operands[2], lane, leader);
    if (op.info->operands.size() > 3) warp.set(op.info->operands[3], lane, lane == leader ? 1 : 0);
  }
}

void read_active_mask(Warp& warp, const Op& op) {
  for (const unsigned lane : EachLane(warp.active)) warp.words(op.slots[0])[lane] = warp.active;
}

// Declares the result, which may be `d|p`, and emits.
void emit_collective(Decoder& decoder, Collective collective, Type result, std::string_view vector_name = {}) {
  const ptx::Operand& results = decoder.operand(0);
  const bool is_pair = results.kind == ptx::Operand::Kind::pair;
  decoder.write(is_pair ? results.elements[0] : results, result);
  if (is_pair) decoder.write(results.elements[1], Type::pred);
  decoder.info().flow = UndefinedFlow::collective;
  decoder.attach(collective);
  decoder.emit_control(decoder.vectorized(vector_name, run_collective));
}

void decode_shuffle(Decoder& decoder) {
  static constexpr std::array<std::string_view, 4> names{"shfl.up", "shfl.down", "shfl.bfly", "shfl.idx"};
  decoder.expect_operands(5);
  decoder.op().mode = decoder.require_one_of({"up", "down", "bfly", "idx"});
  decoder.take_type({Type::b32});
  for (std::size_t i = 1; i <= 3; ++i) decoder.read(decoder.operand(i), Type::b32);
  emit_collective(decoder, {Collective::Kind::shuffle, finish_shuffle}, Type::b32, names[decoder.op().mode]);
}

}  // namespace

void emit_lane_sync(Decoder& decoder, const ptx::Operand& mask, bool orders_memory) {
  decoder.read(mask, Type::b32);
  decoder.read_literal(0, Type::b32);
  decoder.info().flow = UndefinedFlow::collective;
  decoder.attach(Collective{Collective::Kind::sync, finish_nothing, orders_memory});
  decoder.emit_control(decoder.vectorized("bar.warp", run_collective));
}

void decode_warp_collective(Decoder& decoder) {
  const std::string& opcode = decoder.opcode();
  decoder.classify(InstructionClass::warp);
  if (opcode == "activemask") {
    decoder.write(decoder.operand(0), decoder.take_type({Type::b32}));
    return decoder.emit(step<read_active_mask>);
  }
  decoder.require_one_of({"sync"});
  decoder.read(decoder.operand(std::max<std::size_t>(decoder.operand_count(), 2) - 1), Type::b32);
  if (opcode == "shfl") return decode_shuffle(decoder);
  if (opcode == "elect") {
    decoder.read_literal(0, Type::b32);
    return emit_collective(decoder, {Collective::Kind::elect, finish_election}, Type::b32);
  }
  decoder.expect_operands(3);
  if (opcode == "vote") {
    decoder.op().mode = decoder.require_one_of({"all", "any", "uni", "ballot"});
    const Type result = decoder.take_type({decoder.op().mode == ballot ? Type::b32 : Type::pred});
    decoder.read(decoder.operand(1), Type::pred);
    return emit_collective(decoder, {Collective::Kind::vote, finish_vote}, result,
                           result == Type::b32 ? "vote.ballot" : "");
  }
  const Type type = opcode == "match" ? decoder.take_type({Type::b32, Type::b64})
                                      : decoder.take_type({Type::b32, Type::u32, Type::s32, Type::f32});
  decoder.read(decoder.operand(1), type);
  if (opcode == "match") {
    decoder.op().mode = decoder.require_one_of({"any", "all"});
    return emit_collective(decoder, {Collective::Kind::match, finish_match}, Type::b32);
  }
  if (type == Type::f32) {
    decoder.op().mode = float_flag;
    if (decoder.require_one_of({"min", "max"}) == 1) decoder.op().mode |= wants_maximum;
    if (decoder.take("abs")) decoder.op().mode |= of_magnitudes;
    if (decoder.take("NaN")) decoder.op().mode |= keeps_nan;
  } else {
    decoder.op().mode = decoder.require_one_of({"add", "and", "or", "xor", "min", "max"});
  }
  if (type == Type::s32) decoder.op().mode |= signed_flag;
  emit_collective(decoder, {Collective::Kind::reduce, finish_reduction}, type);
}

}  // namespace warpgauge::engine
