// Operands beyond the H100's recording: the general definitions against MPFR, and the vectorized ones against those.

#include <fmt/core.h>
#include <mpfr.h>

#include <cmath>
#include <functional>
#include <random>
#include <sstream>

#include "engine/instructions/scalar.hpp"
#include "engine/vector/table.hpp"
#include "forms.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Type;

// Random bits seldom give ties, cancellation, subnormals or small counts, so most values are bent toward those.
u64 draw(Type type, u64 previous, std::mt19937_64& random) {
  const unsigned bits = 8 * ptx::size_of(type);
  u64 value = random();
  if (random() % 2 == 0) value = random() % 2 == 0 ? value << random() % bits : ~(value << random() % bits);
  if (random() % 8 == 0) return (previous ^ (random() % 2) << (bits - 1)) + random() % 3 - 1;
  if (!ptx::is_float(type)) return random() % 2 == 0 ? value : static_cast<u64>(sign_extend(value, 1 + random() % 12));
  const FloatFormat format = format_of(type);
  const u64 top = low_mask(format.exponent_bits);
  const std::array<u64, 6> exponents{random(),
                                     random() % 3,
                                     top - random() % 3,
                                     top / 2 + random() % 9 - 4,
                                     top / 2 + random() % 67 - 30,
                                     top / 4 + random() % 5};
  if (random() % 16 == 0) value &= ~low_mask(format.fraction_bits);
  return (value & ~format.infinity()) | (exponents[random() % exponents.size()] & top) << format.fraction_bits;
}

std::vector<Operands> draw_rows(const std::string& form, std::size_t count) {
  std::mt19937_64 random(std::hash<std::string>()(form));
  const Signature signature = signature_of(form);
  std::vector<Operands> rows(count);
  for (Operands& row : rows) {
    for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
      const Type type = signature.inputs[i];
      row[i] = type == Type::pred ? random()
                                  : draw(type, i == 0 ? 0 : row[i - 1], random) & low_mask(8 * ptx::size_of(type));
    }
  }
  return rows;
}

// Not through the engine's own conversion.
long double value_of(u64 bits, Type type) {
  if (!ptx::is_float(type))
    return ptx::is_signed(type) ? static_cast<long double>(sign_extend(bits, 8 * ptx::size_of(type))) : bits;
  const FloatFormat format = format_of(type);
  const auto exponent = static_cast<int>(format.magnitude(bits) >> format.fraction_bits);
  const u64 significand = (bits & low_mask(format.fraction_bits)) | u64{exponent != 0} << format.fraction_bits;
  const long double finite =
      std::ldexp(static_cast<long double>(significand), std::max(exponent, 1) - format.bias() - format.fraction_bits);
  return (format.is_negative(bits) ? -1 : 1) * (format.is_nan(bits)        ? NAN
                                                : format.is_infinite(bits) ? INFINITY
                                                                           : finite);
}

using MpfrOperation = std::function<int(mpfr_ptr, mpfr_ptr, mpfr_ptr, mpfr_ptr, mpfr_rnd_t)>;

long double by_mpfr(const MpfrOperation& operation, const Signature& signature, const Operands& row,
                    mpfr_rnd_t rounding) {
  const FloatFormat format = format_of(signature.result);
  MPFR_DECL_INIT(a, 64);
  MPFR_DECL_INIT(b, 64);
  MPFR_DECL_INIT(c, 64);
  mpfr_t result;
  const std::array<mpfr_ptr, 3> inputs{a, b, c};
  for (std::size_t i = 0; i < signature.inputs.size(); ++i)
    mpfr_set_ld(inputs[i], value_of(row[i], signature.inputs[i]), MPFR_RNDN);
  mpfr_init2(result, format.fraction_bits + 1);
  const int inexact = operation(result, a, b, c, rounding);
  mpfr_set_emin(2 - format.bias() - format.fraction_bits);
  mpfr_set_emax(format.bias() + 1);
  mpfr_subnormalize(result, mpfr_check_range(result, inexact, rounding), rounding);
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
  const long double value = mpfr_get_ld(result, MPFR_RNDN);
  mpfr_clear(result);
  return value;
}

void expect_as_mpfr(const std::string& opcode, const std::string& types, const MpfrOperation& operation) {
  for (const auto& [name, rounding] :
       {std::pair{"rn", MPFR_RNDN}, {"rz", MPFR_RNDZ}, {"rm", MPFR_RNDD}, {"rp", MPFR_RNDU}}) {
    const std::string form = fmt::format("{}.{}.{}", opcode, name, types);
    const Signature signature = signature_of(form);
    const std::vector<Operands> rows = draw_rows(form, 4000);
    const std::vector<u64> results = run_form(form, rows, Isa::none);
    for (const Isa isa : usable_isas()) ASSERT_TRUE(isa == Isa::none || run_form(form, rows, isa) == results) << form;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const long double ours = value_of(results[i], signature.result);
      const long double right = by_mpfr(operation, signature, rows[i], rounding);
      if (std::isnan(right) ? std::isnan(ours) : ours == right && std::signbit(ours) == std::signbit(right)) continue;
      FAIL() << fmt::format("{} {:x} {:x} {:x} gives {:a}, not {:a}", form, rows[i][0], rows[i][1], rows[i][2], ours,
                            right);
    }
  }
}

