#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "target/machine.hpp"

namespace warpgauge::target {

/// A place to run, as a config names it.
struct Target {
  std::string name;
  std::string provider;
  bool cpu_engine = false;
};

/// A target that is ready for work.
struct Session {
  std::unique_ptr<Machine> machine;
  Device device;
};

struct Provider {
  std::string name;
  std::function<std::unique_ptr<Machine>(const Target&)> acquire;
};

const std::vector<Provider>& providers();

/// `cpu` and `local`, which always exist.
std::vector<Target> built_in_targets();

/// Throws an environment error where the target cannot be reached, or has no GPU and should.
Session open(const Target& target);

/// `local` where a GPU answers, else `cpu`.
std::pair<Target, Session> open_default();

}  // namespace warpgauge::target
