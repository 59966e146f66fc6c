#include "engine/checks/builtin_checks.hpp"

namespace warpgauge::engine {

std::vector<std::unique_ptr<Check>> make_builtin_checks(const Options& options) {
  std::vector<std::unique_ptr<Check>> checks;
  if (options.measures_extents) checks.push_back(make_extent_meter());
  // Values are undefined if they come from uninitialized memory, or from a lane that takes no part in a shuffle.
  if (options.checks.init || options.checks.sync) checks.push_back(make_undefined_value_check());
  if (options.checks.race) checks.push_back(make_race_check());
  if (options.checks.race) checks.push_back(make_tensor_map_check());
  if (options.checks.sync) checks.push_back(make_sync_check());
  if (!options.diagnosis.watched_buffer.empty()) checks.push_back(make_last_writer_check());
  if (options.diagnosis.traces_non_finite) checks.push_back(make_non_finite_check());
  if (options.diagnosis.instruction_limit != 0) checks.push_back(make_instruction_limit());
  return checks;
}

}  // namespace warpgauge::engine
