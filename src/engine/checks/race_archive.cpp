#include "engine/checks/race_archive.hpp"

#include <cstring>

namespace warpgauge::engine {
namespace {

// The first slab has small pages, so that a small launch touches little memory.
constexpr u64 first_slab_bytes = u64{1} << 20;
constexpr u64 slab_bytes = u64{16} << 20;
constexpr u64 cache_line_bytes = 64;

}  // namespace

template <class T>
std::span<const T> RaceArchive::store(const LogBuffer<T>& entries) {
  if (entries.empty()) return {};
  const u64 bytes = u64{entries.size()} * sizeof(T);
  for (; slab_ < slabs_.size() && used_ + bytes > slabs_[slab_]->size(); ++slab_) used_ = 0;
  if (slab_ == slabs_.size()) {
    const u64 size = round_up(bytes, slabs_.empty() ? first_slab_bytes : slab_bytes);
    const Mapping& slab = *slabs_.emplace_back(Mapping::create(size));
    prefer_huge_pages(slab.start(), slab.size());
  }
  std::byte* copy = slabs_[slab_]->start() + used_;
  std::memcpy(copy, entries.begin(), bytes);
  used_ += round_up(bytes, cache_line_bytes);
  return {reinterpret_cast<const T*>(copy), entries.size()};
}

const RaceArchive::Copy& RaceArchive::add(const RaceLog& log) {
  Copy& copy = copies_.emplace_back();
  copy.events = store(log.events);
  copy.offsets = store(log.offsets);
  copy.digests = store(log.digests);
  copy.clocks = log.clocks;
  clock_bytes_ += log.clock_bytes;
  copy.slab = slab_;
  return copy;
}

void RaceArchive::restore(Copy& copy, RaceLog& log) {
  log.events.assign(copy.events);
  log.offsets.assign(copy.offsets);
  log.digests.assign(copy.digests);
  log.clocks = std::move(copy.clocks);
}

void RaceArchive::clear() {
  copies_.clear();
  slab_ = 0;
  used_ = clock_bytes_ = 0;
}

u64 RaceArchive::capacity() const {
  u64 bytes = 0;
  for (const auto& slab : slabs_) bytes += slab->size();
  return bytes;
}

}  // namespace warpgauge::engine
