#pragma once

#include "base/json.hpp"
#include "model/ranking.hpp"

namespace warpgauge {

/// Adds `ranking`, with the standings of all rankings, and `winners`, with one entry a ranking.
void add_rankings(Json& json, const std::vector<Ranking>& rankings);

}  // namespace warpgauge
