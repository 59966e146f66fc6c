#include "engine/matrix/shared_matrix.hpp"

#include <fmt/core.h>

#include <cstring>

#include "engine/findings/buffer_names.hpp"
#include "engine/matrix/tensor_core.hpp"
#include "engine/run/cluster.hpp"

namespace warpgauge::engine::matrix {
namespace {

constexpr unsigned padded_chunk_elements = 16;

MatrixDescriptor common_fields(u64 bits) {
  const auto address_at = [&](unsigned shift) { return static_cast<u32>(bits >> shift & 0x3fff) * chunk_bytes; };
  return {address_at(0), address_at(16), address_at(32), static_cast<u32>(bits >> 49 & 7)};
}

/// Computes the addresses of a matrix's chunks.
class ChunkLayout {
 public:
  ChunkLayout(const MatrixDescriptor& descriptor, bool is_transposed)
      : descriptor_(descriptor),
        group_bits_(descriptor.swizzles_pairs ? 2 : 3),
        width_bits_(std::countr_zero(descriptor.swizzle_bytes)),
        line_step_(descriptor.stride_offset),
        chunk_step_(descriptor.leading_offset),
        pattern_mask_(descriptor.swizzles_pairs ? 3 : descriptor.swizzle_bytes / chunk_bytes - 1),
        pattern_shift_(descriptor.swizzles_pairs ? 5 : 4) {
    if (is_transposed && descriptor.swizzle_bytes == chunk_bytes) std::swap(line_step_, chunk_step_);
  }

  [[nodiscard]] u32 line_address(u32 line) const {
    return descriptor_.start + (line >> group_bits_) * line_step_ + ((line & low_mask(group_bits_)) << width_bits_);
  }
  [[nodiscard]] u32 chunk_address(u32 line_address, u32 chunk) const {
    const u32 byte = chunk * chunk_bytes;
    const u32 plain = line_address + (byte >> width_bits_) * chunk_step_ + (byte & (descriptor_.swizzle_bytes - 1));
    return plain ^ (((plain >> 7) - descriptor_.base_offset) & pattern_mask_) << pattern_shift_;
  }

 private:
  MatrixDescriptor descriptor_;
  unsigned group_bits_, width_bits_;
  u32 line_step_, chunk_step_, pattern_mask_, pattern_shift_;
};

[[noreturn]] void fail_bounds(const SharedMatrix::Issuer& issuer, const char* name, Address start, Address outside) {
  const Buffer buffer = buffer_near(issuer.warp.grid(), start);
  const std::string where = buffer.name.empty()
                                ? "shared memory, of which the kernel has none"
                                : fmt::format("byte {} of {}, which has {} bytes",
                                              static_cast<s64>(outside - buffer.base), buffer.description, buffer.size);
  Fault fault =
      lane_fault(issuer.warp, issuer.op, issuer.lane, LaunchStatus::illegal_address, FindingKind::out_of_bounds,
                 fmt::format("has a descriptor for {} that reaches {}", name, where),
                 "check the descriptor's start address, its leading and stride offsets, which count 16 "
                 "bytes, and its swizzle mode");
  fault.finding.buffer = buffer.name;
  throw std::move(fault);
}

template <class T>
void widen(const std::byte* packed, std::size_t count, u32* elements) {
  constexpr std::size_t step = chunk_bytes / sizeof(T);
  // A loop of a fixed length is vectorized at every level of optimization.
  for (std::size_t start = 0; start < count; start += step) {
    const auto chunk = read_unaligned<std::array<T, step>>(packed + start * sizeof(T));
    for (std::size_t i = 0; i < step; ++i) elements[start + i] = chunk[i];
  }
}

}  // namespace

MatrixDescriptor MatrixDescriptor::of_wgmma(u64 bits) {
  MatrixDescriptor descriptor = common_fields(bits);
  if (const u64 mode = bits >> 62; mode != 0) descriptor.swizzle_bytes = 256 >> mode;
  return descriptor;
}

std::optional<MatrixDescriptor> MatrixDescriptor::of_tcgen05(u64 bits) {
  const u64 mode = bits >> 61, version = bits >> 46 & 7;
  if (version != 1 || (mode % 2 != 0 && mode != 1)) return std::nullopt;
  MatrixDescriptor descriptor = common_fields(bits);
  descriptor.swizzles_pairs = mode == 1;
  if (mode != 0) descriptor.swizzle_bytes = mode == 1 ? 128 : 256 >> (mode / 2);
  return descriptor;
}

void unpack_elements(const std::byte* packed, unsigned bits, std::size_t count, u32* elements) {
  if (bits == 32) return widen<u32>(packed, count, elements);
  if (bits == 16) return widen<u16>(packed, count, elements);
  if (bits == 8) return widen<u8>(packed, count, elements);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = i * bits, last = first + bits - 1;
    const u32 two_bytes = std::to_integer<u32>(packed[first / 8]) | std::to_integer<u32>(packed[last / 8]) << 8;
    elements[i] = two_bytes >> (first % 8) & low_mask(bits);
  }
}

