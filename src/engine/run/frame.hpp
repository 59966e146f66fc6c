#pragma once

#include <memory>
#include <vector>

#include "engine/program/program.hpp"

namespace warpgauge::engine {

/// One call of a function by some lanes of a warp.
struct Frame {
  const Function* function = nullptr;
  Frame* caller = nullptr;
  const Op* call = nullptr;       ///< The call instruction, in the caller.
  const Op* user_call = nullptr;  ///< The innermost call on the stack that is in the user's own code.
  LaneMask lanes = 0;             ///< The lanes that have not returned.
  u32 depth = 0;
  u32 stack_bytes = 0;  ///< The local memory of this call and of all its callers.

  /// Registers, then local memory with a row for each 4-byte word.
  RegisterRow* rows = nullptr;
  std::vector<RegisterRow> storage;
  bool is_reserved = false;  ///< It belongs to one warp, and its rows are not in its own storage.

  /// For each word of local memory, the lanes that have written any of its bytes.
  std::vector<LaneMask> written_lanes;
  /// A check sets this to have a warp traced from its first load of a word that it has not written.
  bool watches_unwritten_words = false;

  // A check can keep its own state for each call by these two numbers.
  u32 index = 0;        ///< The frame's position in its block's pool.
  u64 call_number = 0;  ///< Changes whenever the frame is reused for another call. It is never 0.

  [[nodiscard]] u32 local_words() const { return (function->local_bytes + 3) / 4; }
  [[nodiscard]] Lanes<u32>& local_word(u32 word) { return rows[function->register_rows + word].words; }
};

/// Reuses the most recently released frame first, since it is the most likely to be in cache.
class FramePool {
 public:
  Frame* acquire(const Function& function, LaneMask lanes);
  void release(Frame* frame) {
    if (!frame->is_reserved) free_.push_back(frame);
  }

  /// Makes a frame for the calls of one function, in rows that the caller owns.
  Frame* reserve(RegisterRow* rows);
  /// Starts a new call in a frame that is free or reserved.
  Frame* reuse(Frame& frame, const Function& function, LaneMask lanes);

 private:
  Frame* add_frame();
  /// Makes room for the frame's function, and zeroes what the function may read before it writes it.
  static void prepare_rows(Frame& frame);

  std::vector<std::unique_ptr<Frame>> all_;
  std::vector<Frame*> free_;
  u64 calls_ = 0;
};

}  // namespace warpgauge::engine
