#pragma once

#include "base/json.hpp"
#include "model/advice.hpp"

namespace warpgauge {

void to_json(Json& json, const Advice& advice);

/// Sets `advice` to the first `top` items, or to all for 0, and `advice_count` to how many there are.
void add_advice_fields(Json& json, const std::vector<Advice>& all, std::size_t top);

}  // namespace warpgauge
