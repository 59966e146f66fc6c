#include "engine/memory/mapping.hpp"

#include <sys/mman.h>

namespace warpgauge::engine {

namespace {

void* map_pages(u64 size, int protection) {
  void* start = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return start;
}

}  // namespace

std::shared_ptr<Mapping> Mapping::reserve(u64 size) {
  return std::make_shared<Mapping>(static_cast<std::byte*>(map_pages(size, PROT_NONE)), size);
}

std::shared_ptr<Mapping> Mapping::create(u64 size) {
  auto mapping = std::make_shared<Mapping>(static_cast<std::byte*>(map_pages(size, PROT_READ | PROT_WRITE)), size);
  // Where huge pages are the default, each small allocation would otherwise take a whole one.
  mapping->avoid_huge_pages();
  return mapping;
}

Mapping::~Mapping() { munmap(start_, size_); }

void Mapping::discard_contents() { madvise(start_, size_, MADV_DONTNEED); }

void Mapping::avoid_huge_pages() { madvise(start_, size_, MADV_NOHUGEPAGE); }

void prefer_huge_pages(std::byte* start, u64 size) {
  const auto address = reinterpret_cast<u64>(start);
  const u64 first = round_up(address, huge_page_bytes);
  const u64 end = (address + size) / huge_page_bytes * huge_page_bytes;
  if (first < end) madvise(start + (first - address), end - first, MADV_HUGEPAGE);
}

}  // namespace warpgauge::engine
