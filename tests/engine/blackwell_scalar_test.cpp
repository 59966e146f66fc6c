// The scalar forms that Blackwell adds, against searches through a type's values and the host's own arithmetic.

#include <fmt/core.h>

#include <cfenv>
#include <cmath>

#include "forms.hpp"
#include "tensor_reference.hpp"

namespace warpgauge::engine::reference {
namespace {

/// Runs `body` with each row's operands in %r1 to %r4, and returns what it leaves in %d0. Every instruction set must
/// agree.
std::vector<u64> run_rows(const std::string& body, const std::vector<Operands>& rows) {
  std::string text = ".reg .b8 %c<4>; mad.wide.u32 %d6, %t, 32, %a; mad.wide.u32 %d7, %t, 8, %b;";
  for (unsigned i = 1; i <= 4; ++i)
    text += fmt::format("ld.global.b64 %d{0}, [%d6+{1}]; cvt.u32.u64 %r{0}, %d{0}; cvt.u16.u64 %h{0}, %d{0};", i,
                        8 * (i - 1));
  std::vector<u64> first;
  for (const Isa isa : usable_isas()) {
    Gpu gpu(kernel_with(text + body + "st.global.b64 [%d7], %d0;"), {.threads = 1, .isa = isa});
    const auto results = gpu.zeros<u64>(rows.size());
    expect_clean(gpu.run("k", {{static_cast<u32>(rows.size() / warp_size)}, {warp_size}}, gpu.upload(rows), results));
    if (first.empty()) first = copy_of(results);
    EXPECT_TRUE(copy_of(results) == first) << body << " on ISA " << static_cast<int>(isa);
  }
  return first;
}

template <class Expected>
void expect_rows(const std::string& body, const std::vector<Operands>& rows, const Expected& expected) {
  const std::vector<u64> results = run_rows(body, rows);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    ASSERT_EQ(results[i], expected(rows[i]))
        << fmt::format("{} of {:x} {:x} {:x} {:x}", body, rows[i][0], rows[i][1], rows[i][2], rows[i][3]);
  }
}

/// Each word is a float with few digits, so that ties are common. Most are in the range of the narrow types.
std::vector<Operands> float_rows(std::size_t count = 1024) {
  std::mt19937_64 random(5);
  const auto draw = [&]() -> u64 {
    constexpr std::array<u32, 8> edges{0, 1, 0x400000, 0x400001, 0x7f000001, 0x7f7fffff, 0x7f800000, 0x7fc00000};
    const u32 sign = random() % 2 << 31, fraction = random() << random() % 24 & 0x7fffff;
    if (random() % 8 == 0) return sign | edges[random() % edges.size()];
    return sign | (random() % 2 == 0 ? 123 + random() % 9 : 100 + random() % 46) << 23 | fraction;
  };
  std::vector<Operands> rows(count);
  for (Operands& row : rows)
    std::ranges::generate(row, [&] {
      const u64 low = draw();
      return draw() << 32 | low;
    });
  return rows;
}

float float_in(u64 bits) { return std::bit_cast<float>(static_cast<u32>(bits)); }
u64 result_bits(float value) { return std::isnan(value) ? 0x7fffffff : std::bit_cast<u32>(value); }

/// Returns the largest encoding whose value is finite and at most `magnitude`.
u32 encoding_below(const std::string& type, double magnitude) {
  u32 bits = 0;
  for (u32 step = 1U << (width_of_type(type) - 2); step != 0; step /= 2) {
    const Number next = decode(type, bits + step);
    if (next.special == 0 && next.value() <= magnitude) bits += step;
  }
  return bits;
}

/// Converts with .satfinite. `rounds_up` gets how far the value is from one encoding to the next, and the lower of
/// them.
template <class RoundsUp>
u64 saturated(const std::string& type, double value, bool relu, const RoundsUp& rounds_up) {
  const u32 sign = 1U << (width_of_type(type) - 1);
  if (std::isnan(value)) return sign - 1;
  if (relu && std::signbit(value)) return 0;
  u32 bits = encoding_below(type, std::abs(value));
  if (bits != encoding_below(type, INFINITY)) {
    const double below = decode(type, bits).value(), above = decode(type, bits + 1).value();
    bits += rounds_up((std::abs(value) - below) / (above - below), bits) ? 1 : 0;
  }
  return bits | (std::signbit(value) ? sign : 0);
}

u64 nearest(const std::string& type, double value, bool relu) {
  return saturated(type, value, relu,
                   [](double part, u32 bits) { return part > 0.5 || (part == 0.5 && bits % 2 == 1); });
}

double signed_value(const std::string& type, u64 bits) {
  return std::copysign(decode(type, bits).value(), (bits >> (width_of_type(type) - 1) & 1) != 0 ? -1 : 1);
}

TEST(PackedConversion, RoundsToTheNearestNarrowFloat) {
  for (const std::string type : {"e2m1", "e2m3", "e3m2", "e4m3", "e5m2"}) {
    const unsigned slot = type == "e2m1" ? 4 : 8;
    const char* narrow = slot == 4 ? "%c0" : "%h0";
    const std::string widen =
        slot == 4 ? "mov.b32 %r0, {%c0, 0, 0, 0}; cvt.u64.u32 %d0, %r0;" : "cvt.u64.u16 %d0, %h0;";
    for (const bool relu : {false, true}) {
      const std::string form = fmt::format("cvt.rn.satfinite{}.{}x2", relu ? ".relu" : "", type);
      expect_rows(fmt::format("{}.f32 {}, %r1, %r2; {}", form, narrow, widen), float_rows(), [&](const Operands& in) {
        return nearest(type, float_in(in[0]), relu) << slot | nearest(type, float_in(in[1]), relu);
      });
      for (const std::string source : {"f16", "bf16"}) {
        expect_rows(fmt::format("{}.{}x2 {}, %r1; {}", form, source, narrow, widen), float_rows(256),
                    [&](const Operands& in) {
                      return nearest(type, signed_value(source, in[0] >> 16), relu) << slot |
                             nearest(type, signed_value(source, in[0]), relu);
                    });
      }
      std::vector<Operands> all;
      for (u64 i = 0; i < 256; ++i) all.push_back({slot == 4 ? i : i << 8 | (255 - i)});
      const auto to_half = [&](u64 bits) {
        const double value = signed_value(type, bits);
        return nearest("f16", value, relu) + (std::isinf(value) && (value > 0 || !relu) ? 1 : 0);
      };
      expect_rows(
          fmt::format("mov.b16 {{%c0, %c1}}, %h1; mov.b16 %h0, %h1; cvt.rn{}.f16x2.{}x2 %r0, {}; cvt.u64.u32 %d0, %r0;",
                      relu ? ".relu" : "", type, narrow),
          all, [&](const Operands& in) { return to_half(in[0] >> slot) << 16 | to_half(in[0]); });
    }
  }
}

TEST(PackedConversion, MakesAndReadsScaleExponents) {
  for (const bool up : {false, true}) {
    for (const bool finite : {false, true}) {
      const auto exponent = [&](float value) -> u64 {
        if (std::isnan(value)) return 255;
        const double power = std::log2(std::abs(double{value}));
        return static_cast<u64>(
            std::clamp((up ? std::ceil(power) : std::floor(power)) + 127, 0.0, finite ? 254.0 : 255.0));
      };
      const std::string form = fmt::format("cvt.{}{}.ue8m0x2", up ? "rp" : "rz", finite ? ".satfinite" : "");
      expect_rows(form + ".f32 %h0, %r1, %r2; cvt.u64.u16 %d0, %h0;", float_rows(),
                  [&](const Operands& in) { return exponent(float_in(in[0])) << 8 | exponent(float_in(in[1])); });
      expect_rows(form + ".bf16x2 %h0, %r1; cvt.u64.u16 %d0, %h0;", float_rows(), [&](const Operands& in) {
        return exponent(float_in(in[0] & 0xffff0000)) << 8 | exponent(float_in(in[0] << 16));
      });
    }
  }
  std::vector<Operands> all;
  for (u64 i = 0; i < 256; ++i) all.push_back({i << 8 | 127});
  expect_rows("cvt.rn.bf16x2.ue8m0x2 %r0, %h1; cvt.u64.u32 %d0, %r0;", all, [](const Operands& in) {
    return nearest("bf16", decode("ue8m0", in[0] >> 8).value(), false) << 16 | 0x3f80;
  });
}

TEST(PackedConversion, RoundsStochasticallyByTheCarryOfTheRandomBits) {
  const auto stochastic = [](const std::string& type, u64 value, u64 random, unsigned count) {
    const double added = std::ldexp(static_cast<double>(random & low_mask(count)), -static_cast<int>(count));
    return saturated(type, float_in(value), false, [&](double part, u32) { return part + added >= 1; });
  };
  std::vector<Operands> rows = float_rows();
  std::mt19937 random(6);
  for (Operands& row : rows) row[2] = random();
  for (const std::string type : {"f16", "bf16"}) {
    const unsigned count = type == "f16" ? 13 : 16;
    expect_rows("cvt.rs.satfinite." + type + "x2.f32 %r0, %r1, %r2, %r3; cvt.u64.u32 %d0, %r0;", rows,
                [&](const Operands& in) {
                  return stochastic(type, in[0], in[2] >> 16, count) << 16 | stochastic(type, in[1], in[2], count);
                });
  }
  // With four equal bytes, it does not matter which float gets which.
  for (Operands& row : rows) row[2] = row[2] % 256 * 0x01010101;
  for (const std::string type : {"e2m1", "e2m3", "e3m2", "e4m3", "e5m2"}) {
    const unsigned slot = type == "e2m1" ? 4 : 8;
    expect_rows(fmt::format("mov.b64 {{%r5, %r6}}, %d4; cvt.rs.satfinite.{}x4.f32 %{}0, {{%r1, %r2, %r5, %r6}}, %r3; "
                            "cvt.u64.u{} %d0, %{}0;",
                            type, slot == 4 ? 'h' : 'r', 4 * slot, slot == 4 ? 'h' : 'r'),
                rows, [&](const Operands& in) {
                  u64 packed = 0;
                  for (const u64 value : {in[0], in[1], in[3], in[3] >> 32})
                    packed = packed << slot | stochastic(type, value, in[2], 8);
                  return packed;
                });
  }
}

/// The operands are volatile so that the compiler cannot move the operation out of its rounding mode.
float fused_in_mode(int mode, float a, float b, float c) {
  const volatile float first = a, second = b, third = c;
  std::fesetround(mode);
  const volatile float result = std::fma(first, second, third);
  std::fesetround(FE_TONEAREST);
  return result;
}

TEST(BlackwellArithmetic, PairsAndMixedPrecisionRoundOnce) {
  for (const auto& rounding :
       {std::pair{"rn", FE_TONEAREST}, {"rz", FE_TOWARDZERO}, {"rm", FE_DOWNWARD}, {"rp", FE_UPWARD}}) {
    for (const std::string opcode : {"add", "sub", "fma"}) {
      const bool is_fused = opcode == "fma";
      const auto apply = [&](float a, float b, float c) {
        return result_bits(is_fused ? fused_in_mode(rounding.second, a, b, c)
                                    : fused_in_mode(rounding.second, a, 1, opcode == "add" ? c : -c));
      };
      expect_rows(fmt::format("{}.{}.f32x2 %d0, %d1, {}%d3;", opcode, rounding.first, is_fused ? "%d2, " : ""),
                  float_rows(), [&](const Operands& in) {
                    const auto half = [&](unsigned shift) {
                      return apply(float_in(in[0] >> shift), float_in(in[1] >> shift), float_in(in[2] >> shift))
                             << shift;
                    };
                    return half(0) | half(32);
                  });
      for (const std::string type : {"f16", "bf16"}) {
        expect_rows(fmt::format("{}.{}.f32.{} %r0, %h1, {}%r3; cvt.u64.u32 %d0, %r0;", opcode, rounding.first, type,
                                is_fused ? "%h2, " : ""),
                    float_rows(256), [&](const Operands& in) {
                      return apply(static_cast<float>(signed_value(type, in[0])),
                                   static_cast<float>(signed_value(type, in[1])), float_in(in[2]));
                    });
      }
    }
  }
}

TEST(BlackwellArithmetic, PairsEqualTwoSingleInstructions) {
  for (const std::string form : {"mul.rn", "add.rn.ftz", "sub.rn.ftz", "mul.rn.ftz", "fma.rn.ftz"}) {
    const bool is_fused = form.starts_with("fma");
    const std::string singles = fmt::format(
        "mov.b64 {{_, %r4}}, %d1; mov.b64 {{_, %r5}}, %d2; mov.b64 {{_, %r6}}, %d3;"
        "{0}.f32 %r0, %r1, %r2{1}; {0}.f32 %r7, %r4, %r5{2}; mov.b64 %d0, {{%r0, %r7}};",
        form, is_fused ? ", %r3" : "", is_fused ? ", %r6" : "");
    EXPECT_EQ(run_rows(form + ".f32x2 %d0, %d1, %d2" + (is_fused ? ", %d3;" : ";"), float_rows()),
              run_rows(singles, float_rows()))
        << form;
  }
}

u64 extreme_of(std::vector<float> values, const std::string& form) {
  const auto has = [&](const char* word) { return form.find(word) != std::string::npos; };
  const std::size_t nans = std::erase_if(values, [](float value) { return std::isnan(value); });
  if (values.empty() || (nans != 0 && has("NaN"))) return result_bits(NAN);
  if (has("abs")) std::ranges::transform(values, values.begin(), [](float value) { return std::abs(value); });
  std::ranges::sort(values, {}, [](float value) { return std::pair(value, !std::signbit(value)); });
  return result_bits(has("max") ? values.back() : values.front());
}

TEST(BlackwellArithmetic, FindsExtremesOfThreeInputsAndOfAWarp) {
  const std::vector<Operands> rows = float_rows();
  for (const std::string form : {"min", "max", "min.abs", "max.abs", "min.NaN", "max.abs.NaN"}) {
    expect_rows(form + ".f32 %r0, %r1, %r2, %r3; cvt.u64.u32 %d0, %r0;", rows, [&](const Operands& in) {
      return extreme_of({float_in(in[0]), float_in(in[1]), float_in(in[2])}, form);
    });
    for (const unsigned lanes : {1, 4, 32}) {
      const std::string mask = fmt::format("and.b32 %r5, %t, {}; shl.b32 %r5, {}, %r5;", 32 - lanes, low_mask(lanes));
      expect_rows(fmt::format("{} redux.sync.{}.f32 %r0, %r1, %r5; cvt.u64.u32 %d0, %r0;", mask, form), rows,
                  [&](const Operands& in) {
                    std::vector<float> values;
                    for (std::size_t i = 0; i < lanes; ++i)
                      values.push_back(float_in(rows[(&in - rows.data()) / lanes * lanes + i][0]));
                    return extreme_of(values, form);
                  });
    }
  }
}

}  // namespace
}  // namespace warpgauge::engine::reference
