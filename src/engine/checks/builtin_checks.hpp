#pragma once

#include <memory>
#include <vector>

#include "engine/check.hpp"
#include "engine/options.hpp"

namespace warpgauge::engine {

/// Creates the checks that the options turn on. A check that is off is not created, and so costs nothing.
std::vector<std::unique_ptr<Check>> make_builtin_checks(const Options& options);

std::unique_ptr<Check> make_extent_meter();
std::unique_ptr<Check> make_instruction_limit();
std::unique_ptr<Check> make_last_writer_check();
std::unique_ptr<Check> make_non_finite_check();
std::unique_ptr<Check> make_race_check();
std::unique_ptr<Check> make_tensor_map_check();
std::unique_ptr<Check> make_sync_check();
std::unique_ptr<Check> make_undefined_value_check();

}  // namespace warpgauge::engine
