#pragma once

// Runs one scalar PTX form, such as "add.rn.f32", over rows of operands.

#include <array>
#include <string>
#include <vector>

#include "gpu.hpp"

namespace warpgauge::engine {

using Operands = std::array<u64, 4>;

struct Signature {
  ptx::Type result;
  std::vector<ptx::Type> inputs;
};

/// The types of a form's result and inputs, by the PTX manual.
Signature signature_of(const std::string& form);

/// Also takes "mul.f32+add.f32", and an atomic, whose operands are the word before and its own, and whose result is
/// the word after.
std::vector<u64> run_form(const std::string& form, const std::vector<Operands>& rows, Isa isa);

}  // namespace warpgauge::engine
