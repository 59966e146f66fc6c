#pragma once

// The handlers that a function's structure is made of.

#include "engine/program/op.hpp"

namespace warpgauge::engine {

const Op* jump(Warp& warp, const Op* op);
/// On the predicate in operand 0.
const Op* branch(Warp& warp, const Op* op);
/// The detail is a std::vector<s32> of distances.
const Op* branch_indexed(Warp& warp, const Op* op);
const Op* return_from_call(Warp& warp, const Op* op);

/// Runs OpInfo::guarded for the lanes that pass the guard.
const Op* run_guarded(Warp& warp, const Op* op);
/// Puts the frame's local address in operand 0.
const Op* find_local_base(Warp& warp, const Op* op);
/// The detail is a std::string that names what is unsupported.
const Op* refuse_to_run(Warp& warp, const Op* op);

}  // namespace warpgauge::engine
