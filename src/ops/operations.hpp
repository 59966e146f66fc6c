#pragma once

#include "ops/operation.hpp"

namespace warpgauge::ops {

std::unique_ptr<Operation> make_test();
std::unique_ptr<Operation> make_exec();
std::unique_ptr<Operation> make_env();
std::unique_ptr<Operation> make_runs_list();
std::unique_ptr<Operation> make_runs_show();

}  // namespace warpgauge::ops
