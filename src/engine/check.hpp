#pragma once

#include <cstddef>

namespace warpgauge::engine {

struct Allocation;
class Block;
class Cluster;
class FindingSet;
struct Grid;
struct LaunchResult;

/// A plugin that watches kernels run and reports findings. The race, initialization and synchronization checks are all
/// Checks, and the interpreter knows none of them. Engine::add_check() adds another.
///
/// A Check lives as long as its Engine, and so can keep state from one launch to the next. Blocks run in parallel on
/// several host threads, so the Check does not receive events itself. It adds an observer to each Block, and that
/// observer receives the block's events: see run/observer_list.hpp and run/events.hpp. An observer reports a finding
/// with report_once(), or ends the launch by throwing a Fault.
///
/// Bounds, alignment and deadlock are not Checks, because the interpreter cannot continue past those faults.
class Check {
 public:
  Check() = default;
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;
  virtual ~Check() = default;

  /// Called before any block runs.
  virtual void begin_launch(const Grid& /*grid*/) {}

  /// Called before the launch first accesses an allocation, by one worker thread at a time. A check that wants events
  /// for the allocation sets `is_watched` on its region here.
  virtual void prepare(const Grid& /*grid*/, Allocation& /*allocation*/) {}
  /// Adds this check's observer to `block.observers`. Several worker threads may call this at the same time.
  virtual void observe(Block& /*block*/) {}
  /// The same for an observer that follows all the blocks of a cluster, which it adds with Cluster::add_observer().
  virtual void observe_cluster(Cluster& /*cluster*/) {}

  /// Called after every block has stopped. `result` holds the launch's fault, if it had one, and `findings` holds the
  /// observers' findings, which are appended to the result afterwards.
  virtual void end_launch(const Grid& /*grid*/, FindingSet& /*findings*/, LaunchResult& /*result*/) {}
};

/// A log through which a check compares the events of different blocks. Observers append to the log of the running
/// chunk of blocks, which ChunkResult::log_of() returns. The logs are committed one at a time and in block order, so
/// the findings do not depend on the number of host threads.
class OrderedLog {
 public:
  OrderedLog() = default;
  OrderedLog(const OrderedLog&) = delete;
  OrderedLog& operator=(const OrderedLog&) = delete;
  virtual ~OrderedLog() = default;

  /// The scheduler uses this to limit the memory that uncommitted logs hold.
  [[nodiscard]] virtual std::size_t bytes() const = 0;

  /// Processes the entries and removes them. It may be called several times for one chunk.
  virtual void commit(const Grid& grid) = 0;
};

}  // namespace warpgauge::engine
