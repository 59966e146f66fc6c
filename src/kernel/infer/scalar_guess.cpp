#include "kernel/infer/scalar_guess.hpp"

#include <algorithm>

#include "kernel/infer/names.hpp"

namespace warpgauge::kernel {
namespace {

using ByScale = std::array<int, 4>;

/// The power of a size that the kernel's work grows with: 1 for a vector sum, 3 for a matrix product.
std::size_t degree_of_work(const Geometry& geometry) {
  std::size_t degree = 0;
  for (const Axis& axis : geometry.axes) degree += axis.extent ? axis.extent->symbols.size() : axis.used ? 1 : 0;
  // With no inner size, a thread that loops does so over an extent again, as in a square matrix product.
  if (geometry.inner.empty() && !geometry.axes[0].strides && !geometry.looped.empty()) ++degree;
  // One thread or one block does all the work, so it gets less.
  if (degree == 0) degree = 1;
  return degree + geometry.inner.size();
}

/// Sizes that do not grow with the problem.
std::optional<std::string> fixed_size(const Slot& slot) {
  if (slot.is_pointer || is_float(slot.scalar())) return std::nullopt;
  if (has_word(slot.name, {"bins", "nbins", "buckets", "classes"})) return "256";
  if (has_word(slot.name, {"mask", "kernel", "filter", "window", "ksize", "taps"})) return "5";
  return std::nullopt;
}

std::string value_for(const Slot& slot, const Signature& signature, std::size_t floats_before) {
  if (slot.is_enum) return "0";
  if (slot.scalar() == protocol::Scalar::boolean) return "1";
  if (const auto size = fixed_size(slot)) return *size;
  if (is_float(slot.scalar())) {
    if (has_word(slot.name, {"eps", "epsilon"})) return "1e-5";
    if (has_word(slot.name, {"lo", "low", "lower", "min"})) return "-0.5";
    return std::array{"1.5", "0.75", "1.25", "0.375"}[floats_before % 4];
  }
  const auto has_scalar = [&](const std::string& name) {
    return std::any_of(signature.slots.begin(), signature.slots.end(),
                       [&](const Slot& other) { return !other.is_pointer && other.name == name; });
  };
  // Leading dimensions of row-major matrices with no padding.
  if (has_word(slot.name, {"lda", "ldb", "ldc"})) {
    const bool of_a = has_word(slot.name, {"lda"});
    for (const char* name : {of_a ? "K" : "N", of_a ? "k" : "n"}) {
      if (has_scalar(name)) return name;
    }
  }
  return has_word(slot.name, {"offset", "start", "begin", "pad", "padding"}) ? "0" : "3";
}

}  // namespace

ByScale size_for(std::size_t degree, std::size_t from_last) {
  if (degree == 1) return {10007, 4096, 37, 1 << 24};
  if (degree == 2) return from_last == 0 ? ByScale{523, 512, 19, 4096} : ByScale{67, 128, 5, 4096};
  if (degree == 3) return {std::array{83, 45, 67}[from_last % 3], 128, std::array{7, 3, 5}[from_last % 3], 1024};
  return {std::array{13, 11, 7, 5}[from_last % 4], 8, 3, degree == 4 ? 64 : 16};
}

void guess_scalars(Recipe& recipe, const Geometry& geometry, const Signature& signature, std::uint32_t block_threads) {
  Geometry work = geometry;
  const auto is_fixed = [&](long slot) { return fixed_size(signature.slots[slot]).has_value(); };
  std::erase_if(work.sizes, is_fixed);
  // A loop over a filter's width may test the length too, but does not grow with it.
  if (std::erase_if(work.inner, is_fixed) + std::erase_if(work.looped, is_fixed) != 0) work.looped.clear();
  const std::size_t degree = degree_of_work(work);
  std::size_t floats = 0;
  for (long index = 0; index < std::ssize(signature.slots); ++index) {
    const Slot& slot = signature.slots[index];
    SlotRecipe& scalar = recipe.slots[index];
    if (slot.is_pointer || !scalar.choice.inferred) continue;
    const auto size = std::find(work.sizes.rbegin(), work.sizes.rend(), index);
    if (size == work.sizes.rend()) {
      scalar.choice.expression.text = value_for(slot, signature, floats);
      floats += is_float(slot.scalar()) ? 1 : 0;
      continue;
    }
    ByScale values = size_for(degree, size - work.sizes.rbegin());
    const int threads = static_cast<int>(block_threads);
    if (geometry.fit_in_block.contains(index)) values = {threads - threads / 32 - 1, threads, threads / 8, threads};
    for (int& value : values) value = static_cast<int>(std::clamp<double>(value, 1, highest(slot.scalar())));
    scalar.by_scale = values;
    scalar.choice.expression.text = std::to_string(values[0]);
  }
}

}  // namespace warpgauge::kernel
