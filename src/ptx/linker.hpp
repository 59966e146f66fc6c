#pragma once

#include <vector>

#include "ptx/module.hpp"

namespace warpgauge::ptx {

/// Joins separately compiled modules (nvcc -rdc). A definition wins over a weak one, and that over a declaration;
/// private names that clash are renamed. Two strong definitions of one name are an input Error.
Module link(std::vector<Module> modules);

}  // namespace warpgauge::ptx
