// cvt to the packed types, which hold two or four narrow floats. The first input, or the upper element of a packed
// input, goes to the upper end of the result.

#include <algorithm>
#include <cmath>

#include "engine/instructions/convert.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Type;

/// ue8m0 is only an exponent, with no sign and no zero, so the functions of FloatFormat do not apply to it.
constexpr FloatFormat exponent_only{8, 0};

struct PackedType {
  std::string_view name;
  FloatFormat format;
  unsigned count;
  unsigned slot_bits;  ///< A 6-bit float takes a byte.

  [[nodiscard]] Type register_type() const {
    const unsigned bits = count * slot_bits;
    return bits == 8 ? Type::b8 : bits == 16 ? Type::b16 : count == 1 ? Type::f32 : Type::b32;
  }
};

/// The first is only ever a source.
constexpr auto packed_types = std::to_array<PackedType>({
    {"f32", formats::f32, 1, 32},
    {"f16x2", formats::f16, 2, 16},
    {"bf16x2", formats::bf16, 2, 16},
    {"e4m3x2", formats::e4m3, 2, 8},
    {"e5m2x2", formats::e5m2, 2, 8},
    {"e2m3x2", formats::e2m3, 2, 8},
    {"e3m2x2", formats::e3m2, 2, 8},
    {"e2m1x2", formats::e2m1, 2, 4},
    {"ue8m0x2", exponent_only, 2, 8},
    {"e4m3x4", formats::e4m3, 4, 8},
    {"e5m2x4", formats::e5m2, 4, 8},
    {"e2m3x4", formats::e2m3, 4, 8},
    {"e3m2x4", formats::e3m2, 4, 8},
    {"e2m1x4", formats::e2m1, 4, 4},
});

// The mode's variant holds the positions in that table of the result's type and, in its second byte, the source's.
const PackedType& packed_result(const ScalarMode& mode) { return packed_types[mode.variant & 0xff]; }
const PackedType& packed_source(const ScalarMode& mode) { return packed_types[mode.variant >> 8]; }

/// The sign is ignored, and whatever is below 2^-127 becomes that.
u64 to_exponent(u64 value, FloatFormat from, const ScalarMode& mode) {
  constexpr u64 nan = 0xff;
  if (from.is_nan(value)) return nan;
  const u64 magnitude = from.magnitude(value), least = from.quiet_bit();
  const bool rounds_up =
      mode.rounding == Rounding::up && magnitude > least && (magnitude & low_mask(from.fraction_bits)) != 0;
  return std::min((magnitude >> from.fraction_bits) + (rounds_up ? 1 : 0), mode.finite ? nan - 1 : nan);
}

u64 from_exponent(u64 value, FloatFormat to) {
  return value == 0xff ? to.nan() : soft::from_double(to, std::ldexp(1.0, static_cast<int>(value) - 127));
}

u64 convert_element(u64 value, const ScalarMode& mode) {
  const FloatFormat from = packed_source(mode).format, to = packed_result(mode).format;
  if (from == exponent_only) return from_exponent(value, to);
  return to == exponent_only ? to_exponent(value, from, mode) : convert_float(value, from, to, mode);
}

u64 two_floats_to_pair(const Inputs& in, const ScalarMode& mode) {
  return convert_element(in.a, mode) << packed_result(mode).slot_bits | convert_element(in.b, mode);
}

u64 pair_to_pair(const Inputs& in, const ScalarMode& mode) {
  const unsigned bits = packed_source(mode).slot_bits;
  return two_floats_to_pair({in.a >> bits, in.a & low_mask(bits)}, mode);
}

/// .rs adds `count` random bits to the first bits that the result has no room for, and then truncates.
u64 round_stochastically(u64 value, u64 random, int count, const ScalarMode& mode) {
  const FloatFormat to = packed_result(mode).format;
  const double magnitude = std::abs(soft::to_double(formats::f32, value));
  if (magnitude != 0 && std::isfinite(magnitude)) {
    const int last_bit = std::max(std::ilogb(magnitude), 1 - to.bias()) - to.fraction_bits;
    const double units =
        std::ldexp(magnitude, -last_bit) + std::ldexp(static_cast<double>(random & low_mask(count)), -count);
    value = (value & formats::f32.sign()) | soft::from_double(formats::f32, std::ldexp(std::trunc(units), last_bit));
  }
  return convert_element(value, mode);
}