TEST(Arithmetic, RoundsAsMpfrDoes) {
  for (const std::string type : {"f16", "bf16", "f32", "f64"}) {
    expect_as_mpfr("add", type, [](auto r, auto a, auto b, auto, auto mode) { return mpfr_add(r, a, b, mode); });
    expect_as_mpfr("sub", type, [](auto r, auto a, auto b, auto, auto mode) { return mpfr_sub(r, a, b, mode); });
    expect_as_mpfr("mul", type, [](auto r, auto a, auto b, auto, auto mode) { return mpfr_mul(r, a, b, mode); });
    expect_as_mpfr("div", type, [](auto r, auto a, auto b, auto, auto mode) { return mpfr_div(r, a, b, mode); });
    expect_as_mpfr("fma", type, [](auto r, auto a, auto b, auto c, auto mode) { return mpfr_fma(r, a, b, c, mode); });
    expect_as_mpfr("sqrt", type, [](auto r, auto a, auto, auto, auto mode) { return mpfr_sqrt(r, a, mode); });
    expect_as_mpfr("rcp", type, [](auto r, auto a, auto, auto, auto mode) { return mpfr_ui_div(r, 1, a, mode); });
    for (const char* source : {"f32", "f64", "s32", "s64", "u64"}) {
      expect_as_mpfr("cvt", type + "." + source,
                     [](auto r, auto a, auto, auto, auto mode) { return mpfr_set(r, a, mode); });
    }
  }
}

TEST(Arithmetic, ConvertsToIntegersAsTheHostDoes) {
  using Round = long double (*)(long double);
  for (const auto& [name, round] : {std::pair<const char*, Round>{"rni", std::nearbyint},
                                    {"rzi", std::trunc},
                                    {"rmi", std::floor},
                                    {"rpi", std::ceil}}) {
    for (const char* types : {"s32.f32", "u32.f32", "s16.f16", "s64.f64", "u64.f32", "s32.f64"}) {
      const std::string form = fmt::format("cvt.{}.{}", name, types);
      const auto [result, inputs] = signature_of(form);
      const long double highest = low_mask(8 * ptx::size_of(result) - (ptx::is_signed(result) ? 1 : 0));
      const std::vector<Operands> rows = draw_rows(form, 2000);
      const std::vector<u64> results = run_form(form, rows, Isa::none);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const long double whole = round(value_of(rows[i][0], inputs[0]));
        if (std::isnan(whole)) continue;
        ASSERT_EQ(value_of(results[i], result), std::clamp(whole, ptx::is_signed(result) ? -highest - 1 : 0, highest))
            << form << " " << std::hex << rows[i][0];
      }
    }
  }
}

bool is_scalar_form(const std::string& name) {
  const auto starts = [&](const char* prefix) { return name.starts_with(prefix); };
  return ptx::type_named(name.substr(name.rfind('.') + 1)) && !starts("ld.") && !starts("st.") && !starts("pack") &&
         !starts("lower") && !starts("upper");
}

TEST(Arithmetic, EveryVectorizedFormGivesTheBitsOfItsGeneralDefinition) {
  int forms = 0;
  for (const VectorHandler& handler : portable_handlers) {
    std::istringstream names{std::string(handler.names)};
    for (std::string form; names >> form;) {
      if (!is_scalar_form(form)) continue;
      ++forms;
      const std::vector<Operands> rows = draw_rows(form, 5003);
      const std::vector<u64> general = run_form(form, rows, Isa::none);
      for (const Isa isa : usable_isas()) {
        const std::vector<u64> results = isa == Isa::none ? general : run_form(form, rows, isa);
        const auto row = static_cast<std::size_t>(std::mismatch(results.begin(), results.end(), general.begin()).first -
                                                  results.begin());
        if (row == rows.size()) continue;
        ADD_FAILURE() << fmt::format("{} {:x} {:x} {:x} gives {:x} on ISA {}, not {:x}", form, rows[row][0],
                                     rows[row][1], rows[row][2], results[row], static_cast<int>(isa), general[row]);
      }
    }
  }
  EXPECT_GT(forms, 200);
}

}  // namespace
}  // namespace warpgauge::engine
