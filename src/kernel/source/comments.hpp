#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernel/settings.hpp"

namespace warpgauge::kernel {

/// Null unless this line of a comment starts with `warpgauge:`. Flags that are wrong are an input error.
std::optional<Settings> settings_in_comment(std::string_view line, const Place& place);

/// The `// warpgauge: FLAGS` comments of one file.
class SettingComments {
 public:
  /// Throws an input error, at its line, for a comment that is wrong.
  SettingComments(std::string_view source, const std::string& file);

  /// What stands between the kernel whose `__global__` is at `line` and the kernel before it.
  [[nodiscard]] Settings above(int line) const;

  [[nodiscard]] Settings all() const;

  /// A comment that no kernel follows.
  [[nodiscard]] std::optional<Place> stray(int last_kernel_line) const;

 private:
  [[nodiscard]] Settings between(int after, int through) const;

  std::string file_;
  std::vector<std::pair<int, Settings>> comments_;
  std::vector<int> kernel_lines_;
};

}  // namespace warpgauge::kernel
