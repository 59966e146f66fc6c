#pragma once

// Turns a function of one lane's values into a handler for a warp, and into one for a whole block. Operand 0 is the
// result; `bool` is a predicate.

#include <type_traits>
#include <utility>

#include "engine/run/block_lanes.hpp"
#include "engine/vector/primitives.hpp"
#include "engine/vector/table.hpp"

namespace warpgauge::engine {
namespace {

template <class T>
using LaneOf = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
LaneOf<T> to_lane(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<LaneOf<T>>(value);
  } else {
    return static_cast<LaneOf<T>>(value);
  }
}

template <class T>
class Input {
 public:
  explicit Input(const std::byte* row) : lanes_(*reinterpret_cast<const Lanes<LaneOf<T>>*>(row)) {}
  Input(const Warp& warp, Slot slot) : Input(&warp.at<std::byte>(slot)) {}
  T operator[](unsigned lane) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::bit_cast<T>(lanes_[lane]);
    } else {
      return static_cast<T>(lanes_[lane]);
    }
  }

 private:
  const Lanes<LaneOf<T>>& lanes_;
};

template <>
class Input<bool> {
 public:
  explicit Input(const std::byte* mask) : mask_(*reinterpret_cast<const LaneMask*>(mask)) {}
  bool operator[](unsigned lane) const { return (mask_ & lane_bits[lane]) != 0; }

 private:
  LaneMask mask_;
};

/// Where an op's operands are, for one warp.
template <std::size_t count>
using OperandRows = std::array<std::byte*, count>;

inline void assign_mask(std::byte* result, LaneMask lanes, LaneMask values) {
  LaneMask& mask = *reinterpret_cast<LaneMask*>(result);
  mask = (mask & ~lanes) | (values & lanes);
}

template <auto function, class Result, class... Arguments>
void for_all_lanes(std::byte* result, LaneMask lanes, Input<Arguments>... inputs) {
  if constexpr (std::is_same_v<Result, bool>) {
    alignas(64) Lanes<u32> holds;
    for (unsigned lane = 0; lane < warp_size; ++lane) holds[lane] = function(inputs[lane]...) ? ~u32{0} : 0;
    assign_mask(result, lanes, nonzero_lanes(holds));
  } else {
    assign_lanes(*reinterpret_cast<Lanes<LaneOf<Result>>*>(result), lanes,
                 [&](unsigned lane) { return to_lane(function(inputs[lane]...)); });
  }
}

// An operation is a class whose run() computes these lanes of one warp's result.

template <auto function, class Signature = decltype(function)>
struct LaneOperation;

template <auto function, class Result, class... Arguments>
struct LaneOperation<function, Result (*)(Arguments...)> {
  static constexpr std::size_t operands = 1 + sizeof...(Arguments);

  static void run(const OperandRows<operands>& rows, LaneMask lanes) {
    [&]<std::size_t... index>(std::index_sequence<index...>) {
      for_all_lanes<function, Result, Arguments...>(rows[0], lanes, Input<Arguments>(rows[index + 1])...);
    }
    (std::index_sequence_for<Arguments...>());
  }
};

/// Logic on predicates, which are stored as lane masks.
template <auto function, class Signature = decltype(function)>
struct MaskOperation;

template <auto function, class... Masks>
struct MaskOperation<function, LaneMask (*)(Masks...)> {
  static constexpr std::size_t operands = 1 + sizeof...(Masks);

  static void run(const OperandRows<operands>& rows, LaneMask lanes) {
    [&]<std::size_t... index>(std::index_sequence<index...>) {
      assign_mask(rows[0], lanes, function(*reinterpret_cast<const LaneMask*>(rows[index + 1])...));
    }
    (std::index_sequence_for<Masks...>());
  }
};

template <class Operation>
[[gnu::noinline, gnu::flatten]] const Op* run_for_warp(Warp& warp, const Op* op) {
  OperandRows<Operation::operands> rows;
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = &warp.at<std::byte>(op->slots[i]);
  Operation::run(rows, warp.active);
  return op + 1;
}

// This is a separate function so that the loop for the common case needs no stack frame.
[[gnu::noinline, gnu::flatten]] inline bool run_warp_by_warp(const RunningWarps& running, const Op& op, WarpMask warps,
                                                             Handler handler) {
  for (const unsigned index : EachLane(warps)) {
    running.warps[index].active = running.lanes.of(index);
    handler(running.warps[index], &op);
  }
  return true;
}

template <class Operation>
[[gnu::flatten]] bool run_for_block(const RunningWarps& running, const Op& op) {
  // The first whole warp, and those that follow it without a gap, run in one loop.
  const WarpMask whole = running.lanes.whole_warps(), after_gap = whole & (whole + (whole & (0 - whole)));
  if (whole != 0) [[likely]] {
    OperandRows<Operation::operands> rows;
    std::array<std::size_t, Operation::operands> strides;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const OperandOfWarps operand = running.operand(op.slots[i]);
      rows[i] = &operand.of(first_lane(whole));
      strides[i] = operand.stride;
    }
    for (int left = std::popcount(whole ^ after_gap); left != 0; --left) {
      Operation::run(rows, all_lanes);
      for (std::size_t i = 0; i < rows.size(); ++i) rows[i] += strides[i];
    }
  }
  const WarpMask others = after_gap | running.lanes.partial_warps();
  return others == 0 || run_warp_by_warp(running, op, others, run_for_warp<Operation>);
}

template <class Operation>
inline constexpr Handlers handlers_of{run_for_warp<Operation>, run_for_block<Operation>};

template <auto function>
inline constexpr Handlers lanewise = handlers_of<LaneOperation<function>>;

template <auto function>
inline constexpr Handlers on_masks = handlers_of<MaskOperation<function>>;

}  // namespace
}  // namespace warpgauge::engine
