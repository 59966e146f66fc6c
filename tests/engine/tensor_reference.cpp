#include "tensor_reference.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

namespace warpgauge::engine::reference {
namespace {

struct Encoding {
  int exponent_bits, fraction_bits;
  bool is_signed = true;

  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

/// Integers have no exponent bits.
const Encoding& encoding_of(const std::string& type) {
  static const std::map<std::string, Encoding> encodings{
      {"e2m1", {2, 1}},      {"e2m3", {2, 3}},         {"e3m2", {3, 2}},         {"e4m3", {4, 3}},
      {"e5m2", {5, 2}},      {"f16", {5, 10}},         {"bf16", {8, 7}},         {"tf32", {8, 23}},
      {"f32", {8, 23}},      {"ue8m0", {8, 0, false}}, {"ue4m3", {4, 3, false}}, {"b1", {0, 1, false}},
      {"u4", {0, 4, false}}, {"s4", {0, 3}},           {"u8", {0, 8, false}},    {"s8", {0, 7}},
      {"s32", {0, 31}}};
  return encodings.at(type);
}

u32 draw_element(const std::string& type, Values values, std::mt19937_64& random) {
  const auto [exponent_bits, fraction_bits, is_signed] = encoding_of(type);
  const u64 all = low_mask(width_of_type(type));
  if (exponent_bits == 0) return values == Values::huge ? all / 2 - random() % 2 : random() & all;
  const int top = (1 << exponent_bits) - 1, bias = encoding_of(type).bias();
  const auto among = [&](int first, int count) {
    return std::clamp(first + static_cast<int>(random() % count), 0, top);
  };
  u64 fraction = random() >> random() % 64 << random() % 8 & low_mask(fraction_bits),
      sign = is_signed ? random() % 2 : 0;
  int field = among(bias - 3, 6);
  if (values == Values::any_finite) field = among(0, top + 1);
  if (values == Values::huge) field = among(top - 2, 3);
  // Products of the middle choice are near the least f32.
  if (values == Values::tiny) field = among(random() % 2 == 0 ? 0 : bias / 2 - 8, 4);
  if (values == Values::carrying) std::tie(field, fraction, sign) = std::tuple(bias, low_mask(fraction_bits), 0);
  if (random() % 16 == 0 && values != Values::carrying && fraction_bits != 0)
    std::tie(field, fraction) = std::tuple(0, 0);
  const bool may_be_special = values == Values::special && random() % 64 == 0;
  if (may_be_special) std::tie(field, fraction) = std::tuple(top, random() % 4 == 0 ? low_mask(fraction_bits) : 0);
  const u32 bits = (sign << exponent_bits | field) << fraction_bits | fraction;
  return may_be_special || decode(type, bits).special == 0 ? bits : bits - (1U << fraction_bits);
}

Number times(const Number& a, const Number& b) {
  const bool is_special = a.special != 0 || b.special != 0;
  return {a.significand * b.significand, a.exponent + b.exponent, a.fraction_bits + b.fraction_bits,
          is_special ? a.value() * b.value() : 0};
}

/// Returns the magnitude times 2^shift, rounded toward zero or to nearest.
u64 shifted(u64 magnitude, int shift, bool to_nearest = false) {
  if (shift >= 0) return magnitude == 0 ? 0 : magnitude << shift;
  if (shift < -62) return 0;
  const u64 kept = magnitude >> -shift, rest = magnitude & low_mask(-shift), half = u64{1} << (-shift - 1);
  return kept + (to_nearest && (rest > half || (rest == half && kept % 2 == 1)) ? 1 : 0);
}

/// Encodes total * 2^unit, which keeps at most `digits` bits after its first.
u32 encode(const std::string& type, s64 total, int unit, int digits, bool to_nearest) {
  const Encoding& encoding = encoding_of(type);
  const u64 magnitude = std::abs(total), infinity = low_mask(encoding.exponent_bits) << encoding.fraction_bits;
  if (magnitude == 0) return 0;
  const int exponent = std::max(static_cast<int>(std::bit_width(magnitude)) - 1 + unit, 1 - encoding.bias());
  const u64 units = shifted(magnitude, unit - exponent + digits, to_nearest) << (encoding.fraction_bits - digits);
  const u64 bits =
      std::min((static_cast<u64>(exponent + encoding.bias() - 1) << encoding.fraction_bits) + units, infinity);
  return bits == 0 || total > 0 ? bits : bits | u64{1} << (width_of_type(type) - 1);
}

u32 encode_special(const std::string& type, double value) {
  if (std::isnan(value)) return low_mask(width_of_type(type) - 1);
  return encode(type, value > 0 ? 1 : -1, 1000, 0, false);
}

u32 fused_sum(const Form& form, std::vector<Number> terms, u32 accumulator, int fraction_bits) {
  const bool is_half = form.d == "f16";
  terms.push_back(decode(form.d, accumulator));
  const int generation = form.architecture < 75 ? 0 : form.architecture < 90 ? 1 : 2;
  int largest = (is_half ? -19 : -131) - generation;
  double special = 0;
  for (const Number& term : terms) {
    special += term.special;
    // A run of fp4 products that sums to zero still has its scales' exponent.
    const bool is_run = fraction_bits == 35 && &term != &terms.back();
    if (term.significand != 0 || is_run) largest = std::max(largest, term.exponent);
  }
  if (special != 0) return encode_special(form.d, special);
  s64 total = 0;
  for (const Number& term : terms) {
    const auto units = static_cast<s64>(
        shifted(std::abs(term.significand), term.exponent - term.fraction_bits - largest + fraction_bits));
    total += term.significand < 0 ? -units : units;
  }
  return encode(form.d, total, largest - fraction_bits, is_half ? 10 : std::min(fraction_bits, 23), is_half);
}

/// An IEEE addition.
u32 add_nearest(const std::string& type, u32 first, u32 second) {
  const double a = decode(type, first).value(), b = decode(type, second).value();
  if (type == "f32") {
    const float sum = static_cast<float>(a) + static_cast<float>(b);
    return std::isnan(sum) ? encode_special(type, sum) : std::bit_cast<u32>(sum);
  }
  return std::isfinite(a + b) ? encode(type, static_cast<s64>((a + b) * 0x1p24), -24, 10, true)
                              : encode_special(type, a + b);
}

u32 element_of_result(const Problem& problem, unsigned row, unsigned column) {
  const Form& form = problem.form;
  const u32 c = problem.c[row * problem.n + column];
  std::vector<Number> products;
  for (unsigned at = row * form.k; at < (row + 1) * form.k; ++at)
    products.push_back(
        times(decode(form.a, problem.a[at]), decode(form.b, problem.b[problem.b_rows[at] * problem.n + column])));
  if (form.d == "s32") {
    s64 total = static_cast<s32>(c);
    for (const Number& product : products) total += product.significand;
    return static_cast<u32>(problem.saturates ? std::clamp<s64>(total, INT32_MIN, INT32_MAX) : total);
  }
  const auto scaled = [&](const Number& term, unsigned k) {
    if (form.scale_blocks == 0) return term;
    const unsigned block = k / (form.k / form.scale_blocks);
    return times(times(term, decode(form.scale, problem.a_scales[row * form.scale_blocks + block])),
                 decode(form.scale, problem.b_scales[block * problem.n + column]));
  };
  std::vector<Number> terms;
  if (form.fraction_bits == 35) {
    for (unsigned k = 0; k < form.k; k += 16) {
      Number run{.fraction_bits = 2};
      for (unsigned i = k; i < k + 16; ++i) run.significand += static_cast<s64>(products[i].value() * 4);
      // A zero scale is the exception, and removes the run.
      if (scaled({1}, k).value() != 0) terms.push_back(scaled(run, k));
    }
    return fused_sum(form, terms, c, form.fraction_bits);
  }
  const bool as_halves = form.family == matrix::Family::mma && width_of_type(form.a) == 8 &&
                         form.architecture / 10 >= 9 && form.architecture < 120;
  if (as_halves) {
    const auto as_half = [](const Number& x) {
      return x.special != 0 ? x : decode("f16", encode("f16", x.significand, x.exponent - x.fraction_bits, 10, true));
    };
    u32 sum = 0;
    for (unsigned parity = 0; parity < 2; ++parity) {
      terms.clear();
      for (unsigned at = row * form.k; at < (row + 1) * form.k; ++at) {
        if (at / 2 % 2 != parity) continue;
        terms.push_back(times(as_half(decode(form.a, problem.a[at])),
                              as_half(decode(form.b, problem.b[problem.b_rows[at] * problem.n + column]))));
      }
      sum = fused_sum(form, terms, sum, form.fraction_bits);
    }
    return add_nearest(form.d, sum, c);
  }
  u32 sum = c;
  for (unsigned k = 0; k < form.k; ++k) {
    terms.push_back(scaled(products[k], k));
    if (terms.size() == form.group) sum = fused_sum(form, std::exchange(terms, {}), sum, form.fraction_bits);
  }
  return sum;
}

}  // namespace

double Number::value() const {
  return special != 0 ? special : std::ldexp(static_cast<double>(significand), exponent - fraction_bits);
}

unsigned width_of_type(const std::string& type) {
  const Encoding& encoding = encoding_of(type);
  return encoding.exponent_bits + encoding.fraction_bits + (encoding.is_signed ? 1 : 0);
}

Number decode(const std::string& type, u32 bits) {
  const Encoding& encoding = encoding_of(type);
  const auto [exponent_bits, fraction_bits, is_signed] = encoding;
  if (exponent_bits == 0)
    return {is_signed ? sign_extend(bits, fraction_bits + 1) : static_cast<s64>(bits & low_mask(fraction_bits))};
  if (type == "tf32") bits &= ~0x1fffU;
  const s64 sign = is_signed && (bits >> (exponent_bits + fraction_bits) & 1) != 0 ? -1 : 1;
  const auto field = static_cast<int>(bits >> fraction_bits & low_mask(exponent_bits));
  const auto fraction = static_cast<s64>(bits & low_mask(fraction_bits));
  if (type == "ue8m0") return field == 255 ? Number{.special = NAN} : Number{1, field - 127};
  if (exponent_bits == 4 && field == 15 && fraction == 7) return {.special = NAN};
  if (exponent_bits > 4 && field == (1 << exponent_bits) - 1)
    return {.special = fraction != 0 ? NAN : static_cast<double>(sign) * INFINITY};
  return {sign * (fraction + (field == 0 ? 0 : s64{1} << fraction_bits)), std::max(field, 1) - encoding.bias(),
          fraction_bits};
}

Problem::Problem(Form of, unsigned rows, unsigned columns, Values values, std::mt19937_64& random)
    : form(std::move(of)), m(rows), n(columns) {
  const auto draw = [&](const std::string& type, unsigned count) {
    std::vector<u32> elements(count);
    for (u32& element : elements) element = draw_element(type, values, random);
    return elements;
  };
  a = draw(form.a, m * form.k);
  b = draw(form.b, (form.is_sparse ? 2 : 1) * form.k * n);
  c = draw(form.d, m * n);
  a_scales = draw(form.scale, m * form.scale_blocks);
  b_scales = draw(form.scale, form.scale_blocks * n);
  if (values == Values::cancelling) {
    for (std::size_t i = 0; i < a.size(); i += 2) a[i + 1] = a[i] ^ 1U << (width_of_type(form.a) - 1);
    for (std::size_t i = n; i < b.size(); ++i) b[i] = random() % 8 == 0 ? b[i] : b[i - n];
  }
  // Sparsity is 1:2 for tf32, 4:8 in pairs for packed 4-bit elements, and otherwise 2:4.
  const unsigned run = width_of_type(form.a) == 4 && (form.d == "s32" || form.fraction_bits == 35) ? 2 : 1;
  while (b_rows.size() < a.size()) {
    const unsigned k = b_rows.size() % form.k, first = random() % 3, second = first + 1 + random() % (3 - first);
    if (!form.is_sparse || form.a == "tf32") {
      b_rows.push_back(form.is_sparse ? 2 * k + second % 2 : k);
      continue;
    }
    for (unsigned i = 0; i < 2 * run; ++i) b_rows.push_back(2 * k + (i < run ? first : second) * run + i % run);
  }
}

std::vector<u32> Problem::result() const {
  std::vector<u32> d;
  for (unsigned i = 0; i < m * n; ++i) d.push_back(element_of_result(*this, i / n, i % n));
  return d;
}

}  // namespace warpgauge::engine::reference
