#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace warpgauge::engine {

/// A device address is an address of this process. DeviceMemory::storage_of() tells where its byte is stored.
using Address = std::uint64_t;

enum class MemoryKind : std::uint8_t {
  device,
  /// The engine cannot see the host's writes to pinned, managed and registered memory, so all three count as
  /// initialized.
  pinned,
  managed,
  registered,  ///< The program's own memory.
  symbol,      ///< A module's __device__ variable.
  constant,    ///< A module's __constant__ variable, which kernels can only read.
  heap,        ///< From malloc in a kernel.
};

/// Whether host code may use memory of this kind directly.
constexpr bool is_host_visible(MemoryKind kind) {
  return kind == MemoryKind::pinned || kind == MemoryKind::managed || kind == MemoryKind::registered;
}

struct AllocationInfo {
  Address base = 0;
  std::uint64_t size = 0;
  MemoryKind kind = MemoryKind::device;
  std::uint64_t serial = 0;  ///< Counts from 1 in the order of allocation.
  std::string name;          ///< May be empty.
  std::uint32_t element_size = 0;
  int device = 0;
};

/// The contents of an allocation, for a sampled launch to fill in as it accesses them.
struct LazyContents {
  std::function<void(std::uint64_t offset, std::span<std::byte> bytes)> fill;
  bool may_discard = false;  ///< No address depends on its values, so a page that was written may be filled anew.
};

class AllocationTable;

/// All the memory that kernels can reach. Any thread may call these methods. One that changes memory first waits for a
/// running launch to end.
class DeviceMemory {
 public:
  DeviceMemory(std::uint64_t limit_bytes, bool track_initialization);
  ~DeviceMemory();

  /// Returns zero-filled memory that is aligned to at least 512 bytes and far from any other allocation, or nothing if
  /// it would exceed the limit. Throws std::bad_alloc if the system refuses memory that the limit allows.
  std::optional<Address> allocate(std::uint64_t size, MemoryKind kind, int device = 0);
  /// Makes memory that the caller owns accessible to kernels. Returns false if it overlaps an allocation.
  /// With `storage`, the bytes are kept there, and `base` need only be reserved.
  bool adopt(void* base, std::uint64_t size, MemoryKind kind, int device = 0, void* storage = nullptr);
  /// Gives later allocations of kind `device` addresses that fault when host code dereferences them, as on a GPU.
  void hide_device_memory();
  /// Where the byte at a device address is stored. Any other pointer is returned as it is.
  [[nodiscard]] void* storage_of(const void* pointer) const;
  [[nodiscard]] bool has_host_visible_memory() const;
  /// Frees an allocation, or unregisters adopted memory. Returns false unless `base` is the start of a live allocation.
  bool free(Address base);

  /// The live allocation that holds this byte.
  [[nodiscard]] std::optional<AllocationInfo> find(Address address) const;
  /// The recently freed allocation that held this byte.
  [[nodiscard]] std::optional<AllocationInfo> find_freed(Address address) const;
  /// In the order of allocation.
  [[nodiscard]] std::vector<AllocationInfo> live() const;
  [[nodiscard]] std::uint64_t used_bytes() const;
  [[nodiscard]] std::uint64_t limit_bytes() const;

  /// Sets the name by which findings refer to an allocation, and the element size in which they count its indexes. With
  /// a size of 0, they count in the size of the access.
  void set_name(Address base, std::string name, std::uint32_t element_size = 0);

  /// The allocation must not have been accessed yet, and only one launch may access it.
  void set_lazy_contents(Address base, LazyContents contents);

  // In these, the part of a range that is outside the allocation holding its first byte is ignored.

  void mark_initialized(Address address, std::uint64_t size);
  /// Returns the first byte that has never been written. Returns nothing if there is none, or if initialization is not
  /// tracked.
  [[nodiscard]] std::optional<Address> first_uninitialized(Address address, std::uint64_t size) const;

  /// Like first_uninitialized(), but it passes over what may be the padding of a struct, and over undefined values that
  /// a kernel stored, which have been reported already.
  [[nodiscard]] std::optional<Address> first_never_written(Address address, std::uint64_t size) const;
  /// Works like memmove, and also copies the initialization flags. Either side may be ordinary host memory. The caller
  /// checks the bounds.
  void copy(void* destination, const void* source, std::uint64_t size);

  [[nodiscard]] AllocationTable& table() const { return *table_; }

 private:
  std::unique_ptr<AllocationTable> table_;
};

}  // namespace warpgauge::engine
