#include "report/text/ranking_text.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

#include "base/text.hpp"
#include "report/text/test_text.hpp"

namespace warpgauge::report {
namespace {

std::vector<Cell> time_cells(const Standing& standing) {
  constexpr std::array colours = {Colour::green, Colour::red, Colour::plain, Colour::yellow};
  const auto& timing = standing.result.timing;
  const Cell median{timing ? duration_text(stats::median(timing->samples_ns)) : "-"};
  if (!standing.speedup) return {median, {"-"}, {"-"}, {"-"}};
  if (standing.is_baseline) return {median, {"1"}, {"-"}, {"-"}};
  const stats::Speedup& speedup = *standing.speedup;
  return {median,
          {fmt::format("{:.3f}", speedup.estimate)},
          {speedup.interval ? fmt::format("{:.3f} to {:.3f}", speedup.interval->low, speedup.interval->high) : "-"},
          {name_of(speedup.change), colours.at(static_cast<std::size_t>(speedup.change))}};
}

std::vector<Cell> estimate_cells(const Standing& standing) {
  const std::optional<Estimate>& estimate = standing.result.estimate;
  if (!estimate || !standing.estimated_speedup) return {{"-"}, {"-"}, {"-"}};
  return {{duration_text(estimate->time_ns())},
          {standing.is_baseline ? "1" : fmt::format("{:.2f}", *standing.estimated_speedup)},
          {name_of(estimate->bound_by())}};
}

std::string notes_text(const Style& style, const std::string& heading, const std::vector<std::string>& notes) {
  std::string text = notes.empty() ? "" : style.paint(Colour::faint, heading) + "\n";
  for (const std::string& note : notes) text += "  " + printable(note) + "\n";
  return text;
}

}  // namespace

std::vector<std::vector<Cell>> ranking_rows(const Ranking& ranking) {
  const bool by_counters = ranking.basis == Basis::counters;
  std::vector<Cell> heading = {{"Rank"}, {"Candidate"}, {"Status"}};
  for (const char* column : by_counters ? std::vector{"Estimate", "Estimated speed-up", "Limited by"}
                                        : std::vector{"Median", "Speed-up", "95%", "Answer"}) {
    heading.push_back({column});
  }
  std::vector<std::vector<Cell>> rows = {heading};
  for (const Standing& standing : ranking.standings) {
    std::vector<Cell> row = {{std::to_string(rows.size())},
                             {standing.name + (standing.is_baseline ? " [baseline]" : "")},
                             status_of(standing.result)};
    for (Cell& cell : by_counters ? estimate_cells(standing) : time_cells(standing)) row.push_back(std::move(cell));
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string ranking_title(const Ranking& ranking) {
  constexpr std::array bases = {", by verdict alone", ", by estimates, which are not measurements",
                                ", by the kernels' durations under the profiler", ", by time"};
  return "Ranking on " + ranking.target + (ranking.gpu.empty() ? "" : " for the " + ranking.gpu) +
         (ranking.problem.empty() ? "" : " at " + ranking.problem) + bases.at(static_cast<std::size_t>(ranking.basis));
}

std::string winner_sentence(const Ranking& ranking) {
  const Standing* winner = ranking.winner();
  if (ranking.has_only_unlike_rivals()) return "No winner: they did not do the same work.";
  if (winner == nullptr) {
    const Standing& first = ranking.standings.at(0);
    return first.result.verdict() == Verdict::pass ? "No winner: " + first.no_speedup_reason + "." : "";
  }
  std::vector<std::string> ties;
  for (const Standing& standing : ranking.standings) {
    if (standing.ties_with_first) ties.push_back(standing.name);
  }
  if (!ties.empty()) return "No clear winner: " + winner->name + " is indistinguishable from " + join(ties, ", ") + ".";
  return (ranking.basis == Basis::counters ? "Best by the estimates: " : "Winner: ") + winner->name + ".";
}

std::vector<std::string> sweep_sentences(const std::vector<Ranking>& rankings) {
  std::map<std::string, std::vector<const Ranking*>> by_series;
  for (const Ranking& ranking : rankings) {
    if (!ranking.problem.empty() && ranking.winner() != nullptr)
      by_series[ranking.target + " " + ranking.gpu + " " + ranking.series].push_back(&ranking);
  }
  std::vector<std::string> sentences;
  for (const auto& [key, series] : by_series) {
    const std::size_t before = sentences.size();
    const std::string& device = series[0]->gpu.empty() ? series[0]->target : series[0]->gpu;
    for (std::size_t i = 1; i < series.size(); ++i) {
      if (!series[i]->winner_changed) continue;
      sentences.push_back(fmt::format("On {} the winner changes between {} and {}: from {} to {}.", device,
                                      series[i - 1]->problem, series[i]->problem, series[i - 1]->winner()->name,
                                      series[i]->winner()->name));
    }
    if (series.size() > 1 && sentences.size() == before) {
      sentences.push_back(fmt::format("On {} the winner does not change from {} to {}.", device, series[0]->problem,
                                      series.back()->problem));
    }
  }
  return sentences;
}

std::string rankings_text(const Style& style, const std::vector<Ranking>& rankings) {
  std::string text;
  for (const Ranking& ranking : rankings) {
    text += style.paint(Colour::bold, ranking_title(ranking)) + "\n";
    for (const Standing& standing : ranking.standings) {
      text += notes_text(style, "Other things than the code differ for " + standing.name + ":", standing.differences);
    }
    text += table(style, ranking_rows(ranking), 3);
    for (const Standing& standing : ranking.standings) {
      // In a large sweep, only what sets the first apart is worth the room.
      if (ranking.standings.size() > 4 && &standing != ranking.winner() && !style.verbose) continue;
      text += notes_text(style, standing.name + ", compared with the baseline:", standing.reasons);
    }
    if (!ranking.left_out.empty()) {
      text += fmt::format(
          "The {} variants without a time were left out, because the cost model expects them to be slower; "
          "--time-all times them too.\n",
          ranking.left_out.size());
    }
    if (const std::string sentence = winner_sentence(ranking); !sentence.empty()) text += printable(sentence) + "\n";
    text += "\n";
  }
  for (const std::string& sentence : sweep_sentences(rankings)) text += printable(sentence) + "\n";
  return text;
}

}  // namespace warpgauge::report
