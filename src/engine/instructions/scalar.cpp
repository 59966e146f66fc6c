#include "engine/instructions/scalar.hpp"

#include "engine/run/warp.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Type;

struct Extension {
  u8 bits = 64;
  bool is_signed = false;

  Extension() = default;
  explicit Extension(Type type) : bits(8 * std::min(ptx::size_of(type), 8U)), is_signed(ptx::is_signed(type)) {}
  u64 operator()(u64 value) const {
    return is_signed ? static_cast<u64>(sign_extend(value, bits)) : value & low_mask(bits);
  }
};

struct Scalar {
  ScalarFunction function = nullptr;
  ScalarMode mode;
  unsigned parts = 1;
  std::array<Extension, 5> extensions;  ///< The result's, then the inputs'.
};

void run_scalar(Warp& warp, const Op& op) {
  const auto& scalar = op.detail<Scalar>();
  const std::vector<Operand>& operands = op.info->operands;
  for (const unsigned lane : EachLane(warp.active)) {
    u64 result = 0;
    for (unsigned part = 0; part < scalar.parts; ++part) {
      std::array<u64, 5> values{};
      for (std::size_t i = 1; i < operands.size(); ++i)
        values[i] = scalar.extensions[i](warp.get(operands[i], lane) >> (16 * part));
      const u64 value = scalar.function({values[1], values[2], values[3], values[4]}, scalar.mode);
      result |= scalar.parts == 1 ? scalar.extensions[0](value) : (value & 0xffff) << (16 * part);
    }
    warp.set(operands[0], lane, result);
  }
}

// Declares the operands, and gives the general handler.
Handler declare(Decoder& decoder, Scalar scalar, const TypedOperand& result, const std::vector<TypedOperand>& inputs) {
  const auto extension = [&](Type type) { return Extension(scalar.parts == 1 ? type : unpacked(type)); };
  decoder.write(result.operand, result.type);
  scalar.extensions[0] = extension(result.type);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    decoder.read(inputs[i].operand, inputs[i].type);
    scalar.extensions[i + 1] = extension(inputs[i].type);
  }
  decoder.attach(scalar);
  return step<run_scalar>;
}

void emit_whole(Decoder& decoder, ScalarFunction function, const ScalarMode& mode, Type result,
                const std::vector<Type>& types) {
  decoder.expect_operands(types.size() + 1);
  std::vector<TypedOperand> inputs;
  inputs.reserve(types.size());
  for (const Type type : types) inputs.push_back({decoder.operand(inputs.size() + 1), type});
  Scalar scalar{function, mode};
  if (unpacked(mode.type) != mode.type && ptx::size_of(mode.type) == 4 && decoder.opcode() != "cvt") {
    scalar.parts = 2;
    scalar.mode.type = unpacked(mode.type);
  }
  const Handler general = declare(decoder, scalar, {decoder.operand(0), result}, inputs);
  decoder.emit(decoder.vectorized(decoder.instruction().form(), general));
}

}  // namespace

void emit_scalar(Decoder& decoder, ScalarFunction function, const ScalarMode& mode, Type result,
                 std::initializer_list<Type> inputs) {
  emit_whole(decoder, function, mode, result, inputs);
}

void emit_scalar(Decoder& decoder, ScalarFunction function, const ScalarMode& mode, std::size_t input_count) {
  emit_whole(decoder, function, mode, mode.type, std::vector<Type>(input_count, mode.type));
}

void emit_scalar_step(Decoder& decoder, ScalarFunction function, const ScalarMode& mode, const TypedOperand& result,
                      std::initializer_list<TypedOperand> inputs, std::string_view vector_name) {
  decoder.emit(decoder.vectorized(vector_name, declare(decoder, {function, mode}, result, inputs)));
}

FloatFormat format_of(Type type) {
  switch (unpacked(type)) {
    case Type::f16:
      return formats::f16;
    case Type::bf16:
      return formats::bf16;
    case Type::tf32:
      return formats::tf32;
    case Type::f64:
      return formats::f64;
    case Type::e4m3x2:
      return formats::e4m3;
    case Type::e5m2x2:
      return formats::e5m2;
    default:
      return formats::f32;
  }
}

Type unpacked(Type type) {
  switch (type) {
    case Type::f16x2:
      return Type::f16;
    case Type::bf16x2:
      return Type::bf16;
    case Type::u16x2:
      return Type::u16;
    case Type::s16x2:
      return Type::s16;
    default:
      return type;
  }
}

std::optional<Rounding> take_rounding(Decoder& decoder) {
  const auto choice = decoder.take_one_of({"rn", "rz", "rm", "rp"});
  if (!choice) return std::nullopt;
  return static_cast<Rounding>(*choice);
}

u64 finish_float(u64 value, FloatFormat format, const ScalarMode& mode) {
  if (format.is_nan(value)) return mode.saturate ? 0 : value;
  if (mode.flush) value = format.flushed(value);
  if ((mode.saturate || mode.relu) && format.is_negative(value)) return 0;
  return mode.saturate ? std::min(value, format.one()) : value;
}

}  // namespace warpgauge::engine
