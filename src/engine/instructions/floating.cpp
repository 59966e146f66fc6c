// Floating-point arithmetic that is rounded exactly.

#include "engine/instructions/floating.hpp"

#include <cfenv>

#include "engine/instructions/scalar.hpp"
#include "engine/numeric/nan.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Type;

// An operation on inputs that .ftz has been applied to.
using Operation = u64 (*)(FloatFormat, const Inputs&, const ScalarMode&);

template <Operation operation>
u64 finished(const Inputs& in, const ScalarMode& mode) {
  const FloatFormat format = format_of(mode.type);
  const Inputs flushed{format.flushed(in.a), format.flushed(in.b), format.flushed(in.c)};
  return finish_float(operation(format, mode.flush ? flushed : in, mode), format, mode);
}

// .ftz judges a result before it is rounded to a subnormal's fewer digits, which could lift it to the least normal.
// Twice the result shows that, and for these operations doubling `a` and `c` gives it.
template <Operation operation>
u64 flushed_early(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  const u64 result = operation(format, in, mode);
  const u64 least_normal = u64{1} << format.fraction_bits;
  if (!mode.flush || format.magnitude(result) != least_normal) return result;
  const auto doubled = [&](u64 value) { return soft::add(format, value, value, Rounding::nearest_even); };
  const bool is_tiny =
      format.magnitude(operation(format, {doubled(in.a), in.b, doubled(in.c)}, mode)) < 2 * least_normal;
  return is_tiny ? result & format.sign() : result;
}

u64 add(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  return with_gpu_nan(format, soft::add(format, in.a, in.b, mode.rounding), in.b, in.a);
}
u64 subtract(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  return with_gpu_nan(format, soft::add(format, in.a, in.b ^ format.sign(), mode.rounding), in.b, in.a);
}
u64 multiply(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  return with_gpu_nan(format, soft::multiply(format, in.a, in.b, mode.rounding), in.b, in.a);
}
u64 multiply_add(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  return with_gpu_nan(format, soft::fused_multiply_add(format, in.a, in.b, in.c, mode.rounding), in.b, in.c, in.a);
}
u64 divide(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  return with_gpu_nan(format, soft::divide(format, in.a, in.b, mode.rounding), in.a, in.b);
}
u64 reciprocal(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  return divide(format, {format.one(), in.a}, mode);
}
u64 square_root(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  return with_gpu_nan(format, soft::square_root(format, in.a, mode.rounding), in.a);
}
u64 absolute(FloatFormat format, const Inputs& in, const ScalarMode&) {
  return with_gpu_nan(format, format.magnitude(in.a), in.a);
}
u64 negate(FloatFormat format, const Inputs& in, const ScalarMode&) {
  return with_gpu_nan(format, in.a ^ format.sign(), in.a);
}
u64 copy_sign(FloatFormat format, const Inputs& in, const ScalarMode&) {
  return (in.a & format.sign()) | format.magnitude(in.b);
}

u64 extreme(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  const bool by_magnitude = (mode.variant & (xor_sign | of_magnitudes)) != 0;
  const u64 a = by_magnitude ? format.magnitude(in.a) : in.a;
  const u64 b = by_magnitude ? format.magnitude(in.b) : in.b;
  const bool gives_nan =
      (mode.variant & keeps_nan) != 0 ? format.is_nan(a) || format.is_nan(b) : format.is_nan(a) && format.is_nan(b);
  if (gives_nan) return with_gpu_nan(format, format.nan(), b, a);
  // In this order -0 is below +0.
  const auto rank = [&](u64 value) {
    return format.is_negative(value) ? ~static_cast<s64>(format.magnitude(value)) : static_cast<s64>(value);
  };
  const bool takes_b =
      format.is_nan(a) || (!format.is_nan(b) && (rank(a) < rank(b)) == ((mode.variant & wants_maximum) != 0));
  return (takes_b ? b : a) | ((mode.variant & xor_sign) != 0 ? (in.a ^ in.b) & format.sign() : 0);
}

