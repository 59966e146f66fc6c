// A sampled launch may have buffers far larger than the host's memory. They take only address space, until a thread
// accesses a page. The blocks of a sample run on one host thread, so nothing here needs a lock.

#include <sys/mman.h>

#include <algorithm>
#include <deque>

#include "engine/run/block.hpp"
#include "engine/sample/sample_checks.hpp"

namespace warpgauge::engine {
namespace {

constexpr u64 fill_page_bytes = 4096;
constexpr std::size_t max_filled_pages = (u64{320} << 20) / fill_page_bytes, pages_discarded_at_once = 4096;

class LazyFiller final : public Check {
 public:
  void begin_launch(const Grid& /*grid*/) override {
    buffers_.clear();
    discardable_.clear();
    filled_pages_ = 0;
  }

  void prepare(const Grid& /*grid*/, Allocation& allocation) override {
    if (!allocation.lazy_contents.fill) return;
    allocation.region.is_watched = true;
    buffers_.push_back({&allocation, std::vector<bool>(allocation.info.size / fill_page_bytes + 2)});
  }

  void observe(Block& block) override { block.observers.add<Observer>(*this); }

 private:
  struct Buffer {
    Allocation* allocation;
    std::vector<bool> is_filled;  ///< By page of the host, whose first may start before the buffer does.

    [[nodiscard]] u64 lead() const { return reinterpret_cast<u64>(allocation->region.host) % fill_page_bytes; }
  };

  class Observer {
   public:
    static constexpr bool on_demand = true;

    explicit Observer(LazyFiller& filler) : filler_(filler) {}

    void on(const event::Load& load) { filler_.fill(load.request, load.access.size); }
    void on(const event::Store& store) { filler_.fill(store.request, store.access.size); }
    void on(const event::Atomic& atomic) { filler_.fill(atomic.request, atomic.access.size); }
    /// The engine makes a bulk access before it emits the event, so the first read of a page finds zeros.
    void on(const event::BulkAccess& access) {
      for (const MemorySpan& span : access.spans) {
        if (Buffer* buffer = filler_.buffer_of(*span.region))
          filler_.fill(*buffer, span.position(), span.bytes, access.kind == AccessKind::load);
      }
    }

   private:
    LazyFiller& filler_;
  };

  Buffer* buffer_of(const Region& region) {
    const auto found =
        std::ranges::find(buffers_, &region, [](const Buffer& each) { return &each.allocation->region; });
    return found == buffers_.end() ? nullptr : &*found;
  }

  void fill(const Request& request, u32 size) {
    Buffer* buffer = buffer_of(*request.region);
    if (buffer == nullptr) return;
    const auto span = static_cast<u64>(request.high - request.low);
    if (span <= fill_page_bytes) return fill(*buffer, request.position() + request.low, span, true);
    for (const unsigned lane : EachLane(request.lanes))
      fill(*buffer, request.position() + (*request.offsets)[lane], size, true);
  }

  void fill(Buffer& buffer, u64 position, u64 bytes, bool needs_contents) {
    Allocation& allocation = *buffer.allocation;
    const u64 lead = buffer.lead();
    for (u64 page = (lead + position) / fill_page_bytes; page * fill_page_bytes < lead + position + bytes; ++page) {
      if (buffer.is_filled[page]) continue;
      if (++filled_pages_ > max_filled_pages) discard_oldest();
      buffer.is_filled[page] = true;
      ++allocation.filled_pages;
      if (allocation.lazy_contents.may_discard) discardable_.emplace_back(&buffer, page);
      const u64 begin = std::max(page * fill_page_bytes, lead) - lead;
      const u64 end = std::min((page + 1) * fill_page_bytes - lead, allocation.info.size);
      if (needs_contents) allocation.lazy_contents.fill(begin, {allocation.region.host + begin, end - begin});
    }
  }

  void discard_oldest() {
    if (discardable_.size() < 2 * pages_discarded_at_once) {
      throw Fault{LaunchStatus::timeout, out_of_time_finding("its blocks access too much memory whose values matter")};
    }
    for (std::size_t i = 0; i < pages_discarded_at_once; ++i, --filled_pages_) {
      const auto [buffer, page] = discardable_.front();
      discardable_.pop_front();
      buffer->is_filled[page] = false;
      madvise(buffer->allocation->region.host - buffer->lead() + page * fill_page_bytes, fill_page_bytes,
              MADV_DONTNEED);
    }
  }

  std::deque<Buffer> buffers_;
  std::deque<std::pair<Buffer*, u64>> discardable_;  ///< Filled pages, oldest first.
  std::size_t filled_pages_ = 0;
};

}  // namespace

std::unique_ptr<Check> make_lazy_filler() { return std::make_unique<LazyFiller>(); }

}  // namespace warpgauge::engine
