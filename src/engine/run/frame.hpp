#pragma once

#include <memory>
#include <vector>

#include "engine/program/program.hpp"

namespace warpgauge::engine {

/// One call of a function by some lanes of a warp.
struct Frame {
  const Function* function = nullptr;
  Frame* caller = nullptr;
  const Op* call = nullptr;       ///< In the caller.
  const Op* user_call = nullptr;  ///< The innermost call on the way here that the user wrote.
  LaneMask lanes = 0;             ///< Those that have not returned.
  u32 depth = 0;
  u32 stack_bytes = 0;  ///< Local memory of this call and all that led to it.

  /// Registers, then local memory with a row for each 4-byte word.
  std::vector<Row> rows;
  /// For each register, then each local word: why a lane's value is undefined, or 0. Empty until that can be.
  std::vector<Lanes<u32>> undefined;

  [[nodiscard]] u32 local_words() const { return (function->local_bytes + 3) / 4; }
  [[nodiscard]] Lanes<u32>& local_word(u32 word) { return rows[function->register_rows + word].words; }

  Lanes<u32>& undefined_register(u32 reg) {
    if (undefined.empty()) undefined.resize(function->register_count + 1 + local_words());
    return undefined[reg];
  }
  Lanes<u32>& undefined_local_word(u32 word) { return undefined_register(function->register_count + 1 + word); }
};

/// Hands out the frame that was given back last, which is the one most likely still in cache.
class FramePool {
 public:
  Frame* acquire(const Function& function, LaneMask lanes);
  void release(Frame* frame) { free_.push_back(frame); }

 private:
  std::vector<std::unique_ptr<Frame>> all_;
  std::vector<Frame*> free_;
};

}  // namespace warpgauge::engine
