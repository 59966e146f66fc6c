#include "engine/cost/access_meter.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/memory/access_pattern.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

constexpr u64 sector_size = 32, sectors_per_line = 4;
constexpr u32 examined_global_requests = 32, examined_shared_requests = 4;
constexpr std::size_t max_kept_shared_requests = 1 << 14;

Lanes<Address> addresses_of(const Request& request) {
  Lanes<Address> addresses;
  for (unsigned lane = 0; lane < warp_size; ++lane) addresses[lane] = request.address(lane);
  return addresses;
}

/// The active lanes' addresses in rising order.
std::span<const Address> sort_active(Lanes<Address>& addresses, LaneMask lanes) {
  std::size_t count = 0;
  for (const unsigned lane : EachLane(lanes)) addresses[count++] = addresses[lane];
  const std::span active(addresses.data(), count);
  if (!std::ranges::is_sorted(active)) std::ranges::sort(active);
  return active;
}

u32 longest_run(std::span<const Address> sorted) {
  u32 longest = 0;
  for (std::size_t first = 0, i = 0; i < sorted.size(); ++i) {
    if (sorted[i] != sorted[first]) first = i;
    longest = std::max(longest, static_cast<u32>(i - first + 1));
  }
  return longest;
}

}  // namespace

std::vector<Probe> probes_of(const Grid& grid) {
  const Dim3 &blocks = grid.config.grid, &cluster = grid.cluster_size;
  std::vector<Probe> probes(1);
  u64 stride = 1;
  for (const u32 extent : {blocks.x / cluster.x, blocks.y / cluster.y, blocks.z / cluster.z}) {
    for (u64 distance = 1; distance < extent; distance *= 2)
      probes.push_back({distance * stride, static_cast<u32>(distance), extent});
    stride *= extent;
  }
  return probes;
}

void AccessSample::add(const AccessSample& other) {
  for (const auto member : {&AccessSample::executions, &AccessSample::busiest_warp, &AccessSample::requests,
                            &AccessSample::sectors, &AccessSample::lines, &AccessSample::passes, &AccessSample::repeats,
                            &AccessSample::new_sectors, &AccessSample::cold_requests})
    this->*member += other.*member;
  for (std::size_t age = 0; age < age_classes; ++age) reuses[age] += other.reuses[age];
  longest_warp = std::max(longest_warp, other.longest_warp);
  buffer = other.buffer;
  buffer_bytes = other.buffer_bytes;
}

class AccessMeter::Observer {
 public:
  static constexpr bool on_demand = true;

  explicit Observer(std::vector<BlockAccesses>& blocks) : blocks_(blocks) {}

  void on(const event::BlockStart& start) {
    Block& block = start.block;
    const auto first_block = [&](const BlockAccesses& each) {
      return each.probe.cluster * block.grid.blocks_per_cluster;
    };
    const auto found = std::ranges::lower_bound(blocks_, block.number, {}, first_block);
    own_ = found != blocks_.end() && first_block(*found) == block.number ? &*found : nullptr;
    block.reports_every_access = own_ != nullptr;
    if (own_ != nullptr) own_->has_run = true;
  }
  void on(const event::Load& load) { note(load.warp, load.op, load.access, load.request); }
  void on(const event::Store& store) { note(store.warp, store.op, store.access, store.request); }
  void on(const event::Atomic& atomic) { note(atomic.warp, atomic.op, atomic.access, atomic.request); }
  void on(const event::AsyncCopyStart& copy) { note(copy.warp, copy.op, copy.access, copy.request); }

  void on(const event::BulkAccess& bulk) {
    if (own_ == nullptr || bulk.spans.empty() || bulk.spans[0].region->is_shared()) return;
    AccessSample* sample = count(own_->global, bulk.warp, bulk.op, examined_shared_requests);
    if (sample == nullptr) return;
    for (const MemorySpan& span : bulk.spans) {
      const u64 first = span.address / sector_size, last = (span.address + span.bytes - 1) / sector_size;
      for (u64 sector = first; sector <= last; ++sector) use_sector(*sample, bulk.warp, bulk.op, sector, bulk.kind, 0);
      const u64 lines = last / sectors_per_line - first / sectors_per_line + 1;
      sample->lines += static_cast<double>(lines);
    }
    note_buffer(*sample, *bulk.spans[0].region);
  }

 private:
  /// Returns null unless the request is one to examine.
  static AccessSample* count(std::unordered_map<u32, BlockAccesses::Instruction>& instructions, const Warp& warp,
                             const Op& op, u32 examined) {
    auto& [sample, executions_by_warp] = instructions[op.info->source];
    const u32 executions = ++executions_by_warp[warp.index];
    ++sample.executions;
    sample.longest_warp = sample.busiest_warp = std::max<double>(sample.busiest_warp, executions);
    if (executions > examined) return nullptr;
    ++sample.requests;
    return &sample;
  }

  static void note_buffer(AccessSample& sample, const Region& region) {
    sample.buffer = region.base;
    sample.buffer_bytes = region.size;
  }