void unpack_padded_elements(const std::byte* chunks, unsigned bits, std::size_t count, u32* elements) {
  for (std::size_t start = 0; start < count; start += padded_chunk_elements)
    unpack_elements(chunks + start, bits, padded_chunk_elements, elements + start);
}

void to_signed_floats(const OperandFormat& format, const u32* elements, std::size_t count, float* values) {
  to_floats(format.element, elements, count, values);
  if (format.is_negated) std::transform(values, values + count, values, std::negate());
}

SharedMatrix::SharedMatrix(const Issuer& issuer, const Block& owner, const char* name,
                           const MatrixDescriptor& descriptor, const OperandFormat& format, const Extent& extent)
    : format_(format), extent_(extent) {
  const unsigned per_chunk = 8 * chunk_bytes / format.stored_bits;
  unsigned first_line = extent.first_row, lines = extent.rows, first_chunk = 0;
  chunks_per_line_ = extent.depth / per_chunk;
  if (format.is_transposed) {
    first_line = 0;
    lines = extent.depth;
    first_chunk = extent.first_row / per_chunk;
    skipped_elements_ = extent.first_row % per_chunk;
    chunks_per_line_ = (skipped_elements_ + extent.rows + per_chunk - 1) / per_chunk;
  }
  const Address origin = owner.cluster.in_rank(0, owner.rank), start = origin + descriptor.start;
  const Region* region = owner.shared.region_near(start);
  if (region == nullptr) fail_bounds(issuer, name, start, start);
  const ChunkLayout layout(descriptor, format.is_transposed);
  chunks_.resize(std::size_t{lines} * chunks_per_line_);
  MemorySpan* next = chunks_.data();
  for (unsigned line = 0; line < lines; ++line) {
    const u32 line_address = layout.line_address(first_line + line);
    for (unsigned chunk = 0; chunk < chunks_per_line_; ++chunk) {
      const Address address = origin + layout.chunk_address(line_address, first_chunk + chunk);
      if (!region->holds(address, chunk_bytes)) fail_bounds(issuer, name, start, address);
      *next++ = {region, address, chunk_bytes};
    }
  }
}

MemorySpan SharedMatrix::byte_of(unsigned row, unsigned k) const {
  const unsigned per_chunk = 8 * chunk_bytes / format_.stored_bits;
  const unsigned line = format_.is_transposed ? k : row, along = format_.is_transposed ? skipped_elements_ + row : k;
  const MemorySpan& chunk = chunks_[line * chunks_per_line_ + along / per_chunk];
  return {chunk.region, chunk.address + along % per_chunk * bits_of(format_.element) / 8, 1};
}

void SharedMatrix::gather(std::byte* to) const {
  for (const MemorySpan& chunk : chunks_) {
    std::memcpy(to, chunk.host(), chunk_bytes);
    to += chunk_bytes;
  }
}

void SharedMatrix::read(float* values, std::size_t row_step, std::size_t k_step) const {
  struct Buffers {
    std::vector<std::byte> bytes;
    std::vector<u32> elements;
    std::vector<float> floats;
  };
  thread_local Buffers buffers;
  const std::size_t line_length = chunks_per_line_ * 8 * chunk_bytes / format_.stored_bits;
  const std::size_t lines = chunks_.size() / chunks_per_line_, count = lines * line_length;
  const auto at_least = [](auto& buffer, std::size_t size) {
    if (buffer.size() < size) buffer.resize(size);
    return buffer.data();
  };
  std::byte* bytes = at_least(buffers.bytes, chunks_.size() * chunk_bytes);
  u32* elements = at_least(buffers.elements, count);
  gather(bytes);
  const unsigned bits = bits_of(format_.element);
  (bits == format_.stored_bits ? unpack_elements : unpack_padded_elements)(bytes, bits, count, elements);

  const std::size_t line_step = format_.is_transposed ? k_step : row_step;
  const std::size_t element_step = format_.is_transposed ? row_step : k_step;
  const std::size_t used = format_.is_transposed ? extent_.rows : extent_.depth;
  if (element_step == 1 && line_step == line_length && used == line_length)
    return to_signed_floats(format_, elements, count, values);
  float* floats = at_least(buffers.floats, count);
  to_signed_floats(format_, elements, count, floats);
  for (std::size_t i = 0; i < used; ++i) {
    const float* from = floats + skipped_elements_ + i;
    float* to = values + i * element_step;
#pragma GCC unroll 8
    for (std::size_t line = 0; line < lines; ++line) to[line * line_step] = from[line * line_length];
  }
}

}  // namespace warpgauge::engine::matrix
