#include "agent/core/settings.hpp"

#include <dlfcn.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/locations.hpp"
#include "base/symbols/demangle.hpp"
#include "base/text.hpp"

namespace warpgauge::agent {
namespace {

std::string text_setting(const char* name) { return environment_variable(name).value_or(""); }

u64 number_setting(const char* name, u64 otherwise) { return parse_integer(text_setting(name)).value_or(otherwise); }

std::vector<std::string> items_of(const std::string& list) {
  const std::vector<std::string_view> lines = split_lines(list);
  return {lines.begin(), lines.end()};
}

Settings read_settings() {
  Settings read{.folder = text_setting(variable::folder),
                .backend = text_setting(variable::backend),
                .library = text_setting(variable::library),
                .architecture = static_cast<u32>(number_setting(variable::architecture, 0)),
                .features = static_cast<u32>(number_setting(variable::features, 0)),
                .wants_stacks = environment_variable(variable::stacks).has_value(),
                .wants_calls = environment_variable(variable::calls).has_value(),
                .ranges = items_of(text_setting(variable::ranges)),
                .sample = std::max<u64>(number_setting(variable::sample, 1), 1),
                .granularity_bytes = number_setting(variable::granularity, 0),
                .buffer_bytes = number_setting(variable::buffer, 0)};
  const std::vector<std::string> block = items_of(text_setting(variable::block));
  for (std::size_t axis = 0; axis < std::min<std::size_t>(block.size(), 3); ++axis)
    read.watched_block[axis] = parse_integer(block[axis]).value_or(0);
  std::error_code unreadable;
  const fs::path list = fs::path(read.folder) / kernel_list_file;
  if (!read.folder.empty() && fs::exists(list, unreadable)) read.kernels = items_of(read_file(list));
  return read;
}

}  // namespace

bool Settings::wants_kernel(const std::string& mangled) const {
  if (kernels.empty()) return true;
  const std::string readable = kernel_display_name(mangled), plain = readable.substr(0, readable.find('<'));
  return std::ranges::any_of(kernels, [&](const std::string& pattern) {
    return pattern == mangled || pattern == plain || without_signature(pattern) == readable ||
           fnmatch(pattern.c_str(), readable.c_str(), FNM_NOESCAPE) == 0;
  });
}

const Settings& settings() {
  static const Settings& read = *new Settings(read_settings());
  return read;
}

std::string own_file(const std::string& name) {
  Dl_info self;
  dladdr(reinterpret_cast<void*>(&own_file), &self);
  return fs::path(self.dli_fname).replace_filename(name);
}

}  // namespace warpgauge::agent
