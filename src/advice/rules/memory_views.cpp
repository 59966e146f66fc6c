#include "advice/rules/memory_views.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace warpgauge::advice {

std::pair<double, std::size_t> MemoryUse::in_state(std::initializer_list<std::string_view> states) const {
  double bytes = 0;
  std::size_t largest = 0;
  for (std::size_t row = at_peak->rows.size(); row-- > 0;) {
    if (std::ranges::count(states, at_peak->at(row, "state").text()) == 0) continue;
    bytes += at_peak->at(row, "size_bytes").number().value_or(0);
    largest = row;
  }
  return {bytes, largest};
}

std::optional<MemoryUse> memory_use(const Results& results) {
  const ToolResult* waste = results.profile != nullptr ? results.profile->tool("memory_waste") : nullptr;
  if (waste == nullptr) return std::nullopt;
  const std::string level = waste->figure("tensor_peak_bytes").number() ? "tensor_" : "";
  return MemoryUse{waste->figure(level + "peak_bytes").number().value_or(0),
                   waste->figure(level + "needed_bytes").number(), &waste->table(level + "at_peak")};
}

Advice about(const ProfileRun& run, const DataTable& table, std::size_t row, const char* rule) {
  Advice item{.rule = rule,
              .subject = run.command.empty() ? "" : run.command[0],
              .operator_name = table.at(row, "operator").text()};
  const std::string place = table.at(row, "place").text() + table.at(row, "line").text();
  const std::size_t colon = place.rfind(':');
  if (const auto line = parse_integer(place.substr(colon + 1)); line && colon != std::string::npos)
    item.place = {place.substr(0, colon), static_cast<int>(*line)};
  item.kernel = table.at(row, "kernel").text();
  return item;
}

}  // namespace warpgauge::advice
