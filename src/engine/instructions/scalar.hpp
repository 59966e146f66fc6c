#pragma once

// Instructions whose every lane computes one result from its own inputs. Each has one general definition, run lane by
// lane; where vector/ has a handler for the exact form, that runs instead.

#include <initializer_list>

#include "engine/numeric/soft_float.hpp"
#include "engine/program/decoder.hpp"

namespace warpgauge::engine {

struct ScalarMode {
  ptx::Type type = ptx::Type::b32;
  ptx::Type other_type = ptx::Type::b32;
  Rounding rounding = Rounding::nearest_even;
  u32 variant = 0;
  bool flush = false;  ///< .ftz
  bool saturate = false;
  bool relu = false;
  bool finite = false;  ///< .satfinite

  [[nodiscard]] unsigned bits() const { return 8 * ptx::size_of(type); }
  [[nodiscard]] bool is_signed() const { return ptx::is_signed(type); }
};

/// Signed integers are sign-extended, and all else zero-extended.
struct Inputs {
  u64 a, b, c, d;
};

/// Bits beyond the result's type are dropped.
using ScalarFunction = u64 (*)(const Inputs&, const ScalarMode&);

struct TypedOperand {
  const ptx::Operand& operand;
  ptx::Type type;
};

/// For `op result, inputs...` as the instruction has them. A packed type runs the function on each half.
void emit_scalar(Decoder& decoder, ScalarFunction function, const ScalarMode& mode, ptx::Type result,
                 std::initializer_list<ptx::Type> inputs);
/// The same where the result and all `input_count` inputs have the mode's type.
void emit_scalar(Decoder& decoder, ScalarFunction function, const ScalarMode& mode, std::size_t input_count);
/// For one step of an instruction that takes several.
void emit_scalar_step(Decoder& decoder, ScalarFunction function, const ScalarMode& mode, const TypedOperand& result,
                      std::initializer_list<TypedOperand> inputs, std::string_view vector_name = {});

/// Of a float type, or of one part of a packed one.
FloatFormat format_of(ptx::Type type);
/// The type of each half; the type itself if it is not packed.
ptx::Type unpacked(ptx::Type type);
/// .rn, .rz, .rm or .rp
std::optional<Rounding> take_rounding(Decoder& decoder);
/// Applies .ftz, .sat and .relu to a result.
u64 finish_float(u64 value, FloatFormat format, const ScalarMode& mode);

}  // namespace warpgauge::engine
