#include "engine/findings/address_faults.hpp"

#include <fmt/core.h>

#include "engine/findings/buffer_names.hpp"
#include "engine/memory/local_memory.hpp"
#include "engine/run/block.hpp"
#include "model/diagnosis_variables.hpp"

namespace warpgauge::engine {
namespace {

constexpr Address null_page_bytes = 1 << 24;

struct Diagnosis {
  FindingKind kind = FindingKind::out_of_bounds;
  std::string what;  ///< Completes a sentence such as "thread (3,0,0) reads ...".
  std::string hint;
  std::string buffer;
};

// PTX does not keep the names of local arrays.
Buffer local_buffer(const Warp& warp, Address address) {
  const Frame* frame = frame_at(warp, static_cast<u32>(address));
  const LocalVariable* variable = frame == nullptr ? nullptr : local_variable_near(*frame, static_cast<u32>(address));
  if (variable == nullptr) return {};
  return {local_memory_name, "a local array",
          window_base(Window::local) + local_address(frame->depth) + variable->address, variable->size};
}

Diagnosis diagnose_wild_address(Address address, u32 size) {
  switch (window_of(address)) {
    case Window::local:
      return {.what = fmt::format("{} bytes of local memory outside every live function's variables", size),
              .hint = "check the index, and that no pointer to a local variable outlives its function"};
    case Window::shared:
      return {.what = fmt::format("{} bytes of shared memory far outside every shared variable", size),
              .hint = "check the index"};
    default:
      if (address < null_page_bytes) {
        return {.what = fmt::format("{} bytes at offset {} from a null pointer", size, address),
                .hint = "check that the buffer was allocated, and that the allocation succeeded"};
      }
      return {.what = fmt::format("{} bytes at an address that is in no device allocation", size),
              .hint = "check the index, and that the pointer comes from cudaMalloc and not from the host's memory"};
  }
}

std::optional<Diagnosis> diagnose_rank(const Warp& warp, const MemoryAccess& access, Address address) {
  const Grid& grid = warp.grid();
  const u32 rank = grid.shared_layout.rank_of(static_cast<u32>(address));
  if (rank == warp.block.rank || rank >= limits::blocks_per_cluster) return std::nullopt;
  if (rank >= grid.blocks_per_cluster) {
    return Diagnosis{.what = fmt::format("the shared memory of cluster rank {}, but the cluster's last rank is {}",
                                         rank, grid.blocks_per_cluster - 1),
                     .hint = "check the rank or the multicast mask, and the cluster size of the launch"};
  }
  if (access.space != ptx::Space::shared || access.reaches_peers) return std::nullopt;
  return Diagnosis{
      .what = fmt::format("the shared memory of cluster rank {}, which this instruction cannot reach", rank),
      .hint =
          "another block's shared memory needs .shared::cluster or a generic address, and only its "
          "own block can wait for an mbarrier"};
}

Diagnosis diagnose(const Warp& warp, const MemoryAccess& access, Address address) {
  const Grid& grid = warp.grid();
  const u32 size = access.size;
  const Allocation* freed = grid.memory.find(address) == nullptr ? grid.memory.find_freed(address) : nullptr;
  if (freed != nullptr) {
    const Buffer buffer = buffer_of(grid, freed->info);
    return {FindingKind::use_after_free, buffer.element(address, size) + ", which has been freed",
            "free the buffer only after the last kernel that uses it", buffer.name};
  }
  if (window_of(address) == Window::shared) {
    if (auto diagnosis = diagnose_rank(warp, access, address)) return *diagnosis;
  }
  const Buffer buffer = window_of(address) == Window::local ? local_buffer(warp, address) : buffer_near(grid, address);
  if (buffer.name.empty()) return diagnose_wild_address(address, size);
  const auto offset = static_cast<s64>(address - buffer.base);
  if (address % size != 0) {
    return {
        FindingKind::misaligned,
        fmt::format("{0} bytes at byte {1} of {2}, which is not a multiple of {0}", size, offset, buffer.description),
        "a pointer cast to a wider type must be aligned to that type's size", buffer.name};
  }
  if (offset < 0 || static_cast<u64>(offset) + size > buffer.size) {
    // Of a wide access that straddles the end, name the first byte that is outside.
    const Address outside =
        offset < 0 || buffer.element_size == 0 ? address : std::max(address, buffer.base + buffer.size);
    const bool dynamic = buffer.description.starts_with("dynamic shared");
    return {.what = fmt::format("{}, which has {}", buffer.element(outside, size), buffer.extent(size)),
            .hint = dynamic ? "check the index, and the shared bytes given at the launch"
                            : "check the index, and guard the access with the buffer's size",
            .buffer = buffer.name};
  }
  return {.what = buffer.element(address, size) + ", but that memory does not allow this kind of access",
          .hint = "constant memory and parameters are read-only, and atomics need global or shared memory",
          .buffer = buffer.name};
}

}  // namespace

std::string_view verb_of(AccessKind kind) {
  return kind == AccessKind::load ? "reads" : kind == AccessKind::store ? "writes" : "atomically updates";
}

Fault address_fault(const Warp& warp, const Op& op, const MemoryAccess& access, unsigned lane, Address address) {
  Diagnosis diagnosis = diagnose(warp, access, address);
  const LaunchStatus status =
      diagnosis.kind == FindingKind::misaligned ? LaunchStatus::misaligned_address : LaunchStatus::illegal_address;
  Fault fault = lane_fault(warp, op, lane, status, diagnosis.kind,
                           fmt::format("{} {}", verb_of(access.kind), diagnosis.what), std::move(diagnosis.hint));
  fault.finding.buffer = std::move(diagnosis.buffer);
  return fault;
}

}  // namespace warpgauge::engine
