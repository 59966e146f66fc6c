// How the marks of undefined values go into memory and come out of it.

#include <algorithm>
#include <cstring>

#include "engine/checks/undefined_values.hpp"
#include "engine/memory/local_memory.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

using Role = Operand::Role;

constexpr const char* stored_to_global_memory = "is stored to global memory";

// Calls `visit(operand, offset, size)` for each data register, with the bytes of the access that it stands for.
template <class Visit>
void for_each_element(const Op& op, const MemoryAccess& access, Role role, const Visit& visit) {
  const u32 size = access.elements == 0 ? access.size : access.size / access.elements;
  u32 offset = 0;
  for (const Operand& operand : op.info->operands) {
    if (operand.role != role) continue;
    if (offset >= access.size) return;
    if (operand.reg != 0) visit(operand, offset, size);
    if (access.elements != 0) offset += size;
  }
}

u8* flags_at(const Request& request, Address address) {
  return request.region->initialized + (address - request.region->base);
}

// Padding is shorter than the struct's alignment, so written bytes lie close before it.
bool may_be_padding(const MemorySpan& span) {
  const u64 before = std::min<u64>(span.address % 16, span.position());
  return !none_written(flags_of(span) - before, static_cast<u32>(before));
}

// A statement that copies a struct compiles to several stores, or for a large struct to a loop around one store.
bool is_only_store_of_statement(const Warp& warp, const Op& op) {
  const ptx::Instruction* store = warp.grid().program.source_of(op).instruction;
  const std::vector<ptx::Instruction>& body = warp.frame->function->source->body;
  if (store == nullptr) return true;
  const auto is_elsewhere = [&](const ptx::Instruction& other) { return other.location != store->location; };
  const auto is_store = [](const ptx::Instruction& other) { return other.opcode == "st"; };
  const auto repeats = [](const ptx::Instruction& other) { return other.opcode == "bra" && other.guard; };
  const auto at = body.begin() + (store - body.data());
  const auto begin = std::find_if(std::make_reverse_iterator(at), body.rend(), is_elsewhere).base();
  const auto end = std::find_if(at, body.end(), is_elsewhere);
  return std::count_if(begin, end, is_store) == 1 && std::none_of(at, end, repeats);
}

// A struct may have padding, and members that were never set.
bool may_copy_struct(const UndefinedValueTracker::Origin& origin, const event::Store& store) {
  if (!origin.is_variable()) return store.access.in_struct && origin.may_be_padding;
  return store.access.in_struct || !is_only_store_of_statement(store.warp, store.op);
}

// Whether UndefinedResults can follow a stored value. Only one that came from uninitialized global memory can belong to
// a warm-up launch.
bool can_follow(const UndefinedValueTracker::Origin& origin, const Region& to) {
  return origin.size != 0 && window_of(origin.address) == Window::global && to.initialized != nullptr;
}

[[gnu::noinline]] bool every_lane_is_initialized(const Request& request, u32 size) {
  const u8* flags = request.region->initialized + request.position();
  if (size == 16) {
    u64 all = ~u64{0};
    for (const unsigned lane : EachLane(request.lanes)) {
      const auto* lane_flags = reinterpret_cast<const std::byte*>(flags + (*request.offsets)[lane]);
      all &= read_unaligned<u64>(lane_flags) & read_unaligned<u64>(lane_flags + 8);
    }
    return all == 0x0101010101010101;
  }
  u32 all = 0x01010101;
  for (const unsigned lane : EachLane(request.lanes)) {
    const u8* lane_flags = flags + (*request.offsets)[lane];
    if (size < 4) {
      if (lane_flags[0] == 0 || lane_flags[size - 1] == 0) return false;
      continue;
    }
    for (u32 byte = 0; byte < size; byte += 4) {
      u32 four = 0;
      std::memcpy(&four, lane_flags + byte, 4);
      all &= four;
    }
  }
  return all == 0x01010101;
}

[[gnu::always_inline]] inline void mark_initialized(const Request& request, u32 size) {
  u8* flags = request.region->initialized + request.position();
  if (request.contiguous) {
    std::memset(flags, 1, request.high);
  } else if (size == 16) {
    for (const unsigned lane : EachLane(request.lanes)) std::memset(flags + (*request.offsets)[lane], 1, 16);
  } else if (size == 4) {
    for (const unsigned lane : EachLane(request.lanes)) std::memset(flags + (*request.offsets)[lane], 1, 4);
  } else {
    for (const unsigned lane : EachLane(request.lanes)) std::memset(flags + (*request.offsets)[lane], 1, size);
  }
}

