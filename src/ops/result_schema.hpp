#pragma once

#include "ops/operation.hpp"

namespace warpgauge::ops {

/// The JSON Schema of what the command prints with --json, failures included. Fields that it does not name are allowed.
Json result_schema(const Operation::Description& command);

}  // namespace warpgauge::ops
