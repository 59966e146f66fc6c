#pragma once

// The operands that wgmma and tcgen05 read from shared memory through a matrix descriptor.
//
// A matrix is stored as lines of 16-byte chunks. In a K-major matrix a line is a row of A or a column of B, which are
// both called rows here. In a transposed, or MN-major, matrix a line holds one k of every row. The descriptor gives the
// first address, the distances between groups of lines and of chunks, and a swizzle that permutes the chunks.

#include <optional>
#include <span>
#include <vector>

#include "engine/matrix/fragment.hpp"
#include "engine/memory/request.hpp"

namespace warpgauge::engine {
class Block;
}

namespace warpgauge::engine::matrix {

inline constexpr u32 chunk_bytes = 16;
/// Every instruction takes this many bytes from each row of A, and from each row of B unless A is sparse.
inline constexpr u32 depth_bytes = 32;

struct MatrixDescriptor {
  u32 start = 0;
  u32 leading_offset = 0;
  u32 stride_offset = 0;
  u32 base_offset = 0;              ///< The line of 128 bytes at which the swizzle's pattern begins.
  u32 swizzle_bytes = chunk_bytes;  ///< The width of the swizzle. A width of one chunk is no swizzle.
  bool swizzles_pairs = false;      ///< The swizzle moves 32 bytes at a time.

  static MatrixDescriptor of_wgmma(u64 bits);
  /// Returns nothing if the bits are not a valid descriptor.
  static std::optional<MatrixDescriptor> of_tcgen05(u64 bits);
};

/// How an operand's elements are stored.
struct OperandFormat {
  Element element = Element::f16;
  /// The space that an element takes. If it is more than the element's size, each chunk in shared memory has 16 packed
  /// elements and then padding.
  unsigned stored_bits = bits_of(element);
  bool is_transposed = false;
  bool is_negated = false;

  /// The number of elements in depth_bytes.
  [[nodiscard]] unsigned depth() const { return 8 * depth_bytes / stored_bits; }
};

/// Unpacks elements that lie one after another into a word each.
void unpack_elements(const std::byte* packed, unsigned bits, std::size_t count, u32* elements);
/// The same for chunks that hold 16 narrow elements and then padding.
void unpack_padded_elements(const std::byte* chunks, unsigned bits, std::size_t count, u32* elements);
/// Converts unpacked elements, with the format's sign.
void to_signed_floats(const OperandFormat& format, const u32* elements, std::size_t count, float* values);

/// Some rows of a matrix in shared memory, whose bounds have been checked.
class SharedMatrix {
 public:
  /// The thread that issues the instruction, for a fault.
  struct Issuer {
    const Warp& warp;
    const Op& op;
    unsigned lane;
  };
  struct Extent {
    unsigned first_row = 0;
    unsigned rows = 0;
    unsigned depth = 0;  ///< In elements.
  };

  /// Throws a Fault if the matrix is not within one shared variable of `owner`. `name` is for that fault: "A".
  SharedMatrix(const Issuer& issuer, const Block& owner, const char* name, const MatrixDescriptor& descriptor,
               const OperandFormat& format, const Extent& extent);

  [[nodiscard]] unsigned rows() const { return extent_.rows; }
  [[nodiscard]] unsigned depth() const { return extent_.depth; }
  /// The bytes that the matrix takes, one span for each chunk, line by line.
  [[nodiscard]] std::span<const MemorySpan> chunks() const { return chunks_; }
  /// The byte in which an element begins. Rows are counted from the first of the extent.
  [[nodiscard]] MemorySpan byte_of(unsigned row, unsigned k) const;

  /// Copies the chunks, one after another.
  void gather(std::byte* to) const;
  /// Writes element (row, k) to `values[row * row_step + k * k_step]`.
  void read(float* values, std::size_t row_step, std::size_t k_step) const;

 private:
  OperandFormat format_;
  Extent extent_;
  unsigned chunks_per_line_ = 0;
  unsigned skipped_elements_ = 0;  ///< Those before the first row, in each line of a transposed matrix.
  std::vector<MemorySpan> chunks_;
};

}  // namespace warpgauge::engine::matrix
