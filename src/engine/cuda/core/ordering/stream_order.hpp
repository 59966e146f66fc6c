#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/cuda/core/ordering/vector_clock.hpp"
#include "engine/cuda/core/reporting/call_site.hpp"

namespace warpgauge::cuda {

/// The place of a running operation in the order of all work.
struct Position {
  Timeline timeline = 0;
  std::uint64_t submission = 0;    ///< The Step::number of the call that submitted it, or its graph.
  VectorClock clock;               ///< Covers the operation itself, and all that streams and events order before it.
  std::uint64_t number = 0;        ///< Counts operations as they start.
  std::uint64_t graph_launch = 0;  ///< The `submission`, for a node of a graph.

  // A programmatic dependent launch may start once the kernel before it has run griddepcontrol.launch_dependents. Until
  // it runs griddepcontrol.wait itself, it is not ordered after that kernel.

  VectorClock before_clock;  ///< The `clock`, without the operation itself.
  /// For such a launch, the work that has finished when it starts.
  std::optional<VectorClock> early_clock;
  /// For a kernel that has let its dependents start, the work that had finished by then.
  std::optional<VectorClock> trigger_clock;
};

/// An operation that has run.
struct Work {
  std::string name;  ///< "a copy", or a kernel's mangled name.
  CallSite site;
  bool is_kernel = false;
  Timeline timeline = 0;
  std::uint64_t number = 0;
  std::uint64_t graph_launch = 0;
};

/// The happens-before relation between operations.
///
/// One operation precedes another if the other's clock covers it, or if the host waited for it before it submitted the
/// other. The host's waits are kept here and not in the clocks, so that a wait for each of many streams does not make
/// every later clock large. All host threads count as one, because the engine cannot see their locks and joins.
class StreamOrder {
 public:
  /// Records that the host knows all that `clock` covers to have finished, when it submits anything after
  /// `last_submission`. It calls `advanced` for each timeline of which the host learns more.
  void note_host_wait(const VectorClock& clock, std::uint64_t last_submission,
                      const std::function<void(Timeline, std::uint64_t)>& advanced);

  [[nodiscard]] bool host_has_waited_for(const Work& work) const { return submission_after_wait(work) != never; }
  [[nodiscard]] bool host_waited_before(const Work& work, const Position& later) const {
    return submission_after_wait(work) <= later.submission;
  }
  [[nodiscard]] bool precedes(const Work& work, const Position& later) const {
    return later.clock.at(work.timeline) >= work.number || host_waited_before(work, later);
  }

 private:
  static constexpr std::uint64_t never = ~std::uint64_t{0};
  struct Wait {
    std::uint64_t number;
    std::uint64_t next_submission;
  };

  [[nodiscard]] std::uint64_t submission_after_wait(const Work& work) const;

  std::unordered_map<Timeline, std::vector<Wait>> waits_;  ///< Both members rise along each list.
};

}  // namespace warpgauge::cuda
