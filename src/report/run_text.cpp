#include "report/run_text.hpp"

#include <fmt/format.h>

#include <ctime>

namespace warpgauge::report {
namespace {

std::string tag(const Run& run, const std::string& key) { return run.tags.contains(key) ? run.tags.at(key) : "-"; }

template <class Map>
std::string section(const Style& style, const std::string& heading, const Map& entries) {
  std::vector<std::vector<Cell>> rows = {{{heading}, {"Value"}}};
  for (const auto& [key, value] : entries) rows.push_back({{key}, {fmt::format("{}", value)}});
  return entries.empty() ? "" : "\n" + table(style, rows);
}

}  // namespace

std::string utc_text(std::int64_t nanoseconds) {
  const std::time_t seconds = nanoseconds / 1'000'000'000;
  std::tm parts = {};
  char text[32];
  return {text, std::strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts))};
}

std::string runs_text(const Style& style, const std::vector<Run>& runs) {
  if (runs.empty()) return "No runs. `warpgauge test FILE` records one.\n";
  std::vector<std::vector<Cell>> rows = {{{"Run"}, {"When"}, {"Command"}, {"Alias"}, {"Device"}, {"Verdict"}}};
  for (const Run& run : runs) {
    rows.push_back({{run.id.substr(0, 12)},
                    {utc_text(run.created_ns)},
                    {run.command},
                    {run.alias},
                    {tag(run, "device")},
                    {tag(run, "verdict")}});
  }
  return table(style, rows);
}

std::string run_text(const Style& style, const Run& run) {
  return style.paint(Colour::bold,
                     fmt::format("{}: {} {} at {}", run.id, run.command, run.alias, utc_text(run.created_ns))) +
         "\n" + section(style, "Tag", run.tags) + section(style, "Parameter", run.params) +
         section(style, "Metric", run.metrics) +
         "\nWith --json it shows the whole result, raw samples and environment included.\n";
}

}  // namespace warpgauge::report