// The form of sm_100 with three inputs. Its .abs compares and returns magnitudes.
u64 extreme_of_three(FloatFormat format, const Inputs& in, const ScalarMode& mode) {
  return extreme(format, {extreme(format, in, mode), in.c}, mode);
}

// Runs an f32 operation on both halves of 64-bit operands.
template <ScalarFunction function>
u64 on_both_floats(const Inputs& in, const ScalarMode& mode) {
  constexpr u64 low = 0xffffffff;
  return (function({in.a & low, in.b & low, in.c & low}, mode) & low) |
         function({in.a >> 32, in.b >> 32, in.c >> 32}, mode) << 32;
}

// Runs an f32 operation whose first `count` inputs have the narrower `other_type`.
template <ScalarFunction function, unsigned count>
u64 on_widened(const Inputs& in, const ScalarMode& mode) {
  const auto widen = [&](u64 value) {
    return soft::convert(formats::f32, format_of(mode.other_type), value, mode.rounding);
  };
  return function({widen(in.a), count == 2 ? widen(in.b) : in.b, in.c}, mode);
}

// The variant counts through finite, infinite, number, notanumber, normal and subnormal. Zero counts as normal.
u64 test_property(const Inputs& in, const ScalarMode& mode) {
  const FloatFormat format = format_of(mode.type);
  const bool nan = format.is_nan(in.a);
  const bool finite = !nan && !format.is_infinite(in.a);
  const std::array<bool, 6> properties{
      finite, format.is_infinite(in.a), !nan, nan, finite && !format.is_subnormal(in.a), format.is_subnormal(in.a)};
  return properties[mode.variant] ? 1 : 0;
}

// The detail is the vectorized handler of the .rn form, and the mode is the host's rounding mode to run it in.
const Op* run_in_rounding_mode(Warp& warp, const Op* op) {
  std::fesetround(static_cast<int>(op->mode));
  const Op* next = op->detail<Handler>()(warp, op);
  std::fesetround(FE_TONEAREST);
  return next;
}

bool emit_in_rounding_mode(Decoder& decoder, const ScalarMode& mode, std::size_t inputs) {
  const bool is_plain =
      decoder.instruction().modifiers.size() == 2 && (mode.type == Type::f32 || mode.type == Type::f64);
  if (mode.rounding == Rounding::nearest_even || !is_plain) return false;
  const Handler general = run_in_rounding_mode;  // A sentinel that means there is no vectorized handler.
  const Handler nearest = decoder.vectorized(decoder.opcode() + ".rn." + std::string(ptx::name_of(mode.type)), general);
  if (nearest == general) return false;
  decoder.expect_operands(inputs + 1);
  decoder.write(decoder.operand(0), mode.type);
  for (std::size_t i = 1; i <= inputs; ++i) decoder.read(decoder.operand(i), mode.type);
  decoder.op().mode = mode.rounding == Rounding::toward_zero ? FE_TOWARDZERO
                      : mode.rounding == Rounding::down      ? FE_DOWNWARD
                                                             : FE_UPWARD;
  decoder.attach(nearest);
  decoder.emit(run_in_rounding_mode);
  return true;
}

void decode_float_pair(Decoder& decoder) {
  ScalarMode mode{.type = Type::f32};
  mode.rounding = take_rounding(decoder).value_or(Rounding::nearest_even);
  mode.flush = decoder.take("ftz");
  const std::string& opcode = decoder.opcode();
  decoder.classify(InstructionClass::floating, opcode == "fma" ? 4 : 2);
  constexpr Type pair = Type::b64;
  if (opcode == "add") return emit_scalar(decoder, on_both_floats<finished<add>>, mode, pair, {pair, pair});
  if (opcode == "sub") return emit_scalar(decoder, on_both_floats<finished<subtract>>, mode, pair, {pair, pair});
  if (opcode == "mul")
    return emit_scalar(decoder, on_both_floats<finished<flushed_early<multiply>>>, mode, pair, {pair, pair});
  if (opcode != "fma") Decoder::refuse();
  emit_scalar(decoder, on_both_floats<finished<flushed_early<multiply_add>>>, mode, pair, {pair, pair, pair});
}

