#include "ops/operations.hpp"

namespace warpgauge::ops {

std::vector<std::unique_ptr<Operation>> all_operations() {
  std::vector<std::unique_ptr<Operation>> operations;
  for (const auto make : {make_test, make_analyze, make_compare, make_discover, make_exec, make_init, make_targets,
                          make_check, make_leases, make_env, make_runs_list, make_runs_show})
    operations.push_back(make());
  return operations;
}

}  // namespace warpgauge::ops
