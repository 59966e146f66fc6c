// The mbarrier instructions. run/mbarriers.hpp has the objects themselves.

#include "engine/instructions/mbarrier.hpp"

#include "engine/memory/access.hpp"
#include "engine/program/program_builder.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

using mbarrier::Action;
using ptx::Type;
using enum mbarrier::Action;

// In every op, operand 0 is the address, operand 1 is a count, a token or a parity, and operand 2 is the result.
struct MbarrierUse {
  Action action = initialize;
  ptx::Space space = ptx::Space::generic;
  ReleaseKind release = ReleaseKind::plain;
  bool may_suspend = false;  ///< It is try_wait.
};

// Calls `visit` with each mbarrier that the active lanes name, and the lanes that name it.
template <class Visit>
void for_each_mbarrier(Warp& warp, const Op& op, const Visit& visit) {
  const auto& use = op.detail<MbarrierUse>();
  const Lanes<Address> addresses = generic_addresses(warp, op.info->operands[0], op.offset, use.space);
  for (LaneMask left = warp.active; left != 0;) {
    const Address address = addresses[first_lane(left)];
    LaneMask lanes = 0;
    for (const unsigned lane : EachLane(left)) lanes |= addresses[lane] == address ? lane_bit(lane) : 0;
    left &= ~lanes;
    Mbarrier mbarrier(warp, op, lanes, address, use.action);
    visit(mbarrier, address, lanes);
  }
}

void update_mbarriers(Warp& warp, const Op& op) {
  const auto& use = op.detail<MbarrierUse>();
  for_each_mbarrier(warp, op, [&](Mbarrier& mbarrier, Address, LaneMask lanes) {
    const bool arrives = use.action == arrive || use.action == arrive_and_drop;
    if (arrives || use.action == complete_bytes) mbarrier.release(use.release);
    for (const unsigned lane : EachLane(lanes)) {
      const u32 count = warp.words(op.slots[1])[lane];
      if (arrives) {
        warp.double_words(op.slots[2])[lane] = mbarrier.arrive(count, use.action == arrive_and_drop);
      } else if (use.action == expect_bytes) {
        mbarrier.expect_bytes(count);
      } else if (use.action == complete_bytes) {
        mbarrier.complete_bytes(count);
      } else {
        mbarrier.initialize(count);
      }
    }
  });
}

const Op* wait_for_mbarriers(Warp& warp, const Op* op) {
  warp.count_run(*op);
  const auto& use = op->detail<MbarrierUse>();
  Mbarriers& mbarriers = warp.block.mbarriers;
  // Other lanes of the warp may be suspended already, and then Warp::pending_wait is theirs.
  const bool owns_record = !mbarriers.is_suspended(warp);
  if (owns_record) warp.pending_wait = {};
  LaneMask succeeded = 0;
  u64 fingerprint = warp.active;
  for_each_mbarrier(warp, *op, [&](const Mbarrier& mbarrier, Address address, LaneMask lanes) {
    const MbarrierState state = mbarrier.state();
    LaneMask passing = 0;
    for (const unsigned lane : EachLane(lanes)) {
      const bool passes =
          use.action == wait_for_parity
              ? ((state.phase ^ warp.words(op->slots[1])[lane]) & 1) != 0
              : state.phase != std::bit_cast<MbarrierState>(warp.double_words(op->slots[1])[lane]).phase;
      passing |= passes ? lane_bit(lane) : 0;
    }
    succeeded |= passing;
    fingerprint = mix(mix(fingerprint, address), std::bit_cast<u64>(state));
    const Op* wait = &warp.user_op(*op);
    if (passing != 0) warp.block.observers.emit<event::BarrierAcquire>(warp, passing, address, wait);
    if (passing != lanes && owns_record) warp.pending_wait = {wait, lanes & ~passing, address};
  });
  warp.set_predicate(op->slots[2], succeeded);
  if (use.may_suspend && owns_record && warp.pending_wait.lanes == warp.active) return mbarriers.suspend(warp, *op);
  if (succeeded != warp.active) warp.note_poll(fingerprint, false);
  return op + 1;
}

void declare(Decoder& decoder, const ptx::Operand& address, const MbarrierUse& use) {
  decoder.address(address, use.space);
  decoder.attach(use);
  decoder.info().flow = UndefinedFlow::memory;
  decoder.program().program().has_partial_barriers = true;
}

void decode_arrive(Decoder& decoder, const MbarrierUse& use) {
  decoder.take("noComplete");
  const bool expects_bytes = decoder.take("expect_tx");
  if (expects_bytes) {
    declare(decoder, decoder.operand(1), {expect_bytes, use.space});
    decoder.read(decoder.operand(2), Type::u32);
    decoder.emit(step<update_mbarriers>);
  }
  declare(decoder, decoder.operand(1), use);
  decoder.operand_count() > 2 && !expects_bytes ? decoder.read(decoder.operand(2), Type::u32)
                                                : decoder.read_literal(1, Type::u32);
  decoder.write(decoder.operand(0), Type::b64);
  decoder.emit(step<update_mbarriers>);
}

void read_pending_count(Warp& warp, const Op& op) {
  for (const unsigned lane : EachLane(warp.active)) {
    warp.words(op.slots[0])[lane] = std::bit_cast<MbarrierState>(warp.double_words(op.slots[1])[lane]).pending;
  }
}

}  // namespace

void emit_mbarrier_arrival(Decoder& decoder, const ptx::Operand& address, ptx::Space space, bool counts) {
  declare(decoder, address, {arrive, space});
  decoder.read_literal(counts ? 1 : 0, Type::u32);
  decoder.write(decoder.temporary(Type::b64), Type::b64);
  decoder.emit(step<update_mbarriers>);
}

void decode_mbarrier(Decoder& decoder) {
  decoder.classify(InstructionClass::control);
  decoder.take_type({Type::b64});
  const bool is_relaxed = decoder.take_one_of({"relaxed", "release", "acquire"}) == 0;
  decoder.take_one_of({"cta", "cluster"});
  const ptx::Space space = decoder.take_space();
  if (decoder.take("pending_count")) {
    decoder.write(decoder.operand(0), Type::u32);
    decoder.read(decoder.operand(1), Type::b64);
    return decoder.emit(step<read_pending_count>);
  }
  if (const auto drops = decoder.take_one_of({"arrive", "arrive_drop"})) {
    return decode_arrive(decoder, {*drops == 0 ? arrive : arrive_and_drop, space,
                                   is_relaxed ? ReleaseKind::relaxed : ReleaseKind::plain});
  }
  if (const auto tries = decoder.take_one_of({"test_wait", "try_wait"})) {
    const bool by_parity = decoder.take("parity");
    declare(decoder, decoder.operand(1),
            {.action = by_parity ? wait_for_parity : wait_for_token, .space = space, .may_suspend = *tries == 1});
    decoder.read(decoder.operand(2), by_parity ? Type::u32 : Type::b64);
    decoder.write(decoder.operand(0), Type::pred);
    return decoder.emit_control(wait_for_mbarriers);
  }
  constexpr std::array actions{initialize, invalidate, expect_bytes, complete_bytes};
  const Action action = actions[decoder.require_one_of({"init", "inval", "expect_tx", "complete_tx"})];
  declare(decoder, decoder.operand(0), {action, space});
  action == invalidate ? decoder.read_literal(0, Type::u32) : decoder.read(decoder.operand(1), Type::u32);
  decoder.emit(step<update_mbarriers>);
}

}  // namespace warpgauge::engine
