#pragma once

#include <vector>

#include "model/ranking.hpp"

namespace warpgauge::kernel {

/// A candidate's result with the times to rank it by, which may be none.
struct Score {
  Standing standing;
  std::vector<double> times_ns;
  double tick_ns = 32;
};

/// A result's own samples, if it passed.
Score score_of(const TestResult& result);

enum class Pairing {
  in_rounds,  ///< Time i of each score is of round i.
  apart,
};

/// Orders the scores, and sets each against the baseline's. `basis` says what the times are. Without any, the engine's
/// counters give the order.
Ranking rank(std::vector<Score> scores, std::size_t baseline, Basis basis, Pairing pairing);

/// Sets `winner_changed` along each series. A winner stays one for as long as it ties with the first.
void mark_changes_of_winner(std::vector<Ranking>& rankings);

}  // namespace warpgauge::kernel
