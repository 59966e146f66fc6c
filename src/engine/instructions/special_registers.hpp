#pragma once

#include <string_view>

#include "engine/program/op.hpp"

namespace warpgauge::engine {

class ProgramBuilder;

/// The row that holds a special register such as "%tid.x". Refuses one that the engine lacks, or that changes.
Operand special_register(ProgramBuilder& program, std::string_view name);

}  // namespace warpgauge::engine
