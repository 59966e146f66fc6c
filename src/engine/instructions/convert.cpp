#include "engine/instructions/convert.hpp"

#include <algorithm>

namespace warpgauge::engine {
namespace {

using ptx::Type;
using s128 = __int128_t;

// Throughout, `type` is the result's and `other_type` the source's. A variant of 1 rounds to a whole number.

s128 clamp_to(s128 value, unsigned bits, bool is_signed) {
  const s128 highest = low_mask(bits - (is_signed ? 1 : 0));
  return std::clamp(value, is_signed ? -highest - 1 : 0, highest);
}

s128 source_integer(u64 value, const ScalarMode& mode) {
  return ptx::is_signed(mode.other_type) ? s128{static_cast<s64>(value)} : s128{value};
}

// .ftz concerns only f32.
u64 source_float(u64 value, FloatFormat format, const ScalarMode& mode) {
  if (!mode.flush || format != formats::f32) return value;
  return format.is_nan(value) ? format.nan() : format.flushed(value);
}

u64 integer_to_integer(const Inputs& in, const ScalarMode& mode) {
  return mode.saturate ? static_cast<u64>(clamp_to(source_integer(in.a, mode), mode.bits(), mode.is_signed())) : in.a;
}

u64 integer_to_float(const Inputs& in, const ScalarMode& mode) {
  const s128 value = source_integer(in.a, mode);
  const FloatFormat format = format_of(mode.type);
  return finish_float(
      soft::from_integer(format, value < 0, static_cast<u64>(value < 0 ? -value : value), mode.rounding), format, mode);
}

u64 float_to_integer(const Inputs& in, const ScalarMode& mode) {
  const FloatFormat format = format_of(mode.other_type);
  if (format.is_nan(in.a)) return mode.other_type == Type::f64 || mode.bits() == 64 ? u64{1} << (mode.bits() - 1) : 0;
  const double whole =
      soft::to_double(format, soft::round_to_integral(format, source_float(in.a, format, mode), mode.rounding));
  return static_cast<u64>(
      clamp_to(static_cast<s128>(std::clamp(whole, -0x1p65, 0x1p65)), mode.bits(), mode.is_signed()));
}

// Conversions to and from f64 keep a NaN's sign and as much of its payload as fits.
u64 converted_nan(u64 value, FloatFormat from, FloatFormat to) {
  if (from != formats::f64 && to != formats::f64) return to.nan();
  const u64 payload = (value & low_mask(from.fraction_bits)) << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
  return (from.is_negative(value) ? to.sign() : 0) | to.infinity() | to.quiet_bit() | payload;
}

u64 float_to_float(const Inputs& in, const ScalarMode& mode) {
  const FloatFormat from = format_of(mode.other_type);
  const bool rounds_to_whole = mode.variant == 1 && !from.is_nan(in.a);
  const u64 value =
      rounds_to_whole ? soft::round_to_integral(from, source_float(in.a, from, mode), mode.rounding) : in.a;
  return convert_float(value, from, format_of(mode.type), mode);
}

// The hardware only moves the bits, so a NaN keeps them.
u64 bfloat_to_float(const Inputs& in, const ScalarMode& mode) { return finish_float(in.a << 16, formats::f32, mode); }

u64 float_to_tf32(const Inputs& in, const ScalarMode& mode) {
  constexpr unsigned shift = formats::f32.fraction_bits - formats::tf32.fraction_bits;
  const bool truncates_nan = mode.rounding == Rounding::nearest_away && formats::f32.is_nan(in.a);
  return (truncates_nan ? in.a >> shift : float_to_float(in, mode)) << shift;
}

// The variant is the width of each of the two; `c` fills what they leave.
u64 pack_integers(const Inputs& in, const ScalarMode& mode) {
  const unsigned bits = mode.variant;
  const auto part = [&](u64 value) {
    return static_cast<u64>(clamp_to(static_cast<s64>(value), bits, mode.is_signed())) & low_mask(bits);
  };
  return (in.c << bits | part(in.a)) << bits | part(in.b);
}

void decode_pack(Decoder& decoder) {
  const std::size_t choice = decoder.require_one_of({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  const ScalarMode mode{.type = choice % 2 == 0 ? Type::u32 : Type::s32, .variant = 2U << (choice / 2)};
  if (!decoder.take("sat") || !decoder.take("s32")) Decoder::refuse();
  if (decoder.take("b32"))
    return emit_scalar(decoder, pack_integers, mode, Type::u32, {Type::s32, Type::s32, Type::b32});
  emit_scalar(decoder, pack_integers, mode, Type::u32, {Type::s32, Type::s32});
}

bool is_pair(Type type) { return unpacked(type) != type || type == Type::e4m3x2 || type == Type::e5m2x2; }

ScalarFunction choose(const ScalarMode& mode) {
  const Type to = mode.type;
  const Type from = mode.other_type;
  if (is_pair(from) || is_pair(to)) Decoder::refuse();
  if (from == Type::tf32 || (to == Type::tf32 && from != Type::f32)) Decoder::refuse();
  if (!ptx::is_float(from)) return ptx::is_float(to) ? integer_to_float : integer_to_integer;
  if (!ptx::is_float(to)) return float_to_integer;
  return to == Type::tf32 ? float_to_tf32 : to == Type::f32 && from == Type::bf16 ? bfloat_to_float : float_to_float;
}

}  // namespace

u64 convert_float(u64 value, FloatFormat from, FloatFormat to, const ScalarMode& mode) {
  value = source_float(value, from, mode);
  if (from.is_nan(value)) return mode.saturate ? 0 : converted_nan(value, from, to);
  u64 result = soft::convert(to, from, value, mode.rounding);
  if (mode.finite && to.is_infinite(result)) result = (result & to.sign()) | to.largest();
  ScalarMode finishing = mode;
  finishing.flush &= to == formats::f32;
  return finish_float(result, to, finishing);
}

void decode_convert(Decoder& decoder) {
  decoder.classify(InstructionClass::conversion);
  if (decoder.take("pack")) return decode_pack(decoder);
  if (decode_packed_convert(decoder)) return;
  ScalarMode mode{.type = decoder.take_type(), .other_type = decoder.take_type()};
  for (const Type type : {mode.type, mode.other_type}) {
    if (type == Type::pred || type == Type::b128 || type >= Type::texref) Decoder::refuse();
  }
  if (const auto whole = decoder.take_one_of({"rni", "rzi", "rmi", "rpi"})) {
    mode.rounding = static_cast<Rounding>(*whole);
    mode.variant = 1;
  } else {
    mode.rounding =
        decoder.take("rna") ? Rounding::nearest_away : take_rounding(decoder).value_or(Rounding::nearest_even);
  }
  mode.flush = decoder.take("ftz");
  mode.saturate = decoder.take("sat");
  mode.relu = decoder.take("relu");
  mode.finite = decoder.take("satfinite");
  const ScalarFunction function = choose(mode);
  if (function == integer_to_integer) decoder.info().flow = UndefinedFlow::copy;
  emit_scalar(decoder, function, mode, mode.type, {mode.other_type});
}

}  // namespace warpgauge::engine
