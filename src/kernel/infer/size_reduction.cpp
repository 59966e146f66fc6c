#include "kernel/infer/size_reduction.hpp"

#include <algorithm>

namespace warpgauge::kernel {

std::vector<NamedSizes> reductions_of(const NamedSizes& sizes) {
  constexpr std::uint64_t largest_modulus = 1 << 20, smallest_modulus = 128;
  std::map<std::uint64_t, std::uint64_t> smaller;
  for (const auto& [name, size] : sizes) smaller[size] = size;
  std::vector<NamedSizes> reductions;
  for (std::uint64_t power = largest_modulus; power >= smallest_modulus; power /= 2) {
    std::uint64_t previous = 0;
    for (auto& [size, reduced] : smaller) {
      const std::uint64_t modulus = size % 3 == 0 ? 3 * power : power;
      std::uint64_t candidate = modulus + size % modulus;
      while (candidate <= previous) candidate += modulus;
      previous = reduced = std::min(candidate, size);
    }
    NamedSizes reduction;
    for (const auto& [name, size] : sizes) reduction[name] = smaller[size];
    if (reduction != (reductions.empty() ? sizes : reductions.back())) reductions.push_back(std::move(reduction));
  }
  return reductions;
}

std::vector<Given> arguments_for(const NamedSizes& sizes) {
  std::vector<Given> arguments;
  for (const auto& [name, size] : sizes) arguments.push_back({name + "=" + std::to_string(size)});
  return arguments;
}

}  // namespace warpgauge::kernel
