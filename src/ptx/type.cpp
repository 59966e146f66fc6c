#include "ptx/type.hpp"

#include <array>

namespace warpgauge::ptx {
namespace {

struct TypeFacts {
  std::string_view name;
  std::uint32_t size;
};

// In the order of Type.
constexpr auto type_facts = std::to_array<TypeFacts>({
    {"pred", 1}, {"b8", 1},    {"b16", 2},    {"b32", 4},    {"b64", 8},    {"b128", 16},      {"u8", 1},
    {"u16", 2},  {"u32", 4},   {"u64", 8},    {"u16x2", 4},  {"s8", 1},     {"s16", 2},        {"s32", 4},
    {"s64", 8},  {"s16x2", 4}, {"f16", 2},    {"f16x2", 4},  {"bf16", 2},   {"bf16x2", 4},     {"tf32", 4},
    {"f32", 4},  {"f64", 8},   {"e4m3x2", 2}, {"e5m2x2", 2}, {"texref", 8}, {"samplerref", 8}, {"surfref", 8},
});

// In the order of Space.
constexpr auto space_names =
    std::to_array<std::string_view>({"generic", "reg", "global", "shared", "local", "const", "param", "tex"});

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  for (std::size_t i = 0; i < type_facts.size(); ++i) {
    if (type_facts[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Type type) { return type_facts[static_cast<std::size_t>(type)].name; }

std::optional<Space> space_named(std::string_view name) {
  name = name.substr(0, name.find("::"));
  for (std::size_t i = 1; i < space_names.size(); ++i) {
    if (space_names[i] == name) return static_cast<Space>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Space space) { return space_names[static_cast<std::size_t>(space)]; }

std::uint32_t size_of(Type type) { return type_facts[static_cast<std::size_t>(type)].size; }

bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s16x2; }

bool is_float(Type type) { return type >= Type::f16 && type <= Type::e5m2x2; }

}  // namespace warpgauge::ptx
