#include "profile/collect/live_buffers.hpp"

#include <algorithm>

namespace warpgauge::profile {

Buffer* LiveBuffers::find(u64 address, u64 bytes) {
  const auto next = by_address_.upper_bound(address);
  if (next != by_address_.begin()) {
    Buffer& before = std::prev(next)->second;
    if (address - before.address < before.bytes) return &before;
  }
  return next != by_address_.end() && next->first - address < bytes ? &next->second : nullptr;
}

std::vector<Buffer*> LiveBuffers::all() {
  std::vector<Buffer*> buffers;
  for (auto& [address, buffer] : by_address_) buffers.push_back(&buffer);
  std::ranges::sort(buffers, {}, &Buffer::number);
  return buffers;
}

}  // namespace warpgauge::profile
