#include "base/locations.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"

namespace warpgauge {
namespace {

fs::path xdg_folder(const char* variable, const char* under_home) {
  if (const auto folder = environment_variable(variable)) return fs::absolute(*folder) / "warpgauge";
  if (const auto home = environment_variable("HOME")) return fs::absolute(*home) / under_home / "warpgauge";
  throw environment_error("there is no home folder for the store and the cache", "set WARPGAUGE_HOME");
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

fs::path data_folder() {
  if (const auto home = environment_variable("WARPGAUGE_HOME")) return fs::absolute(*home);
  return xdg_folder("XDG_DATA_HOME", ".local/share");
}

fs::path cache_folder() {
  if (const auto home = environment_variable("WARPGAUGE_HOME")) return fs::absolute(*home) / "cache";
  return xdg_folder("XDG_CACHE_HOME", ".cache");
}

fs::path runtime_folder() {
  fs::path folder = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/warpgauge";
  if (!fs::is_directory(folder)) {
    throw environment_error("warpgauge's runtime files are missing", "keep bin/ and lib/ side by side", {folder});
  }
  return folder;
}

}  // namespace warpgauge
