#include "engine/checks/async_race_detector.hpp"

#include "engine/run/cluster.hpp"

namespace warpgauge::engine {
namespace {

constexpr std::size_t tensor_cells = TensorMemory::lanes / TensorArea::lanes_per_group * TensorMemory::columns;

std::size_t tensor_index(Agent agent) { return static_cast<u8>(agent) - static_cast<u8>(Agent::tensor_core); }

bool uses_async_proxy(Agent agent) { return agent > Agent::async_copy && agent != Agent::remote_store; }

bool conflict(const AgentAccess& a, const AgentAccess& b) {
  const bool both_atomic = a.kind == AccessKind::atomic && b.kind == AccessKind::atomic;
  return (a.is_async() || b.is_async()) && (a.writes() || b.writes()) && !both_atomic;
}

// The tick up to which a wait that leaves `groups_left` groups pending completes a lane's groups.
u32 completed_groups(const event::AsyncWait& wait, unsigned lane) {
  return static_cast<u32>(std::max<s64>(wait.warp.open_groups(wait.group)[lane] - wait.groups_left, 0));
}

}  // namespace

AsyncRaceDetector::AsyncRaceDetector(Cluster& cluster)
    : cluster_(cluster),
      findings_(cluster),
      warps_per_block_(cluster.grid.warps_per_block),
      cell_bits_(cluster.grid.program.has_remote_stores ? 2 : 4),
      shared_cells_((cluster.blocks.front()->shared.size() >> cell_bits_) +
                    cluster.grid.shared_layout.variables().size()) {}

void AsyncRaceDetector::reset() {
  clocks_.reset(cluster_.warp_count());
  if (cluster_.grid.program.has_async_agents) history_.reset(cluster_.blocks.size() * (shared_cells_ + tensor_cells));
  barriers_.clear();
  warps_.assign(cluster_.warp_count(), {});
  mbarrier_of_agent_.assign(cluster_.warp_count(), 0);
  users_.assign(cluster_.blocks.size(), {});
}

u32 AsyncRaceDetector::numbered(u32& agent, Address mbarrier) {
  if (agent == no_agent) {
    agent = static_cast<u32>(mbarrier_of_agent_.size());
    mbarrier_of_agent_.push_back(mbarrier);
  }
  return agent;
}

u32& AsyncRaceDetector::wgmma_agent(const Warp& warp) {
  return warps_[warp.index_in_cluster - warp.index % warps_per_warpgroup].wgmma;
}

AgentAccess AsyncRaceDetector::thread_access(const Warp& warp, const Op& op, LaneMask lanes, AccessKind kind) const {
  const u32 index = warp.index_in_cluster, tick = clocks_.tick(index);
  return {&warp.user_op(op), index, tick, tick, lanes, static_cast<u16>(index), Agent::thread, kind};
}

AgentAccess AsyncRaceDetector::agent_access(Warp& warp, const Op& op, LaneMask lanes, AccessKind kind, Agent by,
                                            Address mbarrier) {
  AgentAccess access = thread_access(warp, op, lanes, kind);
  access.by = by;
  WarpAgents& agents = warps_[access.warp];
  const unsigned lane = first_lane(lanes);
  if (mbarrier != 0) {
    Barrier& barrier = barriers_[mbarrier];
    access.agent = numbered(barrier.agent, mbarrier);
    access.tick = barrier.phases + 1;
  } else if (by == Agent::bulk_group) {
    if (!has_lane(agents.lanes_with_bulk_groups, lane)) agents.bulk_groups[lane] = no_agent;
    agents.lanes_with_bulk_groups |= lane_bit(lane);
    access.agent = numbered(agents.bulk_groups[lane]);
    access.tick = warp.open_groups(AsyncGroup::bulk)[lane] + 1;
  } else if (by == Agent::wgmma) {
    access.agent = numbered(wgmma_agent(warp));
    access.tick = warp.open_groups(AsyncGroup::wgmma)[lane] + 1;
  } else if (by >= Agent::tensor_core) {
    access.agent = numbered(agents.tensor[tensor_index(by)]);
    access.tick = ++agents.tensor_operations[tensor_index(by)];
    if (by == Agent::tensor_load)
      agents.stores_before_last_load = agents.tensor_operations[tensor_index(Agent::tensor_store)];
  }
  return access;
}

void AsyncRaceDetector::begin(const AgentAccess& access, u32 issuing_warps) {
  current_ = access;
  issuing_warps_ = issuing_warps;
  has_raced_ = false;
  history_.begin(access);
}

[[gnu::noinline]] void AsyncRaceDetector::access(const Warp& warp, const Op& op, const MemoryAccess& access,
                                                 const Request& request, Agent by, bool is_in_flight) {
  const bool is_remote = !warp.block.owns(request.origin);
  if (!is_remote && !cluster_.grid.program.has_async_agents) return;
  AgentAccess made = thread_access(warp, op, request.lanes, access.kind);
  if (is_remote) note_use_of_block(made, cluster_.owner_of(request.origin)->rank, true);
  if (!cluster_.grid.program.has_async_agents) return;
  made.by = by;
  if (is_in_flight) made.tick = AgentAccess::in_flight;
  begin(made);
  Lanes<MemorySpan> spans;
  std::size_t count = 0;
  for (const unsigned lane : EachLane(request.contiguous ? lane_bit(first_lane(request.lanes)) : request.lanes))
    spans[count++] = {request.region, request.address(lane),
                      request.contiguous ? static_cast<u32>(request.high) : access.size};
  record_shared(std::span(spans).first(count));
}

void AsyncRaceDetector::record_shared(std::span<const MemorySpan> spans) {
  const Region& region = *spans.front().region;
  const Block& owner = *cluster_.owner_of(region.base);
  const unsigned bits = cell_bits_;
  // Cells must begin at aligned addresses, as the accesses of agents do, wherever the variable begins.
  const std::size_t variable = &region - owner.shared.regions().data();
  const std::size_t origin = owner.rank * (shared_cells_ + tensor_cells) +
                             (owner.shared.offset_of(region, region.base) >> bits) + variable - (region.base >> bits);
  for (const MemorySpan& span : spans) {
    const Address first = span.address >> bits, last = (span.address + span.bytes - 1) >> bits;
    history_.record(origin + first, last - first + 1,
                    [&](const AgentAccess& earlier, std::size_t cell, bool is_newest) {
                      return compare(earlier, span.address + (cell << bits), is_newest);
                    });
  }
}

void AsyncRaceDetector::on(const event::BulkAccess& access) {
  const AgentAccess made =
      agent_access(access.warp, access.op, access.lanes, access.kind, access.agent, access.mbarrier);
  note_use_of_block(made, cluster_.owner_of(access.spans.front().address)->rank, true);
  begin(made, access.warpgroup != nullptr ? warps_per_warpgroup : 1);
  record_shared(access.spans);
  if (access.mbarrier != 0 && access.kind != AccessKind::load) check_phase(access);
}

void AsyncRaceDetector::on(const event::TensorAccess& access) {
  const TensorArea& area = access.area;
  begin(agent_access(access.warp, access.op, access.lanes, access.kind, access.agent, 0));
  const std::size_t origin = area.rank * (shared_cells_ + tensor_cells) + shared_cells_ + area.column;
  for (const std::size_t group : EachLane(area.lane_groups)) {
    history_.record(origin + group * TensorMemory::columns, area.columns,
                    [&](const AgentAccess& earlier, std::size_t cell, bool is_newest) {
                      const std::size_t word =
                          group * TensorArea::lanes_per_group * TensorMemory::columns + area.column + cell;
                      return compare(earlier, window_base(Window::tensor) + word, is_newest);
                    });
  }
}

bool AsyncRaceDetector::is_ordered(const AgentAccess& earlier, u32 warp) const {
  const AgentClock& clock = clocks_.of(warp, current_.lanes);
  if (!earlier.is_async()) {
    const bool is_own = earlier.warp == warp && earlier.tick != AgentAccess::in_flight &&
                        (!earlier.writes() || (earlier.lanes & ~current_.lanes) == 0);
    return is_own || clock[earlier.agent].covers(earlier.tick, earlier.lanes, earlier.writes());
  }
  // The tensor core runs its operations in the order in which they were issued, and so does a warp with its own loads
  // and stores of tensor memory.
  if (earlier.by == Agent::tensor_core && current_.by == Agent::tensor_core)
    return earlier.warp == warp || earlier.issue_tick <= clock[earlier.warp].reads;
  if (earlier.by > Agent::tensor_core && current_.by > Agent::tensor_core && earlier.warp == warp) return true;
  return earlier.tick <= clock[earlier.agent].reads;
}

bool AsyncRaceDetector::compare(const AgentAccess& earlier, Address address, bool is_newest) {
  // CUTLASS and Triton both rely on the data of cp.async needing no proxy fence. Nor can a write still be on its way
  // once something has read it.
  const bool needs_fence = earlier.by == Agent::thread && earlier.writes() && uses_async_proxy(current_.by) &&
                           window_of(address) == Window::shared && (is_newest || !current_.writes());
  bool is_ordered_for_all = true;
  for (u32 warp = current_.warp; warp < current_.warp + issuing_warps_ && is_ordered_for_all; ++warp) {
    AgentAccess later = current_;
    later.warp = static_cast<u16>(warp);
    is_ordered_for_all = is_ordered(earlier, warp);
    if (!is_ordered_for_all && conflict(earlier, current_)) {
      has_raced_ = true;
      findings_.report_race(earlier, later, address, waits_near(earlier));
    } else if (needs_fence && clocks_.of(warp, current_.lanes)[earlier.agent].fenced < earlier.tick) {
      findings_.report_missing_proxy_fence(earlier, later, address);
    }
  }

  const bool follows = is_ordered_for_all || earlier.agent == current_.agent;
  return follows && (current_.writes() || !earlier.writes());
}

// A wait with the wrong parity returns for an earlier phase, so these are the waits that may be at fault.
std::array<const Op*, 3> AsyncRaceDetector::waits_near(const AgentAccess& earlier) const {
  const auto last_wait = [&](const AgentAccess& by, const AgentAccess& copy) -> const Op* {
    const auto barrier = barriers_.find(mbarrier_of_agent_[copy.agent]);
    if (barrier == barriers_.end() || barrier->second.last_waits.empty()) return nullptr;
    return barrier->second.last_waits[by.warp];
  };
  return {last_wait(current_, earlier), last_wait(earlier, current_), warps_[current_.warp].last_wait};
}

// A copy counts toward the phase that is open when it finishes. If its thread cannot know that the phase before has
// completed, that one may get the bytes.
void AsyncRaceDetector::check_phase(const event::BulkAccess& access) {
  Barrier& barrier = barriers_[access.mbarrier];
  const u32 last = barrier.last_phase_with_copies;
  const bool is_unsure = last != 0 && clocks_.of(current_.warp, current_.lanes)[barrier.agent].reads < last;
  if (is_unsure && last <= barrier.phases && !has_raced_) findings_.report_uncertain_phase(current_, access.mbarrier);
  barrier.last_phase_with_copies = barrier.phases + 1;
}

void AsyncRaceDetector::on(const event::MbarrierOperation& operation) {
  const Address address = operation.object.address;
  const AgentAccess use = thread_access(operation.warp, operation.op, operation.lanes, AccessKind::atomic);
  Barrier& barrier = barriers_[address];
  if (operation.action == mbarrier::initialize) {
    barrier = {.agent = barrier.agent, .phases = barrier.phases, .initialization = use};
    return;
  }
  const AgentAccess& first = barrier.initialization;
  if (first.op != nullptr && first.warp != use.warp && clocks_.of(use.warp, use.lanes)[first.agent].reads < first.tick)
    findings_.report_unordered_initialization(first, use, address);
  note_use_of_block(use, cluster_.owner_of(address)->rank, false);
}

void AsyncRaceDetector::note_use_of_block(const AgentAccess& access, u32 rank, bool checks_start) {
  const bool is_remote = access.warp / warps_per_block_ != rank;
  // CUTLASS relies on a block's memory lasting until its copies to global memory have read it.
  if (!is_remote && (!access.is_async() || access.by == Agent::bulk_group)) return;
  if (cluster_.blocks[rank]->live_warps == 0) return findings_.report_early_exit(access, rank);
  std::vector<AgentAccess>& users = users_[rank];
  if (users.size() <= access.agent) users.resize(access.agent + 1);
  const bool is_first_use = std::exchange(users[access.agent], access).op == nullptr;
  if (!is_remote || !checks_start || !is_first_use) return;
  const AgentClock& clock = clocks_.of(access.warp, access.lanes);
  for (u32 warp = rank * warps_per_block_; warp < (rank + 1) * warps_per_block_; ++warp) {
    if (clock[warp].reads != 0) return;
  }
  findings_.report_unstarted_block(access, rank);
}

void AsyncRaceDetector::on(const event::BlockEnd& end) {
  const u32 rank = end.block.rank;
  if (end.block.live_warps != 0 || users_[rank].empty()) return;
  const AgentClock known = clocks_.joined(rank * warps_per_block_, warps_per_block_);
  for (const AgentAccess& access : users_[rank]) {
    if (access.op != nullptr && known[access.agent].reads < access.tick) findings_.report_early_exit(access, rank);
  }
}

void AsyncRaceDetector::on(const event::BarrierRelease& release) {
  AgentClock& pending = barriers_[release.object].pending;
  clocks_.release(release.warp, release.lanes, release.kind == ReleaseKind::relaxed, pending);
  const WarpAgents& agents = warps_[release.warp.index_in_cluster];
  const std::size_t tensor_core = tensor_index(Agent::tensor_core);
  if (release.kind == ReleaseKind::tensor_core && agents.tensor[tensor_core] != no_agent)
    pending.complete(agents.tensor[tensor_core], agents.tensor_operations[tensor_core]);
}

void AsyncRaceDetector::on(const event::BarrierComplete& completion) {
  Barrier& barrier = barriers_[completion.object];
  ++barrier.phases;
  if (barrier.agent != no_agent) barrier.pending.complete(barrier.agent, barrier.phases);
  barrier.completed = barrier.pending;
  // Different warps may use a named barrier the next time, and they learn nothing of these.
  if (!completion.is_mbarrier) barrier.pending.clear();
}

void AsyncRaceDetector::on(const event::BarrierAcquire& acquire) {
  Barrier& barrier = barriers_[acquire.object];
  clocks_.acquire(acquire.warp, acquire.lanes, barrier.completed);
  if (acquire.wait == nullptr) return;
  barrier.last_waits.resize(warps_.size());
  barrier.last_waits[acquire.warp.index_in_cluster] = warps_[acquire.warp.index_in_cluster].last_wait = acquire.wait;
}

void AsyncRaceDetector::on(const event::AsyncWait& wait) {
  const Warp& warp = wait.warp;
  const WarpAgents& agents = warps_[warp.index_in_cluster];
  if (wait.group == AsyncGroup::wgmma && wgmma_agent(warp) != no_agent)
    clocks_.complete(warp, warp.active, wgmma_agent(warp), completed_groups(wait, first_lane(warp.active)));
  if (wait.group != AsyncGroup::bulk) return;
  for (const unsigned lane : EachLane(warp.active & agents.lanes_with_bulk_groups))
    clocks_.complete(warp, warp.active, agents.bulk_groups[lane], completed_groups(wait, lane));
}

void AsyncRaceDetector::on(const event::TensorWait& wait) {
  const WarpAgents& agents = warps_[wait.warp.index_in_cluster];
  const std::size_t index = tensor_index(wait.agent);
  if (agents.tensor[index] != no_agent)
    clocks_.complete(wait.warp, all_lanes, agents.tensor[index], agents.tensor_operations[index]);
  // A warp's loads and stores finish in order.
  if (wait.agent == Agent::tensor_load && agents.stores_before_last_load != 0)
    clocks_.complete(wait.warp, all_lanes, agents.tensor[tensor_index(Agent::tensor_store)],
                     agents.stores_before_last_load);
}

// No warp's wgmma finishes before all four have started it. CUTLASS relies on that when one thread releases a stage
// from which the whole warpgroup has loaded A.
void AsyncRaceDetector::on(const event::WarpgroupProduct& product) {
  for (Warp* warp : product.warps) {
    warps_[warp->index_in_cluster].accumulators[product.op.offset] =
        agent_access(*warp, product.op, all_lanes, AccessKind::store, Agent::wgmma, 0);
  }
  clocks_.complete_reads(product.warps.front()->index_in_cluster, warps_per_warpgroup);
}

void AsyncRaceDetector::on(const event::AccumulatorUse& use) {
  const Warp& warp = use.warp;
  std::map<s64, AgentAccess>& accumulators = warps_[warp.index_in_cluster].accumulators;
  const auto found = accumulators.find(use.set);
  if (found == accumulators.end()) return;
  const AgentAccess wgmma = found->second;
  if (use.copied_to != 0) return void(accumulators[use.copied_to] = wgmma);
  if (wgmma.tick <= clocks_.of(wgmma.warp, warp.active)[wgmma.agent].reads) return;
  findings_.report_accumulator_use(wgmma, thread_access(warp, use.op, warp.active, AccessKind::load));
  clocks_.complete(warp, all_lanes, wgmma.agent, wgmma.tick);
}

}  // namespace warpgauge::engine
