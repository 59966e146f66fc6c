#pragma once

// The tensor cores' arithmetic, stated again in exact integers and with none of the engine's code.

#include <random>
#include <string>
#include <vector>

#include "engine/matrix/tensor_core.hpp"

namespace warpgauge::engine::reference {

/// An element's value, which is significand * 2^(exponent - fraction_bits) unless it is infinite or a NaN.
struct Number {
  s64 significand = 0;
  int exponent = 0;
  int fraction_bits = 0;
  double special = 0;

  [[nodiscard]] double value() const;
};

/// Decodes an element of a type such as "e4m3" or "s8".
Number decode(const std::string& type, u32 bits);
unsigned width_of_type(const std::string& type);

/// How the values of a problem are drawn.
enum class Values : u8 {
  ordinary,    ///< Within a few binades of 1.
  any_finite,  ///< Across the type's whole range.
  tiny,        ///< Zeros, subnormals and the least normal numbers.
  huge,        ///< The largest numbers, whose sums overflow.
  cancelling,  ///< Neighbouring products have opposite signs and about the same size.
  carrying,    ///< Every significand is the largest, and every product is positive.
  special,     ///< Ordinary, with some zeros, infinities and NaNs.
};
inline constexpr std::array all_values{Values::ordinary,   Values::any_finite, Values::tiny,   Values::huge,
                                       Values::cancelling, Values::carrying,   Values::special};

struct Form {
  int architecture;
  matrix::Family family;
  std::string a, b, d;
  unsigned k;  ///< The stored elements of a row of A.
  /// The published widths: how many products are summed at once, and the bits kept below the largest exponent.
  unsigned group = 0;
  int fraction_bits = 0;
  bool is_sparse = false;
  unsigned scale_blocks = 0;
  std::string scale = "ue8m0";
};

/// Row-major matrices of raw elements.
struct Problem {
  Problem(Form of, unsigned rows, unsigned columns, Values values, std::mt19937_64& random);

  [[nodiscard]] std::vector<u32> result() const;

  Form form;
  unsigned m, n;
  std::vector<u32> a, b, c, a_scales, b_scales;
  std::vector<u8> b_rows;  ///< For each element of A, dense or not.
  bool saturates = false;  ///< For integers only.
};

}  // namespace warpgauge::engine::reference
