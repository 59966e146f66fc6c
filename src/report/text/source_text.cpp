#include "report/text/source_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/files.hpp"
#include "base/symbols/demangle.hpp"
#include "base/text.hpp"

namespace warpgauge::report {
namespace {

constexpr std::size_t widest_line = 160;
/// Lines with no code of their own are shown between two that have, up to this many.
constexpr int widest_gap = 3;

std::string line_of(const std::vector<std::string>& lines, int number) {
  return number >= 1 && number <= std::ssize(lines) ? lines[number - 1] : "";
}

Cell count(std::uint64_t value) { return {value == 0 ? "" : std::to_string(value)}; }

Cell per_request(std::uint64_t sectors, std::uint64_t requests) {
  return {requests == 0 ? "" : fmt::format("{:.1f}", static_cast<double>(sectors) / static_cast<double>(requests))};
}

std::vector<Cell> counts_of(const LineCounters& line) {
  const Counters& counts = line.counters;
  return {
      {std::to_string(line.place.line)},
      count(counts.warp_instructions),
      per_request(counts.global_load_sectors, counts.global_load_requests),
      per_request(counts.global_store_sectors, counts.global_store_requests),
      count(counts.conflicts()),
      count(counts.divergent_branches),
      count(counts.flops),
      count(counts.global_load_bytes + counts.global_store_bytes + counts.bulk_load_bytes + counts.bulk_store_bytes)};
}

/// "60% float, 30% integer, 10% memory"
std::string mix_text(const std::map<std::string, std::uint64_t>& mix, std::size_t most) {
  std::vector<std::pair<std::uint64_t, std::string>> classes;
  double total = 0;
  for (const auto& [name, instructions] : mix)
    total += static_cast<double>(classes.emplace_back(instructions, name).first);
  std::sort(classes.rbegin(), classes.rend());
  std::vector<std::string> parts;
  for (const auto& [instructions, name] : classes) {
    if (instructions != 0 && parts.size() < most)
      parts.push_back(fmt::format("{:.0f}% {}", 100 * static_cast<double>(instructions) / total, name));
  }
  return join(parts, ", ");
}

std::string file_listing(const Style& style, const std::string& file,
                         const std::map<int, const LineCounters*>& counted) {
  const std::vector<std::string> lines = source_lines(file);
  std::vector<std::vector<Cell>> rows = {{{"Line"},
                                          {"Instructions"},
                                          {"Sectors/load"},
                                          {"Sectors/store"},
                                          {"Conflicts"},
                                          {"Divergent"},
                                          {"FLOPs"},
                                          {"Bytes"},
                                          {"Mostly"}}};
  std::vector<std::string> sources = {file};
  int previous = counted.begin()->first;
  for (const auto& [number, line] : counted) {
    for (int between = previous + 1; between < number && number - previous <= widest_gap + 1; ++between) {
      rows.push_back({{std::to_string(between)}});
      sources.push_back(line_of(lines, between));
    }
    rows.emplace_back(counts_of(*line)).push_back({mix_text(line->instruction_mix, 1)});
    sources.push_back(line_of(lines, number));
    previous = number;
  }
  for (auto& row : rows) {
    row.resize(9);
    row.push_back({"|", Colour::faint});
  }
  const std::string columns = table(style, rows, 0);
  std::string text;
  auto source = sources.begin();
  for (const std::string_view row : split_lines(columns)) text += fmt::format("    {} {}\n", row, printable(*source++));
  return text;
}

}  // namespace

std::vector<std::string> source_lines(const std::string& file) try {
  const std::string text = read_user_text(file, 16 << 20);
  std::vector<std::string> lines;
  for (const std::string_view line : split_lines(text)) lines.emplace_back(line.substr(0, widest_line));
  return lines;
} catch (const Error&) {
  return {};
}

std::string quote_source(const Style& style, const Place& place) {
  const std::string line = place.line == 0 ? "" : line_of(source_lines(place.file), place.line);
  if (trim(line).empty()) return {};
  return style.paint(Colour::faint, fmt::format("    {:>4} | ", place.line)) + printable(trim(line)) + "\n";
}

std::string annotated_listing(const Style& style, const LaunchRecord& launch) {
  std::map<std::string, std::map<int, const LineCounters*>> files;
  std::map<std::string, std::uint64_t> mix;
  for (const LineCounters& line : launch.lines) {
    if (line.place.line != 0) files[line.place.file][line.place.line] = &line;
    for (const auto& [name, instructions] : line.instruction_mix) mix[name] += instructions;
  }
  std::string text =
      fmt::format("  one launch of {}: {} warp instructions ({})\n", printable(kernel_display_name(launch.kernel)),
                  launch.counters.warp_instructions, mix_text(mix, mix.size()));
  for (const auto& [file, counted] : files) text += file_listing(style, file, counted);
  return text;
}

}  // namespace warpgauge::report
