#include "analyzers/run_files.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpgauge::analyzers {
namespace {

using Parts = std::vector<std::string_view>;

/// `reached[i]` says that the globs so far can end before part i of the name. They may begin at any part.
bool ends_as(const Parts& name, const Parts& globs) {
  std::vector<bool> reached(name.size() + 1, true);
  for (const std::string_view glob : globs) {
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < next.size(); ++i) {
      next[i] = glob == "**" ? reached[i] || (i > 0 && next[i - 1])
                             : i > 0 && reached[i - 1] &&
                                   fnmatch(std::string(glob).c_str(), std::string(name[i - 1]).c_str(), 0) == 0;
    }
    reached = std::move(next);
  }
  return reached.back();
}

}  // namespace

std::vector<std::string> RunFiles::matching(const std::string& pattern) const {
  const Parts globs = split(pattern, '/');
  if (pattern.starts_with('/') || std::ranges::count(globs, "..") != 0)
    throw input_error("the pattern \"" + pattern + "\" would leave the run's folder", "write it as *.nsys-rep");
  std::vector<std::string> paths;
  for (const Artifact& artifact : artifacts) {
    if (ends_as(split(artifact.name, '/'), globs)) paths.push_back(folder / artifact.name);
  }
  return paths;
}

std::string RunFiles::inventory() const {
  std::string text = "inventory of " + folder.native() + ":\n";
  std::int64_t total_bytes = 0;
  for (const Artifact& artifact : artifacts) {
    text += fmt::format("  {}\t{}\n", artifact.name, artifact.size_bytes);
    total_bytes += artifact.size_bytes;
  }
  return text + fmt::format("total_files={} total_bytes={}\n", artifacts.size(), total_bytes);
}

}  // namespace warpgauge::analyzers
