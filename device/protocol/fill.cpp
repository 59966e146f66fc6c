#include "protocol/fill.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace warpgauge::protocol {
namespace {

/// SplitMix64. The standard distributions differ between libraries, and both ends must draw the same numbers.
class Generator {
 public:
  explicit Generator(std::uint64_t state) : state_(state) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  double between(double low, double high) {
    const double part = static_cast<double>(bits() >> 11) * 0x1p-53;
    return low * (1 - part) + high * part;
  }

 private:
  std::uint64_t state_;
};

/// Both signs, a mean that is not zero, and one value in 16 far out, where a missing clamp shows.
double uneven_value(Scalar type, Generator& generator) {
  const bool outlier = generator.bits() % 16 == 0;
  if (is_float(type)) return generator.between(-1, 1.25) * (outlier ? 8 : 1);
  if (traits(type).size == 1) return generator.between(lowest(type), highest(type) + 1);
  return generator.between(traits(type).is_signed ? -100 : 0, 125) * (outlier ? 8 : 1);
}

double value_at(const Fill& fill, Scalar type, std::uint64_t index, Generator& generator) {
  switch (fill.kind) {
    case Fill::Kind::uneven:
      return uneven_value(type, generator);
    case Fill::Kind::uniform:
      return is_float(type) ? generator.between(fill.low, fill.high)
                            : generator.between(std::ceil(fill.low), std::floor(fill.high) + 1);
    case Fill::Kind::iota:
      return is_float(type) ? static_cast<double>(index) : std::fmod(static_cast<double>(index), highest(type) + 1);
    default:
      return fill.kind == Fill::Kind::ones ? 1 : 0;
  }
}

void poison(Scalar type, bool other, char* destination) {
  const ScalarTraits& format = traits(type);
  std::uint64_t bits = other ? 0xa5a5a5a5a5a5a5a5 : 0x5a5a5a5a5a5a5a5a;
  if (is_float(type)) bits |= ~std::uint64_t{0} << (format.fraction_bits - 1);
  std::memcpy(destination, &bits, format.size);
}

}  // namespace

std::string initial_content(const BufferPlan& buffer, const Inputs& inputs) {
  std::string content(buffer.bytes(), '\0');
  Generator generator(Generator(Generator(inputs.seed).bits() + (buffer.parameter << 16) + buffer.offset).bits());
  std::uint64_t index = 0;
  for (char* element = content.data(); element != content.data() + content.size(); element += buffer.element.size) {
    for (const Field& field : buffer.element.fields) {
      if (buffer.fill.kind == Fill::Kind::poison) {
        poison(field.type, inputs.other_poison, element + field.offset);
      } else {
        store(field.type, value_at(buffer.fill, field.type, index++, generator), element + field.offset);
      }
    }
  }
  std::rotate(content.begin(), content.begin() + static_cast<std::ptrdiff_t>(rotation_bytes(buffer, inputs.shift)),
              content.end());
  return content;
}

std::uint64_t rotation_bytes(const BufferPlan& buffer, std::uint64_t shift) {
  if (!buffer.fill.is_random() || buffer.count == 0 || shift == 0) return 0;
  return Generator(shift + (buffer.parameter << 40)).bits() % buffer.count * buffer.element.size;
}

}  // namespace warpgauge::protocol
