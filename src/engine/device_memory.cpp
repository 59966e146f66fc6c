#include "engine/device_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "engine/memory/allocation_table.hpp"

namespace warpgauge::engine {
namespace {

u64 half_of_physical_memory() {
  return static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE)) / 2;
}

std::optional<AllocationInfo> info_of(const Allocation* allocation) {
  if (allocation == nullptr) return std::nullopt;
  return allocation->info;
}

// The part of a range that lies in the allocation holding its first byte.
struct Part {
  Allocation* allocation = nullptr;
  u64 offset = 0;
  u64 size = 0;

  Part(const AllocationTable& table, Address address, u64 bytes) : allocation(table.find(address)) {
    if (allocation == nullptr) return;
    offset = address - allocation->info.base;
    size = std::min(bytes, allocation->info.size - offset);
  }

  [[nodiscard]] void* storage_or(const void* pointer) const {
    return allocation != nullptr ? allocation->region.host + offset : const_cast<void*>(pointer);
  }
  [[nodiscard]] u8* flags() const {
    return allocation != nullptr && allocation->region.initialized != nullptr ? allocation->region.initialized + offset
                                                                              : nullptr;
  }

  [[nodiscard]] const u8* first_uninitialized() const {
    return flags() == nullptr ? nullptr : static_cast<const u8*>(std::memchr(flags(), 0, size));
  }

  void mark_initialized() const {
    if (flags() == nullptr) return;
    if (size == allocation->info.size) {
      allocation->initialized_prefix = size;
    } else {
      std::memset(flags(), 1, size);
    }
    allocation->drop_flags_if_initialized();
  }

  // Returns the flags so that some can be cleared, creating them if needed. Returns null for memory that the host can
  // write directly.
  [[nodiscard]] u8* flags_to_clear(const AllocationTable& table) const {
    if (allocation == nullptr || allocation->region.host_visible || !table.tracks_initialization()) return nullptr;
    if (flags() == nullptr) allocation->track_initialization(true);
    allocation->initialized_prefix = std::min(allocation->initialized_prefix, offset);
    return flags();
  }
};

}  // namespace

DeviceMemory::DeviceMemory(u64 limit_bytes, bool track_initialization)
    : table_(std::make_unique<AllocationTable>(limit_bytes == 0 ? half_of_physical_memory() : limit_bytes,
                                               track_initialization)) {}

DeviceMemory::~DeviceMemory() = default;

std::optional<Address> DeviceMemory::allocate(u64 size, MemoryKind kind, int device) {
  const Allocation* allocation = table_->allocate(size, kind, device);
  if (allocation == nullptr) return std::nullopt;
  return allocation->info.base;
}

bool DeviceMemory::adopt(void* base, u64 size, MemoryKind kind, int device, void* storage) {
  return table_->adopt(static_cast<std::byte*>(base), size, kind, device, static_cast<std::byte*>(storage)) != nullptr;
}

void DeviceMemory::hide_device_memory() { table_->hide_device_memory(); }

void* DeviceMemory::storage_of(const void* pointer) const {
  return Part(*table_, reinterpret_cast<Address>(pointer), 0).storage_or(pointer);
}

bool DeviceMemory::has_host_visible_memory() const { return table_->has_host_visible_memory(); }

bool DeviceMemory::free(Address base) {
  const std::lock_guard lock(table_->launch_mutex);
  const bool freed = table_->free(base);
  table_->trim_freed();
  return freed;
}

std::optional<AllocationInfo> DeviceMemory::find(Address address) const { return info_of(table_->find(address)); }

std::optional<AllocationInfo> DeviceMemory::find_freed(Address address) const {
  return info_of(table_->find_freed(address));
}

std::vector<AllocationInfo> DeviceMemory::live() const {
  std::vector<AllocationInfo> infos;
  for (const Allocation* allocation : table_->live()) infos.push_back(allocation->info);
  std::sort(infos.begin(), infos.end(), [](const auto& a, const auto& b) { return a.serial < b.serial; });
  return infos;
}

u64 DeviceMemory::used_bytes() const { return table_->used_bytes(); }

u64 DeviceMemory::limit_bytes() const { return table_->limit_bytes(); }

void DeviceMemory::set_name(Address base, std::string name, u32 element_size) {
  const std::lock_guard lock(table_->launch_mutex);
  if (Allocation* allocation = table_->find(base)) {
    allocation->info.name = std::move(name);
    allocation->info.element_size = element_size;
  }
}

void DeviceMemory::set_lazy_contents(Address base, LazyContents contents) {
  const std::lock_guard lock(table_->launch_mutex);
  Allocation* allocation = table_->find(base);
  if (allocation == nullptr || !allocation->mapping) return;
  allocation->mapping->avoid_huge_pages();
  allocation->lazy_contents = std::move(contents);
}

void DeviceMemory::mark_initialized(Address address, u64 size) {
  const std::lock_guard lock(table_->launch_mutex);
  Part(*table_, address, size).mark_initialized();
}

std::optional<Address> DeviceMemory::first_uninitialized(Address address, u64 size) const {
  const std::lock_guard lock(table_->launch_mutex);
  const Part part(*table_, address, size);
  const u8* flag = part.first_uninitialized();
  if (flag == nullptr) return std::nullopt;
  return address + static_cast<u64>(flag - part.flags());
}

std::optional<Address> DeviceMemory::first_never_written(Address address, u64 size) const {
  constexpr std::ptrdiff_t alignment = 16;
  const std::lock_guard lock(table_->launch_mutex);
  const Part part(*table_, address, size);
  if (part.flags() == nullptr || table_->undefined_results.overlap(address, address + size)) return std::nullopt;
  const u8 *const begin = part.flags(), *const end = begin + part.size;
  for (const u8* gap = part.first_uninitialized(); gap != nullptr;) {
    const u8* after = std::find(gap, std::min(gap + alignment, end), 1);
    if (after - gap == alignment || gap == begin) return address + static_cast<u64>(gap - begin);
    gap = static_cast<const u8*>(std::memchr(after, 0, end - after));
  }
  return std::nullopt;
}

void DeviceMemory::copy(void* destination, const void* source, u64 size) {
  if (size == 0) return;
  const std::lock_guard lock(table_->launch_mutex);

  const Part to(*table_, reinterpret_cast<Address>(destination), size);
  const Part from(*table_, reinterpret_cast<Address>(source), size);
  std::memmove(to.storage_or(destination), from.storage_or(source), size);
  if (from.first_uninitialized() == nullptr) return to.mark_initialized();
  const auto start = reinterpret_cast<Address>(source);
  if (table_->undefined_results.overlap(start, start + size)) table_->undefined_results.note_use();
  if (u8* flags = to.flags_to_clear(*table_)) std::memmove(flags, from.flags(), std::min(to.size, from.size));
}

}  // namespace warpgauge::engine
