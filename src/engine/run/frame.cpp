#include "engine/run/frame.hpp"

#include <cstring>
#include <utility>

namespace warpgauge::engine {

[[gnu::noinline]] Frame* FramePool::add_frame() {
  Frame* frame = all_.emplace_back(std::make_unique<Frame>()).get();
  frame->index = static_cast<u32>(all_.size() - 1);
  return frame;
}

Frame* FramePool::reserve(RegisterRow* rows) {
  Frame* frame = add_frame();
  frame->rows = rows;
  frame->is_reserved = true;
  return frame;
}

Frame* FramePool::acquire(const Function& function, LaneMask lanes) {
  if (free_.empty()) return reuse(*add_frame(), function, lanes);
  Frame& frame = *free_.back();
  free_.pop_back();
  return reuse(frame, function, lanes);
}

Frame* FramePool::reuse(Frame& frame, const Function& function, LaneMask lanes) {
  const bool is_ready = std::exchange(frame.function, &function) == &function && function.starts_with_no_state();
  frame.caller = nullptr;
  frame.call = frame.user_call = nullptr;
  frame.lanes = lanes;
  frame.depth = 0;
  frame.stack_bytes = function.local_bytes;
  frame.call_number = ++calls_;
  frame.watches_unwritten_words = false;
  if (!is_ready) prepare_rows(frame);
  return &frame;
}

[[gnu::noinline]] void FramePool::prepare_rows(Frame& frame) {
  const Function& function = *frame.function;
  const std::size_t rows = function.register_rows + frame.local_words();
  if (!frame.is_reserved && frame.storage.size() <= rows) {
    frame.storage.resize(rows + 1);
    frame.rows = frame.storage.data();
  }
  if (function.local_bytes != 0) {
    std::memset(&frame.rows[function.register_rows], 0, frame.local_words() * sizeof(RegisterRow));
    // Calls copy arguments and results as whole variables, so those always count as written.
    frame.written_lanes.assign((function.parameter_bytes + 3) / 4, all_lanes);
    frame.written_lanes.resize(frame.local_words());
  }
  for (const Operand& operand : function.read_before_written) {
    std::memset(reinterpret_cast<std::byte*>(frame.rows) + operand.slot.offset(), 0, bytes_of(operand.width));
  }
}

}  // namespace warpgauge::engine
