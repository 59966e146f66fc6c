#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/scalar.hpp"

namespace warpgauge::kernel {

/// PyTorch's names of the types whose numbers are known here.
std::vector<std::string> tensor_type_names();

/// A complex number has two fields. A type that is not known, such as an fp8 one, is a byte.
protocol::Element tensor_element(const std::string& type);

/// What `count` elements hold before anything writes them.
std::string poison_content(const protocol::Element& element, std::uint64_t count, bool other_poison);

}  // namespace warpgauge::kernel
