#pragma once

// Mutation testing of whole programs, and of code that compiles its own kernels, as Triton does. One process saves the
// PTX that it loads, and each later one loads a changed copy instead. A program is told through the variables of
// mutation_variable, and Python calls these functions. Call them under the API's lock.

#include <string>

namespace warpgauge::cuda {

void save_loaded_ptx_in(std::string folder);
void replace_ptx(std::string original, std::string replacement);

/// Returns the text to load for this one, which is usually itself.
const std::string& ptx_to_load(const std::string& text);

}  // namespace warpgauge::cuda
