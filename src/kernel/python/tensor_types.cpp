#include "kernel/python/tensor_types.hpp"

#include <algorithm>

#include "protocol/fill.hpp"

namespace warpgauge::kernel {

using protocol::Scalar;

std::vector<std::string> tensor_type_names() {
  std::vector<std::string> names;
  for (int type = 0; type <= static_cast<int>(Scalar::f64); ++type) {
    names.emplace_back(traits(static_cast<Scalar>(type)).name);
  }
  names.insert(names.end(), {"complex32", "complex64", "complex128"});
  return names;
}

protocol::Element tensor_element(const std::string& type) {
  for (const Scalar part : {Scalar::f16, Scalar::f32, Scalar::f64}) {
    const std::size_t size = traits(part).size;
    if (type == "complex" + std::to_string(16 * size)) return {2 * size, {{part, 0}, {part, size}}};
  }
  const std::vector<std::string> names = tensor_type_names();
  const auto name = std::find(names.begin(), names.end(), type);
  const Scalar scalar = name == names.end() ? Scalar::u8 : static_cast<Scalar>(name - names.begin());
  return {traits(scalar).size, {{scalar, 0}}};
}

std::string poison_content(const protocol::Element& element, std::uint64_t count, bool other_poison) {
  return initial_content({.element = element, .count = count, .fill = {protocol::Fill::Kind::poison}},
                         protocol::Inputs{.other_poison = other_poison});
}

}  // namespace warpgauge::kernel
