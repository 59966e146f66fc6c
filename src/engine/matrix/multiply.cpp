// mma, mma.sp and wmma.mma.

#include "engine/matrix/instructions.hpp"
#include "engine/matrix/modifiers.hpp"
#include "engine/program/program_builder.hpp"

namespace warpgauge::engine {
namespace {

using namespace matrix;

/// The .kind modifier. The first two pad narrow floats to bytes, and the last three have block scales.
enum class ProductKind : u8 { f8f6f4, mxf8f6f4, mxf4, mxf4nvf4 };

bool is_narrow_float(Element element) { return element >= Element::e2m1 && element <= Element::e5m2; }

bool types_fit_together(const TensorProduct& types, std::optional<ProductKind> kind) {
  const Element a = types.a, b = types.b;
  if (types.d == Element::f64 || a == Element::f64) return !kind && a == types.d && b == a && types.c == a;
  const auto can_hold_sums = [&](Element sum) {
    return is_integer(a) ? sum == Element::s32 : sum == Element::f16 || sum == Element::f32;
  };
  if (!can_hold_sums(types.c) || !can_hold_sums(types.d)) return false;
  if (kind >= ProductKind::mxf4) return a == Element::e2m1 && b == Element::e2m1;
  if (kind) return is_narrow_float(a) && is_narrow_float(b);
  return bits_of(a) == bits_of(b) && is_integer(a) == is_integer(b) && a < Element::f32 && b < Element::f32 &&
         (!is_narrow_float(a) || bits_of(a) == 8);
}

void take_types(Decoder& decoder, std::optional<ProductKind> kind, TensorProduct& tensor) {
  std::vector<Element> named = take_elements(decoder);
  if (tensor.family == Family::wmma && named.size() == 2) named.insert(named.begin() + 1, 2, Element::f16);
  if (named.size() != (kind >= ProductKind::mxf8f6f4 ? 5 : 4)) Decoder::refuse();
  tensor.d = named[0];
  tensor.a = named[1];
  tensor.b = named[2];
  tensor.c = named[3];
  if (named.size() == 5) tensor.scale = named[4];
  if (!types_fit_together(tensor, kind)) Decoder::refuse();
}

void take_block_scales(Decoder& decoder, ProductKind kind, TensorProduct& tensor) {
  decoder.require_one_of({"block_scale"});
  const auto size = decoder.take_one_of({"scale_vec::1X", "scale_vec::2X", "scale_vec::4X"});
  const unsigned usual_blocks = kind == ProductKind::mxf8f6f4 ? 1 : 2;
  tensor.scale_blocks = size ? 1U << *size : usual_blocks;
  const bool has_four = kind == ProductKind::mxf4nvf4 && tensor.scale_blocks == 4;
  const bool exists = (tensor.scale_blocks == usual_blocks || has_four) && tensor.shape.k == 32 * usual_blocks &&
                      (tensor.scale == Element::ue8m0 || (tensor.scale == Element::ue4m3 && has_four));
  if (!exists) Decoder::refuse("no GPU has this combination of shape, kind and scales");
}

void take_options(Decoder& decoder, Product& product) {
  product.tensor.saturates = decoder.take("satfinite");
  if (product.tensor.a == Element::b1) {
    product.counts_differences = decoder.require_one_of({"and", "xor"}) == 1;
    decoder.require_one_of({"popc"});
  }
  if (product.tensor.a == Element::f64) {
    product.rounding = static_cast<Rounding>(decoder.take_one_of({"rn", "rz", "rm", "rp"}).value_or(0));
  }
}

/// Sets the fragments. `shape` is the instruction's, whose k includes the zeros of a sparse A.
void take_layouts(Decoder& decoder, Shape shape, bool pads_to_bytes, Product& product) {
  const TensorProduct& tensor = product.tensor;
  const bool is_wmma = tensor.family == Family::wmma;
  // wmma's fragments are the same whichever way they were loaded.
  const bool a_by_rows = take_row_major(decoder), b_by_rows = take_row_major(decoder);
  const bool quad_pairs = !is_wmma && tensor.a == Element::f16 && shape.m == 8 && shape.n == 8 && shape.k == 4;
  if (!is_wmma && !quad_pairs && (!a_by_rows || b_by_rows)) Decoder::refuse();
  const auto fragment = [&](Role role, Element element) {
    return quad_pairs ? quad_pair_fragment(role, element, role == Role::a ? a_by_rows : b_by_rows)
                      : required_fragment(role, role == Role::a ? tensor.shape : shape, element);
  };
  product.a = fragment(Role::a, pads_to_bytes ? Element::u8 : tensor.a);
  product.b = fragment(Role::b, pads_to_bytes ? Element::u8 : tensor.b);
  product.c = fragment(Role::accumulator, tensor.c);
  product.d = fragment(Role::accumulator, tensor.d);
  product.batches = quad_pairs ? 4 : 1;
}

/// Returns the extra registers of ProductInputs, and sets the indices of a sparse product.
Registers take_extra_operands(Decoder& decoder, bool is_sparse, Product& product) {
  Registers extras;
  std::size_t next = 4;
  if (is_sparse) {
    extras.push_back(decoder.operand(next++));
    const ptx::Operand& selector = decoder.operand(next++);
    if (selector.kind != ptx::Operand::Kind::integer) Decoder::refuse("its sparsity selector is not a constant");
    product.sparse_indices = sparse_indices_of(product.tensor.shape.k, bits_of(product.a.element), selector.value);
    if (!product.is_sparse()) Decoder::refuse("no GPU has this combination of shape, type and sparsity selector");
  }
  for (unsigned factor = 0; factor < 2 && product.tensor.scale_blocks != 0; ++factor) {
    extras.push_back(decoder.operand(next++));
    for (const ptx::Operand& selector : decoder.parts(decoder.operand(next++), 2)) extras.push_back(selector);
  }
  decoder.expect_operands(next);
  return extras;
}

void decode_product(Decoder& decoder, Family family) {
  const Options& options = decoder.program().image.options;
  const bool is_sparse = decoder.take_one_of({"sp", "sp::ordered_metadata"}).has_value();
  std::optional<ProductKind> kind;
  if (const auto choice = decoder.take_one_of({"kind::f8f6f4", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"}))
    kind = static_cast<ProductKind>(*choice);
  const Shape shape = take_shape(decoder);
  if ((is_sparse || kind) && (family != Family::mma || shape.m != 16 || shape.n != 8)) Decoder::refuse();

  Product product{
      {options.gpu.architecture, options.isa, family, {shape.m, shape.n, is_sparse ? shape.k / 2 : shape.k}}};
  // Only sm_120 and its family have .kind, so no other GPU's arithmetic applies to it.
  if (kind) product.tensor.architecture = std::max(product.tensor.architecture, 120);
  take_types(decoder, kind, product.tensor);
  if (kind >= ProductKind::mxf8f6f4) take_block_scales(decoder, *kind, product.tensor);
  take_layouts(decoder, shape, kind && kind < ProductKind::mxf4, product);
  take_options(decoder, product);

  const auto registers = [&](std::size_t operand, Role role, const Fragment& of) {
    Registers all =
        decoder.parts(decoder.operand(operand), family == Family::wmma ? wmma_registers(role, of) : of.registers);
    all.resize(of.registers);
    return all;
  };
  const std::array operands{registers(0, Role::accumulator, product.d), registers(1, Role::a, product.a),
                            registers(2, Role::b, product.b), registers(3, Role::accumulator, product.c),
                            take_extra_operands(decoder, is_sparse, product)};
  emit_whole_warp(decoder, false);
  emit_product(decoder, operands, std::move(product));
}

}  // namespace

void decode_mma(Decoder& decoder) { decode_product(decoder, Family::mma); }

void decode_wmma(Decoder& decoder) {
  if (decoder.take("mma")) return decode_product(decoder, Family::wmma);
  decode_tile_transfer(decoder, decoder.require_one_of({"store", "load"}) == 1);
}

}  // namespace warpgauge::engine
