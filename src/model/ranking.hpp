#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/bill.hpp"
#include "model/test_result.hpp"
#include "stats/ratio.hpp"

namespace warpgauge {

/// One candidate's place in a comparison.
struct Standing {
  TestResult result;
  std::string name;  ///< The same for every size of a sweep.
  bool is_baseline = false;
  bool does_same_work = true;  ///< Whether it does the baseline's work. If not, it is ranked after all that do.
  bool ties_with_first = false;
  std::optional<stats::Speedup> speedup;  ///< Over the baseline.
  std::string no_speedup_reason;
  std::optional<double> estimated_speedup;  ///< Over the baseline, by the cost model.
  std::vector<std::string> differences;     ///< What else differs from the baseline, and may explain the ratio.
  std::vector<std::string> reasons;         ///< How its counters differ from the baseline's.
};

/// `counters` means the cost model's estimate from the CPU engine's counters.
enum class Basis { none, counters, profiler, time };

/// Candidates that were given one problem on one target, best first.
struct Ranking {
  std::string series;   ///< Rankings of one series have the same candidates, on other problems.
  std::string problem;  ///< "N=1024", in a sweep.
  std::string gpu;      ///< The modelled GPU, if the command names several.
  std::string target;
  Basis basis = Basis::none;
  std::vector<Standing> standings;
  /// The candidates of a large sweep that were not timed, because the cost model expects them to be slow.
  std::vector<std::string> left_out;
  bool winner_changed = false;  ///< The winner so far in the series is clearly beaten here.

  /// Whether others passed, and none of them did the first one's work.
  [[nodiscard]] bool has_only_unlike_rivals() const {
    return standings.size() > 1 && standings[1].result.verdict() == Verdict::pass && !standings[1].does_same_work;
  }

  /// Returns null if no candidate passed, nothing was measured, or no other candidate did the same work.
  [[nodiscard]] const Standing* winner() const {
    const bool has_one = basis != Basis::none && !standings.empty() && standings[0].result.verdict() == Verdict::pass;
    return has_one && !has_only_unlike_rivals() ? standings.data() : nullptr;
  }
};

/// Several rankings, as a part of a result.
struct Rankings {
  std::span<const Ranking> all;
};

/// All that one of the kernel commands found.
struct KernelReport {
  std::vector<TestResult> results;
  std::vector<Ranking> rankings;
  std::vector<Bill> bills;
  /// For each connection to a target, the round trips after it was opened.
  std::vector<std::pair<std::string, int>> round_trips;
};

}  // namespace warpgauge
