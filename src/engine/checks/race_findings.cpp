#include "engine/checks/race_findings.hpp"

#include <fmt/core.h>

#include "engine/findings/address_faults.hpp"
#include "engine/findings/buffer_names.hpp"
#include "engine/run/grid.hpp"

namespace warpgauge::engine {
namespace {

const char* hint_for(const RacingAccess& a, const RacingAccess& b, bool same_line) {
  if (a.traits.is_strong() && b.traits.is_strong() && !a.traits.block_scope && !b.traits.block_scope &&
      (a.block != b.block || a.thread / warp_size != b.thread / warp_size || same_line)) {
    return "volatile neither makes an update atomic nor orders accesses; use an atomic, or a barrier, or put a fence "
           "that covers both threads before the write of the flag or the unlock";
  }
  if (a.block != b.block) {
    if (a.traits.block_scope || b.traits.block_scope)
      return "an atomic of block scope does not protect against other blocks; use one of device scope";
    return "blocks run in no fixed order; use an atomic, give each block its own element, or publish the data with "
           "__threadfence() and an atomic flag";
  }
  if (a.op == b.op) return "give each thread its own element, or use an atomic";
  if (a.thread / warp_size == b.thread / warp_size && !same_line) {
    return "put __syncthreads() between the two accesses, or __syncwarp() if only one warp is involved: its lanes do "
           "not run in step";
  }
  return same_line
             ? "read into a register, synchronize with __syncthreads() or __syncwarp(), then write; or use an atomic"
             : "put __syncthreads() between the two accesses";
}

const char* hint_for_triton(const RacingAccess& a, const RacingAccess& b) {
  if (a.block != b.block)
    return "programs run in no fixed order; use tl.atomic_add or its like, or give each program its own elements";
  if (a.op == b.op) return "give each element of the block its own address, or use an atomic";
  return "a program's threads do not run in step; put tl.debug_barrier() between the two accesses";
}

// The operation is the one that the access has not waited for.
const char* hint_for_operation(const RacingAccess& operation, const RacingAccess& access) {
  switch (operation.agent) {
    case Agent::thread:
      return "order the thread's access before the operation starts, with a barrier or an mbarrier that the thread "
             "arrives at afterwards; one lane's arrival covers the writes of the others only after __syncwarp()";
    case Agent::async_copy:
      return "commit the copy and wait for its group first, with __pipeline_wait_prior() or wait_group, or wait for "
             "its "
             "mbarrier; __syncthreads() does not wait for a copy";
    case Agent::bulk_copy:
    case Agent::remote_store:
      return access.agent == operation.agent && access.traits.writes()
                 ? "before refilling a stage, wait until its consumers have released it"
                 : "wait for the copy's mbarrier first, with the parity of its phase; __syncthreads() does not wait "
                   "for a copy";
    case Agent::bulk_group:
      return "the thread that starts the copy must commit it and call cp.async.bulk.wait_group.read, before the "
             "barrier after which its source is reused";
    case Agent::wgmma:
      return "release or overwrite an operand only after wgmma.wait_group has covered the wgmma that reads it, and "
             "wait for that release before refilling it";
    case Agent::tensor_core:
      return "follow the operation with tcgen05.commit, and wait for that mbarrier first";
    case Agent::tensor_load:
    case Agent::tensor_store:
      break;
  }
  return "the warp must call tcgen05.wait::ld or tcgen05.wait::st, and then signal a barrier that this thread waits "
         "for";
}

// A race is reported once for each pair of lines, whichever way it is found.
FindingSet::Key race_key(const Grid& grid, const Op& a, const Op& b, Address address) {
  const auto [low, high] = std::minmax(grid.program.source_of(a).place, grid.program.source_of(b).place);
  return {FindingKind::race, high, low, buffer_key(grid, address)};
}

// The finding is at `access`. Its message starts by saying what that does, and goes on with `rest`.
Finding race_finding(const Grid& grid, const RacingAccess& access, const RacingAccess& other, Address address,
                     const std::string& rest, std::string hint, std::string other_role) {
  const Buffer buffer = buffer_near(grid, address);
  const u32 unit =
      other.size == 0 || access.size == 0 ? std::max(other.size, access.size) : std::min(other.size, access.size);
  const std::string element = buffer.name.empty() ? "freed memory" : buffer.element(address, unit);
  const std::string starts =
      access.agent == Agent::thread ? "" : fmt::format("starts a {} that ", name_of(access.agent));
  Finding finding = finding_at(grid, access.block, {access.op, access.thread}, FindingKind::race,
                               fmt::format("{} {}{} {}{}", describe_thread(grid, access.block, access.thread), starts,
                                           verb_of(access.traits.kind), element, rest),
                               std::move(hint));
  finding.buffer = buffer.name;
  finding.related.push_back({std::move(other_role), grid.program.place_of(*other.op)});
  add_calling_line(grid, *other.op, finding);
  return finding;
}

std::string other_thread(const Grid& grid, const RacingAccess& access, const RacingAccess& other) {
  return other.block == access.block ? describe_thread(grid, other.thread)
                                     : describe_thread(grid, other.block, other.thread);
}

std::string at_other_line(const Grid& grid, const RacingAccess& access, const RacingAccess& other) {
  const Place& place = grid.program.place_of(*other.op);
  return place.line == 0 || place == grid.program.place_of(*access.op) ? "" : fmt::format(" at line {}", place.line);
}

}  // namespace

const char* name_of(Agent agent) {
  constexpr auto names =
      std::to_array<const char*>({"thread", "cp.async copy", "bulk copy", "st.async store", "bulk copy", "wgmma",
                                  "tcgen05 operation", "tcgen05.ld", "tcgen05.st"});
  return names[static_cast<u8>(agent)];
}

void report_race(const Grid& grid, RacingAccess earlier, RacingAccess later, Address address, FindingSet& findings) {
  const Program& program = grid.program;
  const auto position = [&](const RacingAccess& access) {
    return std::pair(program.place_of(*access.op).line, program.source_of(*access.op).place);
  };
  if (position(later) < position(earlier)) std::swap(earlier, later);
  // The CUDA source of an extension may be in a Python file too, but only Triton fixes the size of its blocks.
  const bool is_triton = program.place_of(*later.op).file.ends_with(".py") && grid.kernel.required_threads;
  // All threads of a Triton program load a flag, which one of them then sets atomically. Some may see the new value,
  // but the code that uses this idiom, such as the lock in Triton's own tutorial, works with either.
  const bool sets_own_flag =
      is_triton && earlier.block == later.block && !earlier.traits.writes() && later.traits.kind == AccessKind::atomic;
  FindingSet::Key key = race_key(grid, *earlier.op, *later.op, address);
  // A key of its own keeps the warning from taking the place of an error.
  if (sets_own_flag) key.other_place = ~u32{1};
  if (findings.repeats(key)) return;
  const std::string other = fmt::format("{} {} it", other_thread(grid, later, earlier), verb_of(earlier.traits.kind));
  Finding finding =
      race_finding(grid, later, earlier, address,
                   fmt::format(" and {}{}, with nothing to order the two", other, at_other_line(grid, later, earlier)),
                   is_triton ? hint_for_triton(earlier, later) : hint_for(earlier, later, key.place == key.other_place),
                   other + " here");
  if (sets_own_flag) finding.severity = Severity::warning;
  findings.add(key, std::move(finding));
}

void report_async_race(const Grid& grid, const RacingAccess& earlier, const RacingAccess& later, Address address,
                       std::span<const Op* const> waits, FindingSet& findings) {
  const FindingSet::Key key = race_key(grid, *earlier.op, *later.op, address);
  if (findings.repeats(key)) return;
  const std::string other = other_thread(grid, later, earlier), line = at_other_line(grid, later, earlier);
  const char* operation = earlier.agent == Agent::async_copy ? "asynchronous copy" : name_of(earlier.agent);
  const bool by_thread = earlier.agent == Agent::thread;
  const std::string rest = by_thread ? fmt::format(" and {} {} it{}, with nothing to order the two", other,
                                                   verb_of(earlier.traits.kind), line)
                                     : fmt::format(" while the {} that {} started{} may still be {} it", operation,
                                                   other, line, earlier.traits.writes() ? "writing" : "reading");
  const std::string role = by_thread ? fmt::format("{} {} it here", other, verb_of(earlier.traits.kind))
                                     : fmt::format("{} starts the {} here", other, operation);
  Finding finding = race_finding(grid, later, earlier, address, rest, hint_for_operation(earlier, later), role);
  for (const Op* wait : waits)
    add_related_op(grid, wait, "this wait for an mbarrier does not order the two; check its stage and its parity",
                   finding);
  findings.add(key, std::move(finding));
}

void report_missing_acquire(const Grid& grid, const RacingAccess& unfenced, const RacingAccess& other, Address address,
                            FindingSet& findings) {
  // No other finding has this key, so the warning cannot take the place of an error.
  const FindingSet::Key key{FindingKind::race, grid.program.source_of(*unfenced.op).place, ~u32{0},
                            buffer_key(grid, address)};
  if (findings.repeats(key)) return;
  const std::string other_access =
      fmt::format("{} {} it", other_thread(grid, unfenced, other), verb_of(other.traits.kind));
  const std::string rest = fmt::format(" with no fence after the flag or lock that it waited for, and {}{}",
                                       other_access, at_other_line(grid, unfenced, other));
  const std::string hint = fmt::format(
      "call {}() between the wait and this access, or wait with an acquire operation; otherwise a GPU may use a stale "
      "value",
      unfenced.block == other.block ? "__threadfence_block" : "__threadfence");
  Finding finding = race_finding(grid, unfenced, other, address, rest, hint, other_access + " here");
  finding.severity = Severity::warning;
  findings.add(key, std::move(finding));
}

}  // namespace warpgauge::engine
