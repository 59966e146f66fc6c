#include "engine/engine.hpp"

#include "engine/checks/builtin_checks.hpp"
#include "engine/program/loaded_module.hpp"
#include "engine/run/launcher.hpp"
#include "engine/sample/sample_checks.hpp"
#include "ptx/parser.hpp"

namespace warpgauge::engine {

Engine::Engine(const Options& options)
    : options_(options), memory_(options.memory_limit_bytes, options.checks.init && options.sample_budget == 0) {
  add_launcher();
}

Launcher& Engine::add_launcher() {
  auto launcher = std::make_unique<Launcher>(options_, memory_.table());
  for (std::unique_ptr<Check>& check : make_builtin_checks(options_)) launcher->add_check(std::move(check));
  if (options_.sample_budget != 0) {
    launcher->add_check(make_lazy_filler());
    launcher->add_check(make_index_overflow_check());
  }
  return *launchers_.emplace_back(std::move(launcher));
}

Engine::~Engine() = default;

std::unique_ptr<Module> Engine::load(std::string_view ptx_text, const std::string& file_name, int device) {
  return load(ptx::parse(ptx_text, file_name), device);
}

std::unique_ptr<Module> Engine::load(ptx::Module source, int device) {
  if (source.address_bits != 64) throw input_error("the PTX does not use 64-bit addresses", "build it with -m64");
  auto image = std::make_unique<LoadedModule>(std::move(source), memory_, options_);
  image->load_variables(device);
  return std::make_unique<Module>(std::move(image));
}

void Engine::add_check(std::unique_ptr<Check> check) {
  const std::lock_guard lock(memory_.table().launch_mutex);
  launchers_.front()->add_check(std::move(check));
}

LaunchResult Engine::launch(const Kernel& kernel, const LaunchConfig& config) {
  std::unique_lock lock(memory_.table().launch_mutex);
  const auto idle = std::ranges::find_if(launchers_, [](const auto& launcher) { return !launcher->is_suspended(); });
  return (idle != launchers_.end() ? **idle : add_launcher()).launch(kernel, config, line_counters_, lock);
}

void Engine::set_heap_limit(std::uint64_t bytes) { memory_.table().set_heap_limit(bytes); }

}  // namespace warpgauge::engine
