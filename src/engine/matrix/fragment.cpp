#include "engine/matrix/fragment.hpp"

#include <algorithm>
#include <charconv>

namespace warpgauge::engine::matrix {
namespace {

struct ElementInfo {
  std::string_view name;
  unsigned bits;
};

/// In the order of Element.
constexpr auto elements = std::to_array<ElementInfo>({{"b1", 1},
                                                      {"u4", 4},
                                                      {"s4", 4},
                                                      {"u8", 8},
                                                      {"s8", 8},
                                                      {"e2m1", 4},
                                                      {"e2m3", 6},
                                                      {"e3m2", 6},
                                                      {"e4m3", 8},
                                                      {"e5m2", 8},
                                                      {"f16", 16},
                                                      {"bf16", 16},
                                                      {"tf32", 32},
                                                      {"f32", 32},
                                                      {"s32", 32},
                                                      {"f64", 64},
                                                      {"ue8m0", 8},
                                                      {"ue4m3", 8}});

unsigned elements_per_register(Element element) { return std::max(1U, 32 / bits_of(element)); }

/// Reads `letter` and the number after it.
bool take_size(std::string_view& text, char letter, unsigned& size) {
  if (!text.starts_with(letter)) return false;
  const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), size);
  text.remove_prefix(end - text.data());
  return error == std::errc() && std::has_single_bit(size);
}

/// `locate(lane, i)` gives the row and column of a lane's i-th element.
template <class Locate>
void place(Fragment& fragment, Locate locate) {
  const unsigned count = fragment.rows * fragment.columns, per_register = elements_per_register(fragment.element);
  fragment.registers = count / per_register / warp_size;
  for (unsigned index = 0; index < count; ++index) {
    const unsigned word = index / per_register;
    const auto [row, column] = locate(word % warp_size, word / warp_size * per_register + index % per_register);
    fragment.positions.push_back(row * fragment.columns + column);
  }
}

}  // namespace

std::optional<Element> element_named(std::string_view name) {
  for (std::size_t index = 0; index < elements.size(); ++index) {
    if (elements[index].name == name) return static_cast<Element>(index);
  }
  return std::nullopt;
}

unsigned bits_of(Element element) { return elements[static_cast<u8>(element)].bits; }

std::optional<Shape> shape_named(std::string_view name) {
  Shape shape;
  if (!take_size(name, 'm', shape.m) || !take_size(name, 'n', shape.n) || !take_size(name, 'k', shape.k))
    return std::nullopt;
  const bool exists = name.empty() && std::min(shape.m, shape.n) >= 8 && std::max(shape.m, shape.n) <= 32 &&
                      shape.m * shape.n <= 256 && shape.k >= 4 && shape.k <= 256;
  return exists ? std::optional(shape) : std::nullopt;
}

std::optional<Fragment> fragment_of(Role role, Shape shape, Element element) {
  Fragment fragment{element, role == Role::b ? shape.k : shape.m, role == Role::a ? shape.k : shape.n};
  // A matrix is cut into tiles of 8 lines. Four neighbouring lanes share a line, each with a run of elements.
  const unsigned run = role == Role::accumulator ? 2 : elements_per_register(element);
  const unsigned line_length = 4 * run;
  if (role != Role::accumulator && shape.k % line_length != 0) return std::nullopt;
  if (role == Role::accumulator && bits_of(element) < 16) return std::nullopt;
  if (fragment.rows * fragment.columns * bits_of(element) > 8 * 8 * warp_size * fragment.register_bytes() ||
      fragment.rows * fragment.columns > max_elements) {
    return std::nullopt;
  }
  // B's lines are its columns. In all three, the tiles go down the matrix first.
  const unsigned tiles_down = fragment.rows / (role == Role::b ? line_length : 8);
  place(fragment, [&](unsigned lane, unsigned i) {
    const unsigned line = lane / 4, along = lane % 4 * run + i % run;
    const unsigned down = i / run % tiles_down, across = i / run / tiles_down;
    return role == Role::b ? std::pair(down * line_length + along, across * 8 + line)
                           : std::pair(down * 8 + line, across * line_length + along);
  });
  return fragment;
}

Fragment quad_pair_fragment(Role role, Element element, bool row_major) {
  const unsigned rows = role == Role::b ? 4 : 8;
  Fragment fragment{element, 4 * rows, role == Role::a ? 4U : 8U};
  place(fragment, [&](unsigned lane, unsigned i) {
    const unsigned top = lane / 4 % 4 * rows, quad = lane % 4, half = lane / 16 * 4;
    if (role == Role::a) return row_major ? std::pair(top + half + quad, i) : std::pair(top + half + i, quad);
    if (role == Role::b) return row_major ? std::pair(top + quad, half + i) : std::pair(top + i, half + quad);
    if (element == Element::f16) return std::pair(top + half + quad, i);
    return std::pair(top + half + (lane & 1) + (i & 2), (i & 4) + (lane & 2) + (i & 1));
  });
  return fragment;
}

}  // namespace warpgauge::engine::matrix
