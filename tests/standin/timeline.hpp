#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "recordings.hpp"

namespace standin {

/// The GPU's clock. A launch takes what the H100 took when it was timed in the way that this one really is, so code
/// that forgets to block the stream, or flushes L2 by writing, gets the wrong figures that it would get there.
struct Timeline {
  double now_ns = 0;
  double other_streams_end_ns = 0;
  double busy_ns = 0;
  int timed_launches = 0;
  double pace = 1;  ///< Of the next launch.
  std::string cache = "warm";
  bool lines_are_pinned = false;  ///< Any kernel may have pinned its data in L2.
  /// While a blocking kernel holds the stream: its gate, and the means to let it run to its end.
  volatile unsigned* gate = nullptr;
  std::function<void()> finish_blocker;

  void touch_memory(std::size_t bytes, bool by_writing);
  void launch(bool is_empty, bool on_timed_stream = true);
  void launch_graph(bool is_empty, std::size_t launches);
  void synchronize();
  [[nodiscard]] Load load() const;

 private:
  [[nodiscard]] double duration_ns(bool is_empty, const std::string& way);
};

Timeline& timeline();

}  // namespace standin
