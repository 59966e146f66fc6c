#include "engine/cuda/core/profiling/observed_launch.hpp"

#include <dlfcn.h>

#include <exception>

#include "engine/cuda/core/profiling/observer.hpp"

namespace warpgauge::cuda {
namespace {

class Observation final : public ObservedLaunch, public ObservedEngine {
 public:
  Observation(engine::Engine& engine, const KernelLaunch& launch, const std::function<void()>& run)
      : engine_(engine), module_(*launch.module), kernel_(*launch.kernel), run_(run) {
    const LaunchShape& shape = launch.shape;
    kernel = launch.kernel->name.c_str();
    grid[0] = shape.grid.x, grid[1] = shape.grid.y, grid[2] = shape.grid.z;
    block[0] = shape.block.x, block[1] = shape.block.y, block[2] = shape.block.z;
    shared_bytes = shape.dynamic_shared_bytes;
  }

  Symbol symbol(const char* name) override {
    const engine::Symbol* found = module_.find_symbol(name);
    return found == nullptr ? Symbol{} : Symbol{found->address, found->size};
  }

  [[nodiscard]] std::uint32_t shared_offset(std::uint32_t address) const override {
    return kernel_.packed_shared_offset(address, shared_bytes);
  }

  bool run() override {
    has_run = true;
    try {
      run_();
    } catch (...) {
      failure = std::current_exception();
    }
    return !failure;
  }

  std::uint64_t allocate(std::uint64_t bytes) override {
    return engine_.memory().allocate(bytes, engine::MemoryKind::pinned).value_or(0);
  }

  bool run(const char* ptx, const char* name, std::uint32_t blocks, std::uint32_t threads, const void* parameters,
           std::uint32_t parameter_bytes) override {
    try {
      static const std::unique_ptr<engine::Module> own = engine_.load(ptx);
      engine_.set_line_counters(false);
      const engine::LaunchConfig config{.grid = {blocks},
                                        .block = {threads},
                                        .parameters = {static_cast<const std::byte*>(parameters), parameter_bytes},
                                        .ignores_deadline = true};
      return engine_.launch(required(own->find_kernel(name)), config).status == engine::LaunchStatus::success;
    } catch (...) {
      return false;
    }
  }

  bool has_run = false;
  std::exception_ptr failure;

 private:
  engine::Engine& engine_;
  engine::Module& module_;
  const engine::Kernel& kernel_;
  const std::function<void()>& run_;
};

}  // namespace

Observer* observer() {
  static Observer* const found = [] {
    const auto ask = reinterpret_cast<Observer* (*)()>(dlsym(RTLD_DEFAULT, "warpgauge_agent_observer"));
    return ask != nullptr ? ask() : nullptr;
  }();
  return found;
}

void run_observed(engine::Engine& engine, const KernelLaunch& launch, const std::function<void()>& run) {
  Observation observation(engine, launch, run);
  observer()->launch(observation, observation);
  if (!observation.has_run) run();
  if (observation.failure) std::rethrow_exception(observation.failure);
}

}  // namespace warpgauge::cuda
