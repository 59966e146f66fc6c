#pragma once

#include <array>

#include "engine/program/op.hpp"

namespace warpgauge::engine {

class Block;

/// What a barrier instruction asks for. It is the op's detail.
struct BarrierUse {
  enum class Reduction : u8 { none, count, all, any };

  /// This is stored in Op::mode, which is cheaper to read than the op's detail.
  enum Action : u8 { wait, only_arrive, reduce };

  bool aligned = true;                    ///< Every thread must be at this same instruction, as __syncthreads demands.
  Reduction reduction = Reduction::none;  ///< Its result is the op's last operand.
};

/// The sixteen hardware barriers of a block. A warp has arrived at a barrier once all its live lanes have.
class Barriers {
 public:
  static constexpr u32 count = 16;

  explicit Barriers(Block& block) : block_(block) {}

  void reset();

  /// A `threads` of 0 means the whole block. `votes` holds the active lanes' inputs to a reduction.
  const Op* arrive(Warp& warp, const Op& op, u32 number, u32 threads, LaneMask votes);
  /// The handler of __syncthreads(), which waits for the whole block at the barrier whose number is in Op::offset.
  static const Op* synchronize_block(Warp& warp, const Op* op);

  /// A barrier does not wait for threads that have exited, so an exit may complete one.
  void note_exit(const Warp& warp) {
    if (in_use_ != 0) release_after_exit(warp);
  }

  /// How many more warps a barrier that is in use waits for.
  [[nodiscard]] u32 missing_warps(u32 number) const;
  /// Returns a hash of the state that decides what happens next.
  [[nodiscard]] u64 fingerprint() const;

 private:
  struct Barrier {
    std::array<LaneMask, warp_size> arrived{};  ///< Indexed by warp.
    u32 complete_warps = 0;                     ///< One bit per warp.
    u32 expected_warps = 0;                     ///< 0 means every live warp.
    u32 arrivals = 0;
    u32 votes = 0;
    const Op* op = nullptr;  ///< The instruction of the first arrival, unless it gives a thread count.
  };

  void release_after_exit(const Warp& warp);
  bool release_if_complete(u32 number, const Warp& warp);
  void wake(Warp& warp, u32 number);

  Block& block_;
  std::array<Barrier, count> barriers_;
  u32 in_use_ = 0;  ///< A bit for each barrier that some thread has arrived at.
};

}  // namespace warpgauge::engine
