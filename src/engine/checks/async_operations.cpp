#include "engine/checks/async_operations.hpp"

#include "engine/run/block.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {

void AsyncOperations::clear() {
  for (auto& operations : by_warp_) complete(operations, [](const Operation&) { return all_lanes; });
  reads_global_memory_ = false;
}

AsyncOperations::Users* AsyncOperations::users_at(const Region& region, Address address) {
  return &shared_words_[block_.shared.offset_of(region, address) / 4];
}

[[gnu::flatten]] void AsyncOperations::count(const Operation& operation, LaneMask lanes, int change) {
  if (!operation.region->is_shared()) return;
  const bool reads = operation.kind == AccessKind::load;
  Users* const origin = users_at(*operation.region, operation.origin);
  const auto add = [&](u32 words) {
    const Users step{static_cast<u16>(reads ? change : 0), static_cast<u16>(reads ? 0 : change)};
    for (const unsigned lane : EachLane(lanes)) {
      Users* users = origin + (operation.offsets[lane] >> 2);
      for (u32 word = 0; word < words; ++word) {
        users[word].readers += step.readers;
        users[word].writers += step.writers;
      }
    }
  };
  // With a constant, the usual case becomes one vector addition for each lane.
  operation.bytes == 16 ? add(4) : add(operation.bytes / 4);
}

void AsyncOperations::start(const event::AsyncAccess& copy) {
  const auto& [warp, op, access, request, digests] = copy;
  const AccessKind kind = access.kind;
  const u32 bytes = access.size;
  if (!request.region->can_race) return;
  by_warp_.resize(block_.warps.size());
  shared_words_.resize(block_.shared.contents().size() * warp_size);
  const LaneMask repeats = any_in_flight() ? check(warp, op, kind, request, bytes, digests) : 0;
  const Operation& operation = by_warp_[warp.index].emplace_back(
      Operation{&warp.user_op(op), request.region, request.origin, *request.offsets, bytes, kind,
                warp.open_groups(AsyncGroup::copy), digests != nullptr ? std::optional(*digests) : std::nullopt, 0,
                request.lanes & ~repeats});
  count(operation, operation.lanes, 1);
  reads_global_memory_ |= !request.region->is_shared();
  ++in_flight_;
}

void AsyncOperations::tie_to_mbarrier(const event::AsyncArrival& arrival) {
  if (!any_in_flight()) return;
  for (Operation& operation : by_warp_[arrival.warp.index]) {
    const LaneMask lanes = operation.lanes & arrival.warp.active;
    if (lanes != 0 && operation.mbarrier == 0) operation.mbarrier = arrival.mbarriers[first_lane(lanes)];
  }
}

template <class LanesOf>
void AsyncOperations::complete(std::vector<Operation>& operations, const LanesOf& lanes_of) {
  for (Operation& operation : operations) {
    const LaneMask done = lanes_of(operation) & operation.lanes;
    count(operation, done, -1);
    operation.lanes &= ~done;
  }
  in_flight_ -= std::erase_if(operations, [](const Operation& operation) { return operation.lanes == 0; });
}

void AsyncOperations::complete_groups(const event::AsyncWait& wait) {
  if (!any_in_flight() || wait.group != AsyncGroup::copy) return;
  complete(by_warp_[wait.warp.index], [&](const Operation& operation) {
    return wait.warp.lanes_done_with(wait.group, operation.groups, wait.groups_left);
  });
}

void AsyncOperations::complete_mbarrier(Address mbarrier) {
  if (!any_in_flight()) return;
  for (auto& operations : by_warp_)
    complete(operations, [&](const Operation& operation) { return operation.mbarrier == mbarrier ? all_lanes : 0; });
}

LaneMask AsyncOperations::check(const Warp& warp, const Op& op, AccessKind kind, const Request& request, u32 bytes,
                                const ValueDigests* digests) {
  const bool writes = kind != AccessKind::load, is_shared = request.region->is_shared();
  if (!is_shared && !(writes && reads_global_memory_)) return 0;
  if (is_shared && bytes == 16) {
    const auto* origin = reinterpret_cast<const std::byte*>(users_at(*request.region, request.origin));
    u64 all = 0;
    for (const unsigned lane : EachLane(request.lanes)) {
      const std::byte* users = origin + (*request.offsets)[lane];
      all |= read_unaligned<u64>(users) | read_unaligned<u64>(users + 8);
    }
    const auto any = std::bit_cast<Users>(static_cast<u32>(all | all >> 32));
    if (any.writers == 0 && (!writes || any.readers == 0)) return 0;
  }
  LaneMask repeats = 0;
  for (const unsigned lane : EachLane(request.lanes)) {
    const Address address = request.address(lane);
    if (is_shared) {
      const Users* users = users_at(*request.region, address);
      const auto conflicts = [&](const Users& word) { return word.writers != 0 || (writes && word.readers != 0); };
      if (std::none_of(users, users + (bytes + 3) / 4, conflicts)) continue;
    }
    const RacingAccess access{&warp.user_op(op), warp.block.number, warp.thread(lane), bytes, {.kind = kind}};
    if (check_lane(access, address, digests != nullptr ? &(*digests)[lane] : nullptr)) repeats |= lane_bit(lane);
  }
  return repeats;
}

// When the same value is written twice, either write delivers it, so neither is followed any further.
bool AsyncOperations::check_lane(const RacingAccess& access, Address address, const u16* digest) {
  for (u32 warp = 0; warp < by_warp_.size(); ++warp) {
    for (Operation& operation : by_warp_[warp]) {
      if (operation.kind == AccessKind::load && !access.traits.writes()) continue;
      if (operation.region->is_shared() ? window_of(address) != Window::shared : !operation.region->holds(address, 1))
        continue;
      for (const unsigned lane : EachLane(operation.lanes)) {
        const Address begin = operation.address(lane);
        if (address >= begin + operation.bytes || begin >= address + access.size) continue;
        if (digest != nullptr && operation.digests && access.size == operation.bytes &&
            *digest == (*operation.digests)[lane]) {
          count(operation, lane_bit(lane), -1);
          operation.lanes &= ~lane_bit(lane);
          return true;
        }
        const RacingAccess copy{
            operation.op,     block_.number, warp * warp_size + lane, operation.bytes, {.kind = operation.kind},
            Agent::async_copy};
        report_async_race(block_.grid, copy, access, std::max(address, begin), {},
                          block_.worker->chunk_result().findings);
        return false;
      }
    }
  }
  return false;
}

}  // namespace warpgauge::engine
