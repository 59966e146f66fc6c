#pragma once

#include <functional>
#include <map>

#include "base/error.hpp"
#include "engine/check.hpp"
#include "engine/device_memory.hpp"
#include "engine/memory/byte_set.hpp"

namespace warpgauge::engine {

/// How an operation uses some bytes, as far as races with other operations are concerned.
enum class Use : u8 {
  read,
  write,
  rewrite,  ///< A write of the values that were there already.
  allocate,
  free,
  host_free,  ///< cudaFree of stream-ordered memory, which waits for nothing.
  // The rest are volatile or atomic.
  atomic_read,
  atomic_write,
  flag_read,    ///< The value is polled or tested, so it may be another operation's signal.
  flag_update,  ///< An atomic whose result is polled or tested.
};

constexpr bool is_strong(Use use) { return use >= Use::atomic_read; }
constexpr bool reads_flag(Use use) { return use >= Use::flag_read; }
constexpr bool writes(Use use) { return use != Use::read && use != Use::atomic_read && use != Use::flag_read; }

/// The bytes of one allocation that an operation used in one way.
struct BufferAccess {
  AllocationInfo allocation;
  Use use = Use::read;
  std::vector<ByteSpan> spans;
  Place line;             ///< The kernel's line. It is unknown for other operations.
  bool is_early = false;  ///< A dependent launch made it before any thread of the block had run griddepcontrol.wait.
};

/// When a kernel ran griddepcontrol.launch_dependents. Where its blocks differ, the later of the two counts.
enum class Trigger : u8 { never, before_wait, after_wait };

/// Records exactly which bytes of global memory one launch accesses, and at which lines. It reports nothing itself: the
/// CUDA runtime compares the footprints of operations in different streams.
class FootprintRecorder final : public Check {
 public:
  /// Telling a write from a rewrite costs time, so it is done only for the allocations that `is_contended` accepts.
  /// `starts_early` tells that this is a programmatic dependent launch.
  FootprintRecorder(std::function<bool(const AllocationInfo&)> is_contended, bool starts_early)
      : is_contended_(std::move(is_contended)), starts_early_(starts_early) {}

  void prepare(const Grid& grid, Allocation& allocation) override;
  void observe(Block& block) override;
  void end_launch(const Grid& grid, FindingSet& findings, LaunchResult& result) override;

  [[nodiscard]] const std::vector<BufferAccess>& accesses() const { return accesses_; }
  /// Whether the kernel used a system-wide fence, or made a volatile or system-wide access to memory that the host can
  /// reach. The host may then learn of its progress with no CUDA call.
  [[nodiscard]] bool talks_to_host() const { return talks_to_host_; }
  [[nodiscard]] Trigger trigger() const { return trigger_; }

 private:
  class Observer;
  struct Watched {
    AllocationInfo info;
    bool is_contended = false;
    std::map<std::tuple<u32, Use, bool>, ByteSet> by_place;  ///< The last part of a key is `is_early`.
  };
  struct Sets {
    ByteSet* bytes = nullptr;     ///< Null for memory that is not watched.
    ByteSet* rewrites = nullptr;  ///< Null unless rewrites are told apart.
  };

  Sets sets_for(Address base, u32 place, Use use, bool is_early);

  std::function<bool(const AllocationInfo&)> is_contended_;
  bool starts_early_;
  std::atomic<Trigger> trigger_ = Trigger::never;
  std::mutex mutex_;
  std::map<Address, Watched> watched_;
  std::atomic<bool> talks_to_host_ = false;
  std::vector<BufferAccess> accesses_;
};

}  // namespace warpgauge::engine