/// `c` holds the random bits of `a` in its upper half, and those of `b` in its lower half.
u64 stochastic_pair(const Inputs& in, const ScalarMode& mode) {
  const int count = formats::f32.fraction_bits - packed_result(mode).format.fraction_bits;
  return round_stochastically(in.a, in.c >> 16, count, mode) << 16 | round_stochastically(in.b, in.c, count, mode);
}

/// Converts the first two of four floats, or the last two, which it appends to the first two in `d`. The manual says
/// which two bytes of `c` a pair uses. It does not say how the pair shares them, and here each float takes one.
template <bool is_first>
u64 stochastic_half_of_four(const Inputs& in, const ScalarMode& mode) {
  const unsigned bits = packed_result(mode).slot_bits;
  const unsigned distance = bits == 4 ? 16 : 8, start = !is_first ? 0 : bits == 4 ? 8 : 16;
  return (in.d << bits | round_stochastically(in.a, in.c >> (start + distance), 8, mode)) << bits |
         round_stochastically(in.b, in.c >> start, 8, mode);
}

void emit_stochastic(Decoder& decoder, const ScalarMode& mode) {
  const PackedType& to = packed_result(mode);
  if (packed_source(mode).count != 1 || (to.count == 2 && to.slot_bits != 16)) Decoder::refuse();
  if (to.count == 2) return emit_scalar(decoder, stochastic_pair, mode, Type::b32, {Type::f32, Type::f32, Type::b32});
  decoder.expect_operands(3);
  const std::vector<ptx::Operand> floats = decoder.parts(decoder.operand(1), 4);
  const ptx::Operand upper = decoder.temporary(Type::b32);
  const TypedOperand random{decoder.operand(2), Type::b32};
  emit_scalar_step(decoder, stochastic_half_of_four<true>, mode, {upper, Type::b32},
                   {{floats[0], Type::f32}, {floats[1], Type::f32}, random});
  emit_scalar_step(decoder, stochastic_half_of_four<false>, mode, {decoder.operand(0), to.register_type()},
                   {{floats[2], Type::f32}, {floats[3], Type::f32}, random, {upper, Type::b32}});
}

}  // namespace

bool decode_packed_convert(Decoder& decoder) {
  std::vector<u32> types;
  for (const std::string& modifier : decoder.instruction().modifiers) {
    const auto* type = std::ranges::find(packed_types, modifier, &PackedType::name);
    if (type != packed_types.end()) types.push_back(type - packed_types.begin());
  }
  if (types.size() != 2 || types[0] == 0) return false;
  ScalarMode mode{.variant = types[0] | types[1] << 8};
  const PackedType &to = packed_result(mode), &from = packed_source(mode);
  decoder.take(to.name);
  decoder.take(from.name);
  mode.relu = decoder.take("relu");
  mode.finite = decoder.take("satfinite");
  if (decoder.take("rs")) {
    emit_stochastic(decoder, mode);
    return true;
  }
  mode.rounding = take_rounding(decoder).value_or(Rounding::nearest_even);
  mode.flush = decoder.take("ftz");
  const bool can_make_exponents = from.format.exponent_bits == 8 && from.format != exponent_only && !mode.relu &&
                                  (mode.rounding == Rounding::toward_zero || mode.rounding == Rounding::up);
  if (to.count == 4 || from.count == 4 || (to.format == exponent_only && !can_make_exponents)) Decoder::refuse();
  if (from.count == 1) {
    emit_scalar(decoder, two_floats_to_pair, mode, to.register_type(), {Type::f32, Type::f32});
  } else {
    emit_scalar(decoder, pair_to_pair, mode, to.register_type(), {from.register_type()});
  }
  return true;
}

}  // namespace warpgauge::engine