void decode_mixed_precision(Decoder& decoder, const ScalarMode& mode) {
  const std::string& opcode = decoder.opcode();
  const Type narrow = mode.other_type;
  decoder.classify(InstructionClass::floating, opcode == "fma" ? 2 : 1);
  if (opcode == "add") return emit_scalar(decoder, on_widened<finished<add>, 1>, mode, Type::f32, {narrow, Type::f32});
  if (opcode == "sub")
    return emit_scalar(decoder, on_widened<finished<subtract>, 1>, mode, Type::f32, {narrow, Type::f32});
  if (opcode != "fma") Decoder::refuse();
  emit_scalar(decoder, on_widened<finished<multiply_add>, 2>, mode, Type::f32, {narrow, narrow, Type::f32});
}

}  // namespace

u32 float_extreme(u32 a, u32 b, u32 flags) { return extreme(formats::f32, {a, b}, {.variant = flags}); }

void decode_floating(Decoder& decoder) {
  if (decoder.take("f32x2")) return decode_float_pair(decoder);
  const std::string& opcode = decoder.opcode();
  ScalarMode mode{.type = decoder.take_type({Type::f16, Type::f16x2, Type::bf16, Type::bf16x2, Type::f32, Type::f64})};
  mode.rounding = take_rounding(decoder).value_or(Rounding::nearest_even);
  mode.saturate = decoder.take("sat");
  if (const auto narrow = mode.type == Type::f32 ? decoder.take_one_of({"f16", "bf16"}) : std::nullopt) {
    mode.other_type = *narrow == 0 ? Type::f16 : Type::bf16;
    return decode_mixed_precision(decoder, mode);
  }
  mode.flush = decoder.take("ftz");
  mode.relu = decoder.take("relu");
  const auto emit = [&](ScalarFunction function, std::size_t inputs, u32 flops) {
    decoder.classify(InstructionClass::floating, unpacked(mode.type) == mode.type ? flops : 2 * flops);
    if (!emit_in_rounding_mode(decoder, mode, inputs)) emit_scalar(decoder, function, mode, inputs);
  };
  if (opcode == "add") return emit(finished<add>, 2, 1);
  if (opcode == "sub") return emit(finished<subtract>, 2, 1);
  if (opcode == "mul") return emit(finished<flushed_early<multiply>>, 2, 1);
  if (opcode == "fma" || opcode == "mad") return emit(finished<flushed_early<multiply_add>>, 3, 2);
  if (opcode == "div") return emit(finished<flushed_early<divide>>, 2, 1);
  if (opcode == "rcp") return emit(finished<reciprocal>, 1, 1);
  if (opcode == "sqrt") return emit(finished<square_root>, 1, 1);
  if (opcode == "abs") return emit(finished<absolute>, 1, 0);
  if (opcode == "neg") return emit(finished<negate>, 1, 0);
  if (opcode == "copysign") return emit(finished<copy_sign>, 2, 0);
  if (opcode == "min" || opcode == "max") {
    if (opcode == "max") mode.variant |= wants_maximum;
    if (decoder.take("NaN")) mode.variant |= keeps_nan;
    if (decoder.instruction().operands.size() == 4) {
      if (decoder.take("abs")) mode.variant |= of_magnitudes;
      decoder.classify(InstructionClass::floating, 0);
      // The handlers that have the form's own name take two inputs.
      return emit_scalar_step(
          decoder, finished<extreme_of_three>, mode, {decoder.operand(0), mode.type},
          {{decoder.operand(1), mode.type}, {decoder.operand(2), mode.type}, {decoder.operand(3), mode.type}},
          decoder.instruction().form() + ".three");
    }
    if (decoder.take("xorsign") && decoder.take("abs")) mode.variant |= xor_sign;
    return emit(finished<extreme>, 2, 0);
  }
  if (opcode != "testp") Decoder::refuse();
  mode.variant = decoder.require_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  decoder.classify(InstructionClass::floating);
  emit_scalar(decoder, test_property, mode, Type::pred, {mode.type});
}

}  // namespace warpgauge::engine
