// mma and wmma.mma.

#include "engine/matrix/instructions.hpp"
#include "engine/matrix/modifiers.hpp"

namespace warpgauge::engine {
namespace {

using namespace matrix;

struct Types {
  Element d, a, b, c;

  [[nodiscard]] bool fit_together() const {
    if (d == Element::f64 || a == Element::f64) return a == d && b == d && c == d;
    if (bits_of(a) != bits_of(b) || is_integer(a) != is_integer(b) || a >= Element::f32 || b >= Element::f32)
      return false;
    const auto can_hold_sums = [&](Element sum) {
      return is_integer(a) ? sum == Element::s32 : sum == Element::f16 || sum == Element::f32;
    };
    return can_hold_sums(c) && can_hold_sums(d);
  }
};

Types take_types(Decoder& decoder, bool is_wmma) {
  std::vector<Element> named = take_elements(decoder);
  if (is_wmma && named.size() == 2) named.insert(named.begin() + 1, 2, Element::f16);
  if (named.size() != 4) Decoder::refuse();
  const Types types{named[0], named[1], named[2], named[3]};
  if (!types.fit_together()) Decoder::refuse();
  return types;
}

void take_options(Decoder& decoder, Product& product) {
  product.saturates = decoder.take("satfinite");
  if (product.a.element == Element::b1) {
    product.counts_differences = decoder.require_one_of({"and", "xor"}) == 1;
    decoder.require_one_of({"popc"});
  }
  if (product.a.element == Element::f64) {
    product.rounding = static_cast<Rounding>(decoder.take_one_of({"rn", "rz", "rm", "rp"}).value_or(0));
  }
}

void decode_product(Decoder& decoder, bool is_wmma) {
  if (decoder.take_starting_with("sp")) Decoder::refuse("it is sparse");
  decoder.expect_operands(4);
  const Shape shape = take_shape(decoder);
  const Types types = take_types(decoder, is_wmma);
  // wmma's fragments are the same whichever way they were loaded.
  const bool a_by_rows = take_row_major(decoder), b_by_rows = take_row_major(decoder);
  const bool quad_pairs = !is_wmma && types.a == Element::f16 && shape.m == 8 && shape.n == 8 && shape.k == 4;
  if (!is_wmma && !quad_pairs && (!a_by_rows || b_by_rows)) Decoder::refuse();
  const auto fragment = [&](Role role, Element element) {
    return quad_pairs ? quad_pair_fragment(role, element, role == Role::a ? a_by_rows : b_by_rows)
                      : required_fragment(role, shape, element);
  };
  Product product{shape,
                  fragment(Role::a, types.a),
                  fragment(Role::b, types.b),
                  fragment(Role::accumulator, types.c),
                  fragment(Role::accumulator, types.d),
                  quad_pairs ? 4U : 1U};
  take_options(decoder, product);

  const auto registers = [&](std::size_t operand, Role role, const Fragment& of) {
    Registers all = decoder.parts(decoder.operand(operand), is_wmma ? wmma_registers(role, of) : of.registers);
    all.resize(of.registers);
    return all;
  };
  const std::array operands{registers(0, Role::accumulator, product.d), registers(1, Role::a, product.a),
                            registers(2, Role::b, product.b), registers(3, Role::accumulator, product.c)};
  emit_whole_warp(decoder, false);
  emit_product(decoder, operands, std::move(product));
}

}  // namespace

void decode_mma(Decoder& decoder) { decode_product(decoder, false); }

void decode_wmma(Decoder& decoder) {
  if (decoder.take("mma")) return decode_product(decoder, true);
  decode_tile_transfer(decoder, decoder.require_one_of({"store", "load"}) == 1);
}

}  // namespace warpgauge::engine
