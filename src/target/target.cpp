#include "target/target.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "target/gpus.hpp"
#include "target/local_machine.hpp"

namespace warpgauge::target {
namespace {

const Target cpu_target = {"cpu", "cpu", true};
const Target local_target = {"local", "local", false};
const Device cpu_engine = {"CPU engine", std::nullopt};

}  // namespace

const std::vector<Provider>& providers() {
  static const std::vector<Provider> all = {
      {"cpu", [](const Target&) { return acquire_local_machine(); }},
      {"local", [](const Target&) { return acquire_local_machine(); }},
  };
  return all;
}

std::vector<Target> built_in_targets() { return {cpu_target, local_target}; }

Session open(const Target& target) {
  const auto provider = std::find_if(providers().begin(), providers().end(),
                                     [&](const Provider& known) { return known.name == target.provider; });
  if (provider == providers().end()) {
    throw environment_error("this release cannot reach \"" + target.provider + "\" targets",
                            "run warpgauge on that machine with --target local");
  }
  Session session{provider->acquire(target), cpu_engine};
  if (target.cpu_engine) return session;
  const Gpus gpus = find_gpus(*session.machine);
  if (gpus.devices.empty()) {
    throw environment_error("target \"" + target.name + "\" has no GPU: " + gpus.why_none,
                            "--target cpu checks kernels without one");
  }
  session.device = gpus.devices.front();
  return session;
}

std::pair<Target, Session> open_default() {
  Session session = open(cpu_target);
  const Gpus gpus = find_gpus(*session.machine);
  if (gpus.devices.empty()) return {cpu_target, std::move(session)};
  session.device = gpus.devices.front();
  return {local_target, std::move(session)};
}

}  // namespace warpgauge::target
