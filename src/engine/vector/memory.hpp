#pragma once

// Loads and stores whose lanes all fall in one region. requests.hpp checks their addresses.
//
// For most of them the built-in checks have little to do: a load finds its bytes initialized, a store marks its bytes
// as initialized, and the race check appends an entry to its log. These handlers do that much themselves, and emit an
// event only if there is more.

#include "engine/instructions/load_store.hpp"
#include "engine/vector/requests.hpp"

namespace warpgauge::engine {
namespace {

/// Four initialization flags that are set.
inline constexpr u32 initialized_word = 0x01010101;

// Inactive lanes have an offset of 0, so reading for all of them stays within what was checked. The pragma stops GCC
// from unrolling the short loop early, which would keep it from being vectorized.
template <class T, u32 count>
void read_half(LaneOf<T>* __restrict to, const std::byte* __restrict host, const AccessPattern& pattern,
               unsigned half) {
  const std::byte* start = host + pattern.half_starts[half];
  const Shape shape = pattern.halves[half];
  if (count == 1 && shape == Shape::contiguous) return copy_half<LaneOf<T>, T>(reinterpret_cast<std::byte*>(to), start);
  if (shape == Shape::uniform) {
    const LaneOf<T> value = to_lane(read_unaligned<T>(start));
#pragma GCC unroll 1
    for (unsigned lane = 0; lane < half_warp; ++lane) to[lane] = value;
    return;
  }
  gather_half<T>(to, host, &pattern.offsets[half * half_warp]);
}

#if defined(__AVX512F__)
/// Reads half a warp's words from the window that they lie in. The words that no lane reads are `filler`.
inline __m512i read_window(const std::byte* host, const AccessPattern& pattern, unsigned half, __m512i filler) {
  return _mm512_mask_loadu_epi32(filler, pattern.window_words[half], host + pattern.half_starts[half]);
}

/// Reads the words of a pattern that `is_windowed`. It holds all that it needs in registers.
class WindowReader {
 public:
  explicit WindowReader(const AccessPattern& pattern)
      : low_indexes_(_mm512_load_si512(pattern.window_indexes.data())),
        high_indexes_(_mm512_load_si512(&pattern.window_indexes[half_warp])),
        low_start_(pattern.half_starts[0]),
        high_start_(pattern.half_starts[1]),
        low_words_(pattern.window_words[0]),
        high_words_(pattern.window_words[1]) {}

  void read(const std::byte* host, LaneMask lanes, Lanes<u32>& result) const {
    const auto read_half = [&](s64 start, __mmask16 words, __m512i indexes) {
      return _mm512_maskz_permutexvar_epi32(0xffff, indexes, _mm512_maskz_loadu_epi32(words, host + start));
    };
    alignas(64) Lanes<u32> values;
    _mm512_store_si512(values.data(), read_half(low_start_, low_words_, low_indexes_));
    _mm512_store_si512(&values[half_warp], read_half(high_start_, high_words_, high_indexes_));
    blend_lanes(result, lanes, values);
  }