  void note(const Warp& warp, const Op& op, const MemoryAccess& access, const Request& request) {
    if (own_ == nullptr) return;
    if (request.region->is_shared()) return note_shared(warp, op, access, request);
    if (request.region->writable) return note_global(warp, op, access, request);
    AccessSample* sample = count(own_->global, warp, op, 1);
    if (sample == nullptr) return;
    Lanes<Address> addresses = addresses_of(request);
    const auto count = static_cast<std::ptrdiff_t>(sort_active(addresses, request.lanes).size());
    sample->repeats +=
        static_cast<double>(std::unique(addresses.begin(), addresses.begin() + count) - addresses.begin());
  }

  void note_shared(const Warp& warp, const Op& op, const MemoryAccess& access, const Request& request) {
    AccessSample* sample = count(own_->shared, warp, op, examined_shared_requests);
    if (sample == nullptr) return;
    Lanes<Address> addresses = addresses_of(request);
    sample->passes += count_phases(addresses, request.lanes, access.machine_size(), access.kind);
    if (access.kind == AccessKind::atomic) {
      sample->passes += count_bank_conflicts(addresses, request.lanes, access.size, access.kind);
      sample->repeats += longest_run(sort_active(addresses, request.lanes));
    } else if (own_ == blocks_.data() && own_->shared_requests.size() < max_kept_shared_requests) {
      const Region& region = *request.region;
      const u32 variable = warp.grid().shared_layout.variable_near(static_cast<u32>(region.base));
      SharedRequest& kept =
          own_->shared_requests.emplace_back(SharedRequest{op.info->source, variable, access, request.lanes});
      for (unsigned lane = 0; lane < warp_size; ++lane)
        kept.offsets[lane] = static_cast<u32>(addresses[lane] - region.base);
    }
  }

  void note_global(const Warp& warp, const Op& op, const MemoryAccess& access, const Request& request) {
    ++own_->time_by_warp[warp.index];
    AccessSample* sample = count(own_->global, warp, op, examined_global_requests);
    if (sample == nullptr) return;
    note_buffer(*sample, *request.region);
    Lanes<Address> addresses = addresses_of(request);
    const u32 passes =
        count_phases(addresses, request.lanes, access.size, access.kind) +
        (request.contiguous ? 0 : count_bank_conflicts(addresses, request.lanes, access.size, access.kind));
    const std::span<const Address> sorted = sort_active(addresses, request.lanes);
    u32 lines = 0, most_repeats = 0;
    bool is_cold = false;
    for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
      const u64 sector = sorted[first] / sector_size;
      while (end < sorted.size() && sorted[end] / sector_size == sector) ++end;
      if (first == 0 || sorted[first - 1] / sector_size / sectors_per_line != sector / sectors_per_line) ++lines;
      const u32 repeats = access.kind == AccessKind::atomic ? serial_atomics(warp, op, sorted, first, end) : 0;
      most_repeats = std::max(most_repeats, repeats);
      is_cold |= use_sector(*sample, warp, op, sector, access.kind, repeats);
    }
    constexpr double tags_per_pass = 4;
    sample->lines += lines;
    sample->passes += std::max<double>(passes, lines / tags_per_pass);
    sample->repeats += most_repeats;
    sample->cold_requests += is_cold ? 1 : 0;
  }

  /// ptxas combines the lanes of an integer atomic whose address is the same in the whole warp.
  static u32 serial_atomics(const Warp& warp, const Op& op, std::span<const Address> sorted, std::size_t first,
                            std::size_t end) {
    const ptx::Instruction& instruction = *warp.grid().program.source_of(op).instruction;
    const bool can_combine = instruction.modifiers.back().find('f') == std::string::npos && !instruction.has("cas") &&
                             !instruction.has("exch");
    return can_combine && sorted.front() == sorted.back() ? 1 : longest_run(sorted.subspan(first, end - first));
  }

  /// Returns whether the warp has to wait for the sector to arrive.
  bool use_sector(AccessSample& sample, const Warp& warp, const Op& op, u64 sector, AccessKind kind, u32 atomics) {
    const u32 now = own_->time_by_warp[warp.index];
    const auto [entry, is_new] =
        own_->sectors.try_emplace(BlockAccesses::sector_key(sector, kind != AccessKind::load),
                                  BlockAccesses::SectorUse{now, now, warp.index, op.info->source});
    BlockAccesses::SectorUse& use = entry->second;
    use.atomics += atomics;
    ++sample.sectors;
    if (is_new) {
      ++sample.new_sectors;
      return true;
    }
    const auto distance = [&](u32 time) { return std::max(now, time) - std::min(now, time); };
    const u32 age = std::min(distance(use.first), distance(std::exchange(use.last, now)));
    ++sample.reuses[std::min<std::size_t>(std::bit_width(age), AccessSample::age_classes - 1)];
    return use.warp != warp.index && now <= use.first;
  }

  std::vector<BlockAccesses>& blocks_;
  BlockAccesses* own_ = nullptr;  ///< Null while the block is not one of the probes.
};

void AccessMeter::begin_launch(const Grid& grid) {
  blocks_.clear();
  for (const Probe& probe : probes_of(grid)) blocks_.push_back({probe});
}

void AccessMeter::observe(Block& block) { block.observers.add<Observer>(blocks_); }

}  // namespace warpgauge::engine
