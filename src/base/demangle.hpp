#pragma once

#include <string>

namespace warpgauge {

/// A kernel's name as its author would write it: "ns::gemm<16>" for its mangled symbol.
std::string kernel_display_name(const std::string& symbol);

}  // namespace warpgauge
