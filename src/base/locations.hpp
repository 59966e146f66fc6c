#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace warpgauge {

/// Null where the variable is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// Where the store lives: WARPGAUGE_HOME, else the XDG data folder.
std::filesystem::path data_folder();

/// Where builds are cached: WARPGAUGE_HOME/cache, else the XDG cache folder.
std::filesystem::path cache_folder();

/// The runner, the engine's libraries and the harnesses: ../lib/warpgauge from the program.
std::filesystem::path runtime_folder();

}  // namespace warpgauge
