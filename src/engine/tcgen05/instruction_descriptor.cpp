#include "engine/tcgen05/instruction_descriptor.hpp"

#include <fmt/core.h>

namespace warpgauge::engine::tcgen05 {
namespace {

using matrix::Element;

std::optional<matrix::OperandFormat> factor_format(Kind kind, unsigned code) {
  using Format = matrix::OperandFormat;
  constexpr std::array<std::optional<Element>, 8> narrow{Element::e4m3, Element::e5m2, std::nullopt,
                                                         Element::e2m3, Element::e3m2, Element::e2m1};
  if (kind == Kind::f16 && code < 2) return Format{code == 0 ? Element::f16 : Element::bf16};
  if (kind == Kind::tf32 && code == 2) return Format{Element::tf32};
  if (kind == Kind::i8 && code < 2) return Format{code == 0 ? Element::u8 : Element::s8};
  if ((kind == Kind::f8f6f4 || kind == Kind::mxf8f6f4) && narrow[code]) return Format{*narrow[code], 8};
  if (kind >= Kind::mxf4 && code == 1) return Format{Element::e2m1};
  return std::nullopt;
}

std::optional<Element> result_type(Kind kind, unsigned code) {
  if (kind == Kind::i8) return code == 2 ? std::optional(Element::s32) : std::nullopt;
  if (code == 0 && kind != Kind::tf32) return Element::f16;
  return code == 1 ? std::optional(Element::f32) : std::nullopt;
}

bool is_valid_shape(unsigned m, unsigned n, const MultiplyForm& form) {
  if (form.is_weight_stationary) return (m == 32 || m == 64 || m == 128) && (n == 64 || n == 128 || n == 256);
  const unsigned rows = m / form.block_count;
  return (rows == 64 || rows == 128) && n != 0 && n <= 256 && n % (8 * form.block_count) == 0;
}

}  // namespace

std::string InstructionDescriptor::decode(u32 bits, const MultiplyForm& form) {
  const auto field = [&](unsigned first, unsigned count) {
    return static_cast<unsigned>(bits >> first & low_mask(count));
  };
  const bool has_scales = form.kind >= Kind::mxf8f6f4;
  n = field(17, 6) * 8;
  m = has_scales ? field(27, 2) * 128 : field(24, 5) * 16;
  if (!is_valid_shape(m, n, form)) return fmt::format("this instruction has no shape with M = {} and N = {}", m, n);
  if ((field(2, 1) != 0) != form.is_sparse) return "its sparsity bit does not match the instruction";

  const auto a_format = factor_format(form.kind, field(7, 3)), b_format = factor_format(form.kind, field(10, 3));
  const auto d_type = has_scales ? Element::f32 : result_type(form.kind, field(4, 2));
  if (!a_format || !b_format || !d_type || (*d_type == Element::f16 && a_format->element == Element::bf16))
    return "its types do not belong to the instruction's .kind";
  a = *a_format;
  b = *b_format;
  d = *d_type;
  a.is_negated = field(13, 1) != 0;
  b.is_negated = field(14, 1) != 0;
  a.is_transposed = field(15, 1) != 0;
  b.is_transposed = field(16, 1) != 0;
  if (form.kind >= Kind::mxf4 && (a.is_transposed || b.is_transposed))
    return "packed 4-bit factors cannot be transposed";
  if (!has_scales) {
    saturates = field(3, 1) != 0;
    metadata_selector = field(0, 2);
    return {};
  }
  scale = field(23, 1) != 0 ? Element::ue8m0 : Element::ue4m3;
  a_scale_byte = field(29, 2);
  b_scale_byte = field(4, 2);
  if (scale == Element::ue4m3 && form.scale_blocks != 4) return "ue4m3 scales need .kind::mxf4nvf4 and .block16";
  if ((a_scale_byte | b_scale_byte) % form.scale_blocks != 0)
    return "a scale factor ID is not aligned to the scales of a row";
  return {};
}

bool is_column_masked(u64 mask_descriptor, unsigned part, unsigned column_in_part) {
  if ((mask_descriptor >> 39 & 1) == 0) return false;
  const auto byte_at = [&](unsigned shift) { return static_cast<unsigned>(mask_descriptor >> shift & 0xff); };
  const unsigned masked = byte_at(40) + 1, used = byte_at(48) + 1;
  const bool starts_masked = (mask_descriptor >> (32 + part) & 1) != 0;
  const unsigned position = (column_in_part + byte_at(8 * part)) % (masked + used);
  return starts_masked ? position < masked : position >= used;
}

}  // namespace warpgauge::engine::tcgen05
