#pragma once

#include <cstring>

#include "kernel/check/content.hpp"
#include "protocol/scalar.hpp"

namespace warpgauge::kernel {

/// A buffer's bytes as one flat sequence of numbers: element after element, field after field.
class Values {
 public:
  Values(const protocol::Element& element, const Content& bytes) : element_(element), bytes_(bytes) {}

  [[nodiscard]] std::size_t size() const { return bytes_.size() / element_.size * element_.fields.size(); }
  [[nodiscard]] protocol::Scalar type(std::size_t index) const { return element_.fields[field(index)].type; }
  [[nodiscard]] std::size_t field(std::size_t index) const { return is_plain() ? 0 : index % element_.fields.size(); }
  double operator[](std::size_t index) const { return load(type(index), at(index)); }

  [[nodiscard]] bool has_bits_of(const Values& other, std::size_t index) const {
    // A constant size lets the compiler compare the commonest type without a call.
    if (type(index) == protocol::Scalar::f32) return std::memcmp(at(index), other.at(index), sizeof(float)) == 0;
    return std::memcmp(at(index), other.at(index), traits(type(index)).size) == 0;
  }

 private:
  [[nodiscard]] bool is_plain() const { return element_.fields.size() == 1; }

  [[nodiscard]] const char* at(std::size_t index) const {
    const std::size_t element = is_plain() ? index : index / element_.fields.size();
    return bytes_.at(element * element_.size + element_.fields[field(index)].offset);
  }

  const protocol::Element& element_;
  const Content& bytes_;
};

}  // namespace warpgauge::kernel
