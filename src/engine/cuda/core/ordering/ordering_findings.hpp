#pragma once

#include "engine/cuda/core/ordering/access_history.hpp"
#include "model/finding.hpp"

namespace warpgauge::cuda {

/// A race between two operations. `offset` is the first byte of the allocation that both access.
/// `lacks_grid_wait` tells that griddepcontrol.wait in the later kernel would have ordered the two.
Finding stream_race_finding(const engine::AllocationInfo& allocation, std::uint64_t offset, const Accessor& earlier,
                            const Accessor& later, bool lacks_grid_wait);

/// A race between host code and an operation that the host has not waited for.
Finding host_race_finding(const engine::AllocationInfo& allocation, std::uint64_t offset, const Accessor& pending,
                          bool host_writes, const Place& host_line);

Finding host_access_finding(const engine::AllocationInfo& allocation, std::uint64_t offset, bool host_writes,
                            const Place& host_line);

}  // namespace warpgauge::cuda
