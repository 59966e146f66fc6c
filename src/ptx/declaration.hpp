#pragma once

#include <cstdint>

#include "ptx/lexer.hpp"
#include "ptx/module.hpp"

namespace warpgauge::ptx {

/// What the names of one declaration have in common: `.align 8 .v2 .f32`.
struct DeclaredType {
  Space space = Space::global;
  Type type = Type::b8;
  std::uint32_t vector_length = 1;
  std::uint32_t alignment = 0;
  bool managed = false;
};

/// Reads from the state space up to the first name.
DeclaredType parse_declared_type(Lexer& lexer);

/// Reads one name, with its dimensions and its initializer.
Variable parse_variable(Lexer& lexer, const DeclaredType& declared);

[[nodiscard]] bool at_state_space(const Lexer& lexer);

}  // namespace warpgauge::ptx
