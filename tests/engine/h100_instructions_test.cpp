// Replays what an H100 computed for each scalar form.

#include <fmt/core.h>
#include <zlib.h>

#include <cmath>
#include <map>
#include <sstream>

#include "engine/instructions/scalar.hpp"
#include "forms.hpp"

namespace warpgauge::engine {
namespace {

struct Recorded {
  std::vector<Operands> operands;
  std::vector<u64> results;
};

std::map<std::string, Recorded> read_recording() {
  std::map<std::string, Recorded> forms;
  gzFile file = gzopen("h100/instructions.tsv.gz", "r");
  std::array<char, 256> line{};
  while (file != nullptr && gzgets(file, line.data(), line.size()) != nullptr) {
    std::istringstream fields(line.data());
    std::string form;
    std::vector<u64> values;
    fields >> form >> std::hex;
    for (u64 value = 0; fields >> value;) values.push_back(value);
    forms[form].results.push_back(values.back());
    std::copy(values.begin(), values.end() - 1, forms[form].operands.emplace_back().begin());
  }
  gzclose(file);
  return forms;
}

// The PTX manual's bounds on the hardware's error, for a result whose true value is about `ours`.
double allowed_error(const std::string& form, FloatFormat format, double input, double ours) {
  const double unit = std::max(std::abs(ours), std::ldexp(1, 1 - format.bias())) * std::ldexp(1, -format.fraction_bits);
  if (format.bits() == 16) return unit;
  if (form.starts_with("sin") || form.starts_with("cos"))
    return std::abs(input) <= 100 * M_PI ? std::exp2(-14.7) : INFINITY;
  if (form.starts_with("lg2")) return std::max(0x1p-22, 2 * unit);
  if (form.starts_with("tanh")) return std::abs(ours) * 0x1p-11;
  if (form.ends_with("ftz.f64")) return std::abs(ours) * 0x1p-19;
  return 2 * unit;
}

bool is_within_bounds(const std::string& form, const Operands& operands, u64 ours, u64 theirs) {
  const ptx::Type type = signature_of(form).result;
  const FloatFormat format = format_of(type);
  for (unsigned shift = 0; shift < 8 * ptx::size_of(type); shift += format.bits()) {
    const auto part = [&](u64 bits) { return bits >> shift & low_mask(format.bits()); };
    if (part(ours) == part(theirs)) continue;
    const double value = soft::to_double(format, part(ours));
    const double error = std::abs(value - soft::to_double(format, part(theirs)));
    if (!std::isfinite(error) || error > allowed_error(form, format, soft::to_double(format, part(operands[0])), value))
      return false;
  }
  return true;
}

TEST(H100Instructions, EveryRowOnEveryInstructionSet) {
  const auto forms = read_recording();
  std::size_t rows = 0;
  for (const auto& [form, recorded] : forms) {
    rows += recorded.results.size();
    const bool is_approximate = form.find(".approx") != std::string::npos || form.find(".full") != std::string::npos;
    for (const Isa isa : usable_isas()) {
      SCOPED_TRACE(form);
      const std::vector<u64> results = run_form(form, recorded.operands, isa);
      int failures = 0;
      for (std::size_t i = 0; i < results.size() && failures < 3; ++i) {
        const Operands& in = recorded.operands[i];
        if (results[i] == recorded.results[i] ||
            (is_approximate && is_within_bounds(form, in, results[i], recorded.results[i])))
          continue;
        ++failures;
        ADD_FAILURE() << fmt::format("{} {:x} {:x} {:x} {:x} gives {:x} on ISA {}, and {:x} on the H100", form, in[0],
                                     in[1], in[2], in[3], results[i], static_cast<int>(isa), recorded.results[i]);
      }
    }
  }
  EXPECT_EQ(forms.size(), 574U);
  EXPECT_GT(rows, 84000U);
}

}  // namespace
}  // namespace warpgauge::engine
