#pragma once

#include <span>
#include <string_view>

#include "engine/options.hpp"
#include "engine/program/op.hpp"

namespace warpgauge::engine {

/// The ways to execute one instruction form.
struct Handlers {
  // NOLINTNEXTLINE(google-explicit-constructor): most rows of the table give only the first.
  constexpr Handlers(Handler one_warp, BlockHandler whole_block = nullptr) : warp(one_warp), block(whole_block) {}

  Handler warp;
  BlockHandler block;  ///< Null unless the instruction can run for a whole block at once.
};

struct VectorHandler {
  std::string_view names;  ///< The instruction forms that it handles, separated by spaces.
  Handlers handlers;
};

// The same handlers, compiled for each instruction set. They are data, so that nothing runs on a CPU that lacks it.
extern const std::span<const VectorHandler> portable_handlers;
extern const std::span<const VectorHandler> avx2_handlers;
extern const std::span<const VectorHandler> avx512_handlers;

/// Returns null if the instruction form has no SIMD handler.
Handler find_vector_handler(Isa isa, std::string_view name);
/// Returns the handler that does the work of a SIMD handler for a whole block, or null if there is none.
BlockHandler find_block_handler(Isa isa, Handler handler);

/// The widest that this CPU runs.
Isa widest_isa();

}  // namespace warpgauge::engine
