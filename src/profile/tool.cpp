#include "profile/tool.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "profile/plugin.hpp"
#include "profile/tools/tools.hpp"

namespace warpgauge::profile {

std::vector<ToolKind> built_in_tools() {
  std::vector<ToolKind> tools;
  for (const auto describe : {code_check, app_metric, app_analysis, mem_trace, hot_analysis, time_hotness, uvm_advisor,
                              heatmap, block_divergence, pc_dependency, event_trace, roofline, memory_waste})
    tools.push_back(describe());
  return tools;
}

ToolKind find_tool(const std::string& name, const fs::path& scratch) {
  if (contains(name, ".") || contains(name, "/")) return load_plugin(name, scratch);
  static const std::map<std::string, std::string> spellings = {
      {"heatmap_analysis", "heatmap"},      {"block_divergence_analysis", "block_divergence"},
      {"time_hotness_cpu", "time_hotness"}, {"pc_dependency_analysis", "pc_dependency"},
      {"app_analysis_cpu", "app_analysis"}, {"event_trace_mgpu", "event_trace"},
      {"roofline_flops", "roofline"},       {"roofline_size", "roofline"},
      {"roofline_time", "roofline"}};
  std::string wanted = lowercase(name);
  std::ranges::replace(wanted, '-', '_');
  if (spellings.contains(wanted)) wanted = spellings.at(wanted);
  std::vector<std::string> names;
  for (ToolKind& tool : built_in_tools()) {
    if (tool.name == wanted) return std::move(tool);
    names.push_back(tool.name);
  }
  throw input_error("there is no tool \"" + name + "\"", suggest(wanted, names, "Tools"));
}

}  // namespace warpgauge::profile
