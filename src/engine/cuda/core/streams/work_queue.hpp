#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/cuda/core/ordering/vector_clock.hpp"
#include "engine/launch.hpp"

namespace warpgauge::cuda {

/// One task of the WorkQueue.
struct Step {
  Timeline timeline = 0;
  std::vector<std::shared_ptr<Step>> after;  ///< The steps that must finish first. It is emptied when this one has.
  std::uint64_t number = 0;                  ///< Counts from 1 in the order of submission.
  /// The queue's lock guards this. A step that could not be queued counts as done, so nothing waits for it for ever.
  bool is_done = true;

  VectorClock clock;                         ///< Valid once it is done.
  std::optional<VectorClock> trigger_clock;  ///< See Position::trigger_clock. It too is valid once the step is done.
  // The API lock guards these.
  bool was_queried = false;
  bool was_waited_for = false;
};

/// The device's side of the runtime. It does the work of all streams one task at a time, in the order of submission,
/// which satisfies every dependency and makes runs repeatable.
///
/// The exception is a kernel that spins until other work has run. It calls suspend(), which keeps its thread waiting
/// while another thread runs the later tasks that do not depend on it.
class WorkQueue {
 public:
  /// Null stands for no task, and is always done.
  using Ticket = std::shared_ptr<Step>;
  using Clock = std::chrono::steady_clock;

  /// Waits while the queue is full, as a GPU's driver does.
  void push(const Ticket& step, std::function<void()> task);
  /// If the queue is idle, this runs the task on the calling thread. Otherwise it does nothing, and returns false.
  bool run_if_idle(const Ticket& step, const std::function<void()>& task);
  /// The number of the last step that was submitted.
  [[nodiscard]] static std::uint64_t last_number();
  [[nodiscard]] bool is_done(const Ticket& ticket) const;
  [[nodiscard]] bool is_idle() const;
  void wait(const Ticket& ticket);
  void drain();
  /// Waits until the queue is idle, or until its work seems to be waiting for the host.
  void settle();

  /// Lets other tasks run while the calling one spins, and returns whether memory may have changed. If the caller is
  /// deadlocked, it returns false only when the host too is waiting, or at the deadline.
  bool suspend(engine::Spin spin, std::optional<Clock::time_point> deadline);
  [[nodiscard]] bool has_suspended_task() const;
  /// The running task sets this while it is in the program's own code, which may wait for another host thread.
  void set_in_callback(bool is_in_callback);
  /// Any host thread that has called CUDA may still submit the work that a kernel waits for.
  void note_host_thread();
  [[nodiscard]] bool has_one_host_thread() const { return host_threads_ <= 1; }

  /// Whether the caller is a task, as a stream's host callback is.
  static bool on_worker();
  /// Orders the caller among the work of the process: a task gets twice its number, and a host thread the odd number
  /// after the last task that was pushed.
  static std::uint64_t position_of_caller();

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Task {
    Ticket step;
    std::function<void()> run;
  };

  [[noreturn]] void work();
  void finish(Step& step);
  void start_worker_if_none_is_idle();
  [[nodiscard]] std::deque<Task>::iterator first_ready();
  template <class Done>
  void wait_as_host(Lock& lock, const Done& done);
  void hand_over(Lock& lock, std::uint64_t stuck_at);

  mutable std::mutex mutex_;
  std::condition_variable may_run_;
  std::condition_variable finished_;
  std::deque<Task> tasks_;
  /// For each suspended task, in the order of their turns: the value of `changes_` at which it is deadlocked, or 0.
  std::list<std::uint64_t> suspended_;
  std::uint64_t changes_ = 1;  ///< Grows whenever a task may have changed memory.
  std::size_t unfinished_ = 0;
  unsigned idle_workers_ = 0;
  std::list<std::function<bool()>> host_waits_;  ///< For each waiting host thread, whether its wait is over.
  std::atomic<unsigned> host_threads_ = 0;
  Clock::time_point host_waits_since_;
  bool is_running_ = false;
  bool is_stalled_ = false;  ///< The running task is waiting for something other than the queue.
  bool is_in_callback_ = false;
};

}  // namespace warpgauge::cuda
