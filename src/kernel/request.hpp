#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/settings.hpp"

namespace warpgauge::kernel {

/// A project's own way to build and test a kernel. Each command is a list of steps, and no shell reads them.
struct ProjectCommands {
  using Steps = std::vector<std::vector<std::string>>;

  Steps compile, test, profile;
  std::string folder;
  std::map<std::string, std::optional<std::string>> environment;
  Place place;  ///< Where the commands were defined.
};

struct FileRequest {
  std::string path;
  Settings defaults;  ///< From the config. The file's comments override them.
  Settings flags;     ///< They override everything.
  std::string id;
  std::optional<ProjectCommands> commands;
  std::size_t origin = 0;  ///< The file's index on the command line. All of its sweep combinations share it.
  std::string problem;     ///< A sweep's sizes: "N=1024".
  std::string gpu;         ///< One of the several GPUs that --gpu names.
  std::string tuning;      ///< A sweep's other choices: "block=256 -DTILE=16".
  std::vector<std::string> program_arguments;  ///< The arguments for the file's main(), if it has one.

  /// Only candidates with the same key can be in one ranking.
  [[nodiscard]] std::string ranking_key() const { return problem + "\n" + gpu + "\n"; }
};

/// The fractions by which a kernel's time and its estimated time may grow before the gate fails it.
struct Limits {
  double slowdown = 0.05;
  double growth = 0.05;
};

struct TestRequest {
  std::vector<FileRequest> files;
  bool profile = false;
  bool mutate = false;
  bool times_all = false;  ///< No variant of a large sweep is left out of the timing.
  /// This is part of a larger request, whose flags were already checked against all files.
  bool is_partial = false;
  std::function<void(const std::string&)> progress = [](const std::string&) {};
};

}  // namespace warpgauge::kernel
