#include "protocol/lazy_content.hpp"

#include <cmath>
#include <numeric>

#include "protocol/fill.hpp"

namespace warpgauge::protocol {
namespace {

/// A prime, so that no row of a matrix repeats the one before it.
constexpr std::uint64_t period = 16381;
constexpr std::uint64_t chunk_elements = 256;

bool depends_on_position(Fill::Kind kind) {
  return kind == Fill::Kind::iota || kind == Fill::Kind::permutation || kind == Fill::Kind::ascending;
}

}  // namespace

LazyContent::LazyContent(BufferPlan buffer, const Inputs& inputs)
    : buffer_(std::move(buffer)), inputs_(inputs), value_count_(buffer_.count * buffer_.element.fields.size()) {
  const Fill::Kind kind = buffer_.fill.kind;
  if (kind == Fill::Kind::permutation) {
    multiplier_ = static_cast<std::uint64_t>(0.618 * static_cast<double>(value_count_));
    while (std::gcd(multiplier_, value_count_) != 1) ++multiplier_;
  } else if (kind == Fill::Kind::ascending) {
    heights_ = initial_content({"", {sizeof(double), {{Scalar::f64}}}, period + 1, {kind, 0, 1}}, inputs);
  } else if (kind != Fill::Kind::iota && !(buffer_.fill.is_random() && may_hold_indexes())) {
    BufferPlan part = buffer_;
    part.count = std::min(part.count, period);
    pattern_ = initial_content(part, inputs);
  }
}

bool LazyContent::may_hold_indexes() const {
  return !buffer_.fill.follows_class && buffer_.fill.kind != Fill::Kind::poison &&
         !std::ranges::all_of(buffer_.element.fields, [](const Field& field) { return is_float(field.type); });
}

void LazyContent::fill(std::uint64_t offset, std::span<char> destination) const {
  if (!pattern_.empty()) return copy_repeated(pattern_, offset, destination);
  const std::uint64_t chunk_bytes = chunk_elements * buffer_.element.size;
  for (std::size_t done = 0; done < destination.size();) {
    const std::uint64_t at = offset + done;
    done += chunk(at / chunk_bytes).copy(&destination[done], destination.size() - done, at % chunk_bytes);
  }
}

std::string LazyContent::chunk(std::uint64_t number) const {
  BufferPlan part = buffer_;
  part.count = chunk_elements;
  if (!depends_on_position(part.fill.kind)) return initial_content(part, {inputs_.seed + (number << 8)});
  std::string content(part.bytes(), '\0');
  std::uint64_t index = number * chunk_elements * part.element.fields.size();
  for (std::size_t at = 0; at < content.size(); at += part.element.size) {
    for (const Field& field : part.element.fields)
      store(field.type, value_at(index++, field.type), &content[at + field.offset]);
  }
  return content;
}

double LazyContent::value_at(std::uint64_t index, Scalar type) const {
  const Fill& fill = buffer_.fill;
  if (fill.kind == Fill::Kind::permutation) {
    __extension__ using Wide = unsigned __int128;
    return static_cast<double>(Wide{index} * multiplier_ % value_count_);
  }
  if (fill.kind == Fill::Kind::iota)
    return is_float(type) ? static_cast<double>(index) : std::fmod(static_cast<double>(index), highest(type) + 1);
  const double top = height_at(value_count_ - 1);
  return top == 0 ? fill.low : fill.low + (fill.high - fill.low) * (height_at(index) / top);
}

double LazyContent::height_at(std::uint64_t index) const {
  const std::uint64_t periods = index / period;
  return static_cast<double>(periods) + load(Scalar::f64, &heights_[index % period * sizeof(double)]);
}

}  // namespace warpgauge::protocol