 private:
  __m512i low_indexes_, high_indexes_;
  s64 low_start_, high_start_;
  __mmask16 low_words_, high_words_;
};
#endif

// Each lane's four words are adjacent. Copying them whole and then transposing is much faster than four gathers.
inline void read_four_words(Warp& warp, const Op& op, const std::byte* host, const AccessPattern& pattern) {
  alignas(64) std::array<u32, 4 * warp_size> words;
  for (std::size_t lane = 0; lane < warp_size; ++lane) std::memcpy(&words[4 * lane], host + pattern.offsets[lane], 16);
  alignas(64) std::array<Lanes<u32>, 4> rows;
  for (std::size_t lane = 0; lane < warp_size; ++lane) {
    rows[0][lane] = words[4 * lane];
    rows[1][lane] = words[4 * lane + 1];
    rows[2][lane] = words[4 * lane + 2];
    rows[3][lane] = words[4 * lane + 3];
  }
  for (u32 i = 0; i < 4; ++i) blend_lanes(warp.words(op.slots[i + 1]), pattern.lanes, rows[i]);
}

/// The registers that a warp stores.
template <class T, u32 count>
using StoredValues = std::array<const Lanes<LaneOf<T>>*, count>;

template <class T, u32 count>
StoredValues<T, count> values_of(const Warp& warp, const Op& op) {
  StoredValues<T, count> values;
  for (u32 i = 0; i < count; ++i) values[i] = &warp.at<Lanes<LaneOf<T>>>(op.slots[i + 1]);
  return values;
}

inline void write_four_words(std::byte* host, const AccessPattern& pattern, const StoredValues<u32, 4>& values) {
  const Lanes<u32>&x = *values[0], &y = *values[1], &z = *values[2], &w = *values[3];
  alignas(64) std::array<u32, 4 * warp_size> words;
  for (std::size_t lane = 0; lane < warp_size; ++lane) {
    words[4 * lane] = x[lane];
    words[4 * lane + 1] = y[lane];
    words[4 * lane + 2] = z[lane];
    words[4 * lane + 3] = w[lane];
  }
  for (const std::size_t lane : EachLane(pattern.lanes))
    std::memcpy(host + pattern.offsets[lane], &words[4 * lane], 16);
}

template <class T, u32 count>
void read_lanes(Warp& warp, const Op& op, const std::byte* host, const AccessPattern& pattern) {
  if constexpr (count == 4) return read_four_words(warp, op, host, pattern);
  const LaneMask lanes = pattern.lanes;
  for (u32 i = 0; i < count; ++i) {
    auto& result = warp.at<Lanes<LaneOf<T>>>(op.slots[i + 1]);
    alignas(64) Lanes<LaneOf<T>> values;
#if defined(__AVX512F__)
    if constexpr (sizeof(T) == 4 && count == 1) {
      if (pattern.is_windowed) [[likely]]
        return WindowReader(pattern).read(host, lanes, result);
      for (const unsigned first : {0U, half_warp}) gather_half<T>(&values[first], host, &pattern.offsets[first]);
      return blend_lanes(result, lanes, values);
    }
#endif
    LaneOf<T>* to = lanes == all_lanes ? result.data() : values.data();
    for (unsigned half = 0; half < 2; ++half)
      read_half<T, count>(to + half * half_warp, host + i * sizeof(T), pattern, half);
    if (lanes != all_lanes) blend_lanes(result, lanes, values);
  }
}

/// Lanes write in rising order, so the last one wins where they share an address.
template <class T, u32 count>
void write_lanes(std::byte* host, const AccessPattern& pattern, const StoredValues<T, count>& values) {
  if constexpr (count == 4) return write_four_words(host, pattern, values);
#pragma GCC unroll 2
  for (unsigned half = 0; half < 2; ++half) {
    const unsigned first = half * half_warp;
    const Shape shape = pattern.halves[half];
    std::byte* start = host + pattern.half_starts[half];
    if (count == 1 && shape == Shape::contiguous) [[likely]] {
      copy_half<T, LaneOf<T>>(start, reinterpret_cast<const std::byte*>(&(*values[0])[first]));
      continue;
    }
#if defined(__AVX512F__)
    if (count == 1 && sizeof(T) == 4 && shape == Shape::contiguous_with_gaps) {
      _mm512_mask_storeu_epi32(start, lanes_of_half(pattern, half), _mm512_loadu_si512(&(*values[0])[first]));
      continue;
    }
#endif
    for (const unsigned lane : EachLane(LaneMask{lanes_of_half(pattern, half)} << first)) {
      std::byte* to = host + pattern.offsets[lane];
      for (u32 i = 0; i < count; ++i) {
        const auto value = static_cast<T>((*values[i])[lane]);
        std::memcpy(to + i * sizeof value, &value, sizeof value);
      }
    }
  }
}

/// Whether every byte that the lanes access is initialized.
template <u32 size>
bool are_initialized(const u8* flags, const AccessPattern& pattern) {
  const auto* bytes = reinterpret_cast<const std::byte*>(flags);
#if defined(__AVX512F__)
  if (size == 4 && pattern.is_windowed) {
    const __m512i set = _mm512_set1_epi32(initialized_word);
    const __m512i both = _mm512_and_si512(read_window(bytes, pattern, 0, set), read_window(bytes, pattern, 1, set));
    return _mm512_cmpneq_epi32_mask(both, set) == 0;
  }
#endif
  if (pattern.contiguous && pattern.lanes == all_lanes) {
    u8 unset = 0;
    for (u32 byte = 0; byte < warp_size * size; ++byte) unset |= flags[byte] ^ 1;
    return unset == 0;
  }
  using Piece =
      std::conditional_t<size == 1, u8, std::conditional_t<size == 2, u16, std::conditional_t<size == 4, u32, u64>>>;
  constexpr auto set = static_cast<Piece>(u64{initialized_word} << 32 | initialized_word);
  Piece all = set;
#pragma GCC unroll 4
  for (const s32 offset : pattern.offsets) {
    for (u32 byte = 0; byte < size; byte += sizeof(Piece)) all &= read_unaligned<Piece>(bytes + offset + byte);
  }
  return all == set;
}

template <u32 size>
void set_initialized(u8* flags, const AccessPattern& pattern) {
  for (unsigned half = 0; half < 2; ++half) {
    if (pattern.halves[half] == Shape::contiguous) {
      u8* start = flags + pattern.half_starts[half];
      // GCC would turn one large memset() into a call, or into a slow string instruction.
      constexpr u32 piece = std::min(64U, half_warp * size);
#pragma GCC unroll 4
      for (u32 byte = 0; byte < half_warp * size; byte += piece) std::memset(start + byte, 1, piece);
      continue;
    }
    for (const unsigned lane : EachLane(LaneMask{lanes_of_half(pattern, half)} << half * half_warp))
      std::memset(flags + pattern.offsets[lane], 1, size);
  }
}

template <class T, u32 count>
void compute_digests(const StoredValues<T, count>& stored, ValueDigests& result) {
  alignas(64) Lanes<u32> digests{};
  for (u32 i = 0; i < count; ++i) {
    const Input<T> values(reinterpret_cast<const std::byte*>(stored[i]));
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      digests[lane] = digest_word(digests[lane], static_cast<u32>(values[lane]));
      if constexpr (sizeof(T) == 8) digests[lane] = digest_word(digests[lane], static_cast<u32>(values[lane] >> 32));
    }
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) result[lane] = static_cast<u16>(digests[lane]);
}

template <class T, u32 count>
[[gnu::noinline, gnu::flatten]] const Op* load_with_event(Warp& warp, const Op* op, const AccessPattern& pattern,
                                                          Address origin) {
  count_load_or_store(warp, pattern, origin, pattern.region->is_shared());
  before_load(warp, *op, op->info->access, request_of(pattern, origin));
  read_lanes<T, count>(warp, *op, host_of(pattern, origin), pattern);
  return warp.next_op(op);
}

template <Space space, class T, u32 count>
[[gnu::flatten]] const Op* load_for_warp(Warp& warp, const Op* op) {
  constexpr u32 size = count * sizeof(T);
  const RequestStart<space> request(warp, *op);
  if (!request.is_cached(warp, size)) [[unlikely]]
    return refresh_and_retry<space>(warp, op, load_for_warp<space, T, count>, general_load);
  AccessPattern& pattern = request.pattern;
  const Address origin = request.origin;
  const bool is_shared = request.is_shared();
  if (!is_shared) prefetch_later_request(warp, pattern, origin);
  const auto does_duties = [&] {
    if ((pattern.duties & AccessPattern::emit_event) != 0) return false;
    if (const u8* flags = flags_at(pattern, origin); flags != nullptr && !are_initialized<size>(flags, pattern))
      return false;
    return (pattern.duties & AccessPattern::append_to_log) == 0 ||
           log_directly<AccessKind::load>(warp, *op, pattern, origin, is_shared, size) != nullptr;
  };
  if (needs_event(warp, pattern, is_shared) || (pattern.duties != 0 && !does_duties())) [[unlikely]]
    return load_with_event<T, count>(warp, op, pattern, origin);
  count_load_or_store(warp, pattern, origin, is_shared);
  read_lanes<T, count>(warp, *op, host_of(pattern, origin), pattern);
  return op + 1;
}

template <class T, u32 count>
[[gnu::noinline, gnu::flatten]] const Op* store_with_event(Warp& warp, const Op* op, const AccessPattern& pattern,
                                                           Address origin) {
  count_load_or_store(warp, pattern, origin, pattern.region->is_shared());
  alignas(64) ValueDigests digests{};
  if (pattern.region->can_race) compute_digests<T, count>(values_of<T, count>(warp, *op), digests);
  before_store(warp, *op, op->info->access, request_of(pattern, origin), digests);
  warp.note_store(warp.user_op(*op));
  write_lanes<T, count>(host_of(pattern, origin), pattern, values_of<T, count>(warp, *op));
  return op + 1;
}

template <Space space, class T, u32 count>
[[gnu::flatten]] const Op* store_for_warp(Warp& warp, const Op* op) {
  constexpr u32 size = count * sizeof(T);
  const RequestStart<space> request(warp, *op);
  if (!request.is_cached(warp, size)) [[unlikely]]
    return refresh_and_retry<space>(warp, op, store_for_warp<space, T, count>, general_store);
  AccessPattern& pattern = request.pattern;
  const Address origin = request.origin;
  const bool is_shared = request.is_shared();
  if (!is_shared) prefetch_later_request(warp, pattern, origin);
  const auto does_duties = [&] {
    if ((pattern.duties & AccessPattern::emit_event) != 0) return false;
    if ((pattern.duties & AccessPattern::append_to_log) != 0) {
      RaceLog* log = log_directly<AccessKind::store>(warp, *op, pattern, origin, is_shared, size);
      if (log == nullptr) return false;
      compute_digests<T, count>(values_of<T, count>(warp, *op), log->digests.append_in_place());
    }
    if (u8* flags = flags_at(pattern, origin)) set_initialized<size>(flags, pattern);
    return true;
  };
  if (needs_event(warp, pattern, is_shared) || (pattern.duties != 0 && !does_duties())) [[unlikely]]
    return store_with_event<T, count>(warp, op, pattern, origin);
  count_load_or_store(warp, pattern, origin, is_shared);
  warp.note_store(*op);
  write_lanes<T, count>(host_of(pattern, origin), pattern, values_of<T, count>(warp, *op));
  return op + 1;
}

}  // namespace
}  // namespace warpgauge::engine
