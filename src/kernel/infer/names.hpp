#pragma once

#include <initializer_list>
#include <string_view>

namespace warpgauge::kernel {

/// Whether one of the words of a name such as "numRows" or "shape.n_cols" is among `words`, in any letter case.
bool has_word(std::string_view name, std::initializer_list<std::string_view> words);

}  // namespace warpgauge::kernel
