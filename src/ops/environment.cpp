#include "ops/environment.hpp"

#include <sys/utsname.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/at_once.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace warpgauge::ops {
namespace {

/// The rest of the first line of `file` that begins with `key`.
Json field_of(const char* file, std::string_view key, char separator) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(key)) continue;
    std::erase(line, '"');
    return trim(std::string_view(line).substr(line.find(separator) + 1));
  }
  return nullptr;
}

}  // namespace

Json host_json() {
  utsname system = {};
  uname(&system);
  return {{"warpgauge", WARPGAUGE_VERSION},
          {"host", system.nodename},
          {"system", field_of("/etc/os-release", "PRETTY_NAME", '=')},
          {"linux", system.release},
          {"machine", system.machine},
          {"cpu", field_of("/proc/cpuinfo", "model name", ':')},
          {"cores", usable_cores()}};
}

Json git_json(const fs::path& folder) {
  if (!find_on_path("git")) return nullptr;
  const ProcessResult status = run(
      {.arguments = {"git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit",
                     "status", "--porcelain=v2", "--branch", "--untracked-files=no"},
       .folder = folder,
       .timeout = Seconds(5)});
  constexpr std::string_view label = "# branch.oid ";
  const std::vector<std::string_view> lines = split_lines(status.out);
  if (!status.succeeded() || lines.empty() || !lines[0].starts_with(label) || contains(lines[0], "(initial)"))
    return nullptr;
  return {{"commit", lines[0].substr(label.size())}, {"dirty", !lines.back().starts_with('#')}};
}

}  // namespace warpgauge::ops