[[gnu::always_inline]] inline bool has_uninitialized_bytes(const Request& request, u32 size) {
  if (request.region->initialized == nullptr || request.region->is_all_initialized) return false;
  // One scan of the whole span is usually enough, and is cheaper than a test for each lane.
  constexpr s32 short_span = 1024;
  const s32 span = request.high - request.low;
  const u8* first = request.region->initialized + request.position() + request.low;
  return (span > short_span || std::memchr(first, 0, span) != nullptr) && !every_lane_is_initialized(request, size);
}

u64 async_copy_key(u64 id, unsigned lane) { return id * warp_size + lane; }

}  // namespace

// Most kernels fill a whole tile before they read any of it, and then no later access needs its flags. That lasts until
// an undefined value is stored to shared memory.
void UndefinedValueTracker::on(const event::BlockBarrier& /*barrier*/) {
  if (!shared_marks_.empty()) return;
  for (auto& [region, prefix] : scanned_variables_) {
    if (region->is_all_initialized || (prefix < region->size && region->initialized[prefix] == 0)) continue;
    const auto* gap = static_cast<const u8*>(std::memchr(region->initialized + prefix, 0, region->size - prefix));
    region->is_all_initialized = gap == nullptr;
    prefix = gap == nullptr ? region->size : gap - region->initialized;
  }
}

void UndefinedValueTracker::forget_initialized_variables() {
  for (auto& [region, prefix] : scanned_variables_) {
    region->is_all_initialized = false;
    prefix = 0;
  }
}

void UndefinedValueTracker::on(const event::Load& load) {
  if (has_uninitialized_bytes(load.request, load.access.size))
    load_marks(load.warp, load.op, load.access, load.request);
}

void UndefinedValueTracker::on(const event::Store& store) {
  const Region& region = *store.request.region;
  if (region.initialized != nullptr && !region.is_all_initialized) mark_initialized(store.request, store.access.size);
  if (store.warp.is_traced()) store_marks(store);
}

void UndefinedValueTracker::on(const event::Atomic& atomic) {
  const auto& [warp, op, access, request, overwrites] = atomic;
  if (warp.is_traced()) report_marked_lanes(warp, op, op.info->operands[1], request.lanes, "is used in an atomic");
  if (!has_uninitialized_bytes(request, access.size)) return;
  if (overwrites) {
    load_marks(warp, op, access, request);
    return mark_initialized(request, access.size);
  }
  // The location stays flagged as unwritten, so the finding does not depend on which thread comes first.
  for (const unsigned lane : EachLane(request.lanes)) {
    if (!none_written(flags_at(request, request.address(lane)), access.size)) continue;
    report_use(warp, op, lane, mark_for(warp, op, request, lane, 0, access.size), "is updated atomically");
  }
}

void UndefinedValueTracker::on(const event::LocalAccess& local) {
  const MemoryAccess& access = local.access;
  const FrameMarks registers = marks_in(*local.warp.frame);
  for (const unsigned lane : EachLane(local.lanes)) {
    const LocalPlace place = find_local(local.warp, static_cast<u32>(local.addresses[lane]), access.size);
    const FrameMarks memory = marks_in(*place.frame);
    const auto mark_at = [&](u32 byte) -> u32& { return memory.local_word((place.offset + byte) / 4)[lane]; };
    if (access.kind == AccessKind::load) {
      for (u32 byte = 0; byte < access.size; byte += 4) {
        if (loads_unwritten_word({place.frame, place.offset + byte}, 1, lane_bit(lane)))
          mark_at(byte) = unset_mark(Source::unset_local);
      }
      for_each_element(local.op, access, Role::write, [&](const Operand& result, u32 start, u32 size) {
        registers[result][lane] = std::min(mark_at(start), mark_at(start + size - 1));
      });
      continue;
    }
    // Marks are kept for whole words. So a narrower store leaves its word defined, unless both were undefined.
    const bool was_undefined = mark_at(0) != 0;
    for (u32 byte = 0; byte < access.size; byte += 4) mark_at(byte) = 0;
    for_each_element(local.op, access, Role::read, [&](const Operand& value, u32 start, u32 size) {
      if (access.size == size && size < 4 && was_undefined) mark_at(0) = registers[value][lane];
      for (u32 byte = 0; byte + 4 <= size; byte += 4) mark_at(start + byte) = registers[value][lane];
    });
  }
}

void UndefinedValueTracker::on(const event::ParameterCopy& copy) {
  const FrameMarks to = marks_in(copy.to), from = marks_in(copy.from);
  for (u32 word = 0; word * 4 < std::min(copy.destination.size, copy.source.size); ++word)
    copy_lanes(to.local_word(copy.destination.offset / 4 + word), from.local_word(copy.source.offset / 4 + word),
               copy.lanes);
}

