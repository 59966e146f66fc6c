#include "report/source_excerpts.hpp"

#include <set>

#include "report/text/source_text.hpp"

namespace warpgauge::report {

SourceLines source_excerpts(const std::vector<TestResult>& results) {
  constexpr int lines_around = 2;
  std::map<std::string, std::set<int>> wanted;
  const auto want = [&](const Place& place) {
    for (int line = place.line - lines_around; place.line != 0 && line <= place.line + lines_around; ++line)
      wanted[place.file].insert(line);
  };
  for (const TestResult& result : results) {
    for (const Finding& finding : result.findings) want(finding.place);
    for (const LaunchRecord& launch : result.launches) {
      for (const LineCounters& line : launch.lines) want(line.place);
    }
    if (!result.estimate) continue;
    for (const KernelEstimate& kernel : result.estimate->kernels) {
      for (const LineEstimate& line : kernel.lines) want(line.place);
    }
  }
  SourceLines excerpts;
  for (const auto& [file, numbers] : wanted) {
    const std::vector<std::string> lines = source_lines(file);
    for (const int number : numbers) {
      if (number >= 1 && number <= std::ssize(lines))
        excerpts[file].emplace_back(std::to_string(number), lines[number - 1]);
    }
  }
  return excerpts;
}

}  // namespace warpgauge::report
