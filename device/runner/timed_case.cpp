#include "runner/timed_case.hpp"

#include <algorithm>
#include <random>

#include "protocol/fill.hpp"
#include "timing/sampler.hpp"

namespace warpgauge::device {
namespace {

/// The buffers that the launches of one sample work on, and the means to set them back outside the timed region.
class Batch {
 public:
  explicit Batch(const Workload& workload) : workload_(workload), sets_{workload.addresses()} {
    for (const protocol::BufferPlan& buffer : workload.shape.buffers) {
      pristine_.emplace_back(buffer, 0).upload(protocol::initial_content(buffer, workload.shape.inputs.at(0)));
    }
  }

  /// Nothing can be restored between the launches of a graph, so each gets its own copy of what it changes in place.
  /// Returns the size, which memory for those copies may limit.
  unsigned grow(unsigned launches) {
    constexpr std::uint64_t copies_limit_bytes = 1 << 30;
    std::uint64_t bytes = 1;
    for (const auto& buffer : workload_.shape.buffers) bytes += buffer.in_place ? buffer.bytes() : 0;
    // Restoring more copies than this would leave the GPU idle for much of the time.
    if (bytes > 1) launches = std::min(launches, 500U);
    while (sets_.size() < launches && sets_.size() * bytes < copies_limit_bytes) {
      std::vector<CUdeviceptr>& set = sets_.emplace_back(workload_.addresses());
      for (std::size_t i = 0; i < set.size(); ++i) {
        const protocol::BufferPlan& buffer = workload_.shape.buffers[i];
        if (buffer.in_place) set[i] = copies_.emplace_back(buffer, 0).address();
      }
    }
    return sets_.size();
  }

  /// Every sample is prepared alike, outputs poisoned too, so a kernel cannot tell which will be checked.
  void restore(std::uint64_t shift) const {
    for (std::size_t i = 0; i < pristine_.size(); ++i) {
      const protocol::BufferPlan& buffer = workload_.shape.buffers[i];
      const std::uint64_t moved = protocol::rotation_bytes(buffer, shift), rest = buffer.bytes() - moved;
      for (std::size_t set = 0; set < (buffer.in_place ? sets_.size() : 1); ++set) {
        copy(sets_[set][i], pristine_[i].address() + moved, rest);
        copy(sets_[set][i] + rest, pristine_[i].address(), moved);
      }
    }
  }

  void launch() const {
    for (const auto& set : sets_) workload_.launch(set);
  }

 private:
  void copy(CUdeviceptr to, CUdeviceptr from, std::uint64_t bytes) const {
    if (bytes != 0) DRIVER(cuMemcpyDtoDAsync)(to, from, bytes, workload_.stream);
  }

  const Workload& workload_;
  std::vector<std::vector<CUdeviceptr>> sets_;
  std::vector<Buffer> pristine_, copies_;
};

/// Captures what `work` queues, and returns a function that queues all of it as one graph.
std::function<void()> as_graph(CUstream stream, const std::function<void()>& work) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  DRIVER(cuStreamBeginCapture)(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  work();
  DRIVER(cuStreamEndCapture)(stream, &graph);
  DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0);
  DRIVER(cuGraphLaunch)(executable, stream);  // The first launch uploads it.
  return [=] { DRIVER(cuGraphLaunch)(executable, stream); };
}

/// Enough launches to hide the graph's own cost, or in sustained mode to keep the GPU busy between readings.
unsigned launches_wanted(Stopwatch& stopwatch, const Batch& single, const std::string& mode) {
  constexpr double batch_ns = 40e6;
  single.restore(0);
  stopwatch.start(true);
  single.launch();
  const double launch_ns = std::max(stopwatch.stop().elapsed_ns, 1.0);
  return static_cast<unsigned>(std::clamp(batch_ns / launch_ns, 1.0, mode == "graph" ? 100.0 : 5000.0));
}

}  // namespace

TimedCase time_case(const Workload& workload) {
  const protocol::TimingPlan& plan = *workload.shape.timing;
  Stopwatch stopwatch(workload.stream);
  Batch batch(workload);
  std::uint64_t shift = 0;
  for (std::uint64_t i = 0; i < plan.warmup; ++i) {
    batch.restore(++shift);
    batch.launch();
  }

  unsigned launches = 1;
  std::function<void()> launch = [&] { batch.launch(); };
  std::function<void()> launch_empty = [&] {
    for (unsigned i = 0; i < launches; ++i) stopwatch.launch_empty_kernel();
  };
  if (plan.mode == "graph" || plan.mode == "sustained") {
    launches = batch.grow(launches_wanted(stopwatch, batch, plan.mode));
    batch.restore(++shift);
    launch = as_graph(workload.stream, launch);
    launch_empty = as_graph(workload.stream, launch_empty);
  }

  Sampler sampler(stopwatch, plan, launches, launch_empty);
  std::optional<Snapshot> checked;
  std::random_device secret;
  while (sampler.wants_more()) {
    batch.restore(++shift);
    // The copies left dirty lines in L2, which the kernel must not pay for writing back.
    for (std::size_t i = 0; i < workload.buffers.size() && plan.mode != "cold"; ++i) {
      stopwatch.sweep(workload.buffers[i].address(), workload.shape.buffers[i].bytes());
    }
    sampler.start();
    launch();
    // Reservoir sampling: however many samples there will be, each is as likely to be the checked one.
    if (sampler.stop() ? secret() % sampler.kept() == 0 : !checked) {
      checked = {workload.shape.inputs.at(0), {}};
      checked->inputs.shift = shift;
      for (const Buffer& buffer : workload.buffers) checked->contents.push_back(buffer.download());
    }
  }
  return {sampler.result(), std::move(checked)};
}

}  // namespace warpgauge::device