void UndefinedValueTracker::on(const event::AsyncCopyStart& copy) {
  if (!copy.warp.is_traced()) return;
  // The op's only result is a temporary register, and the load of the source has left its mark there.
  const Marks& marks = marks_in(*copy.warp.frame)[copy.op.info->operands[3]];
  for (const unsigned lane : EachLane(copy.request.lanes)) {
    if (marks[lane] != 0) async_copy_marks_[async_copy_key(copy.id, lane)] = marks[lane];
  }
}

void UndefinedValueTracker::on(const event::AsyncCopyEnd& copy) {
  if (copy.request.region->initialized != nullptr) mark_initialized(copy.request, copy.access.size);
  if (async_copy_marks_.empty()) return;
  for (const unsigned lane : EachLane(copy.request.lanes)) {
    if (const auto marked = async_copy_marks_.extract(async_copy_key(copy.id, lane)))
      store_shared_mark({copy.request.region, copy.request.address(lane), copy.access.size}, marked.mapped());
  }
}

void UndefinedValueTracker::on(const event::MbarrierOperation& operation) {
  if (operation.action == mbarrier::initialize && operation.object.region->initialized != nullptr)
    std::memset(flags_of(operation.object), 1, operation.object.bytes);
}

u32 UndefinedValueTracker::mark_for(Warp& warp, const Op& op, const Request& request, unsigned lane, u32 offset,
                                    u32 size) {
  return mark_for(warp, op, lane, {request.region, request.address(lane) + offset, size});
}

u32 UndefinedValueTracker::mark_for(Warp& warp, const Op& op, unsigned lane, const MemorySpan& unwritten) {
  if (const auto stored = shared_marks_.find(unwritten.address); stored != shared_marks_.end()) return stored->second;
  return add_origin({&warp.user_op(op), &warp.block, warp.thread(lane), unwritten.address,
                     static_cast<u8>(unwritten.bytes), may_be_padding(unwritten)});
}

[[gnu::noinline]] void UndefinedValueTracker::load_marks(Warp& warp, const Op& op, const MemoryAccess& access,
                                                         const Request& request) {
  for_each_element(op, access, Role::write, [&](const Operand& result, u32 offset, u32 size) {
    for (const unsigned lane : EachLane(request.lanes)) {
      if (!none_written(flags_at(request, request.address(lane) + offset), size)) continue;
      warp.begin_tracing();
      marks_in(*warp.frame)[result][lane] = mark_for(warp, op, request, lane, offset, size);
    }
  });
}

[[gnu::noinline]] void UndefinedValueTracker::store_marks(const event::Store& store) {
  const Request& request = store.request;
  const FrameMarks marks = marks_in(*store.warp.frame);
  Address begin = ~Address{0}, end = 0;
  for_each_element(store.op, store.access, Role::read, [&](const Operand& value, u32 offset, u32 size) {
    for (const unsigned lane : EachLane(request.lanes)) {
      const u32 mark = marks[value][lane];
      if (mark == 0) continue;
      const bool copies_padding =
          (mark & computed_mark) == 0 && !request.region->is_shared() && may_copy_struct(origin_of(mark), store);
      const MemorySpan to{request.region, request.address(lane) + offset, size};
      if (request.region->is_shared()) {
        store_shared_mark(to, mark);
      } else if (!copies_padding && store_global_mark(store.warp, store.op, lane, to, mark)) {
        begin = std::min(begin, to.address);
        end = std::max(end, to.address + size);
      }
    }
  });
  if (end != 0) note_undefined_results(store.warp.grid(), begin, end);
}

bool UndefinedValueTracker::store_global_mark(Warp& warp, const Op& op, unsigned lane, const MemorySpan& to, u32 mark) {
  if (!can_follow(origin_of(mark), *to.region)) {
    report_use(warp, op, lane, mark, stored_to_global_memory);
    return false;
  }
  add_finding(warp, op, lane, mark, stored_to_global_memory);
  std::memset(flags_of(to), 0, to.bytes);
  return true;
}

void UndefinedValueTracker::note_undefined_results(const Grid& grid, Address begin, Address end) {
  AllocationTable& memory = grid.memory;
  const Allocation& allocation = *memory.find(begin);
  if (allocation.info.kind == MemoryKind::device) {
    memory.undefined_results.note_store(allocation.info, begin, end);
  } else {
    memory.undefined_results.note_use();
  }
}

void UndefinedValueTracker::store_shared_mark(const MemorySpan& to, u32 mark) {
  if (to.region->initialized == nullptr || !to.region->is_shared()) return;
  if (shared_marks_.empty()) forget_initialized_variables();
  std::memset(flags_of(to), 0, to.bytes);
  for (u32 byte = 0; byte < to.bytes; byte += 4) shared_marks_[to.address + byte] = mark;
}

}  // namespace warpgauge::engine
