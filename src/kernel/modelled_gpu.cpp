#include "kernel/modelled_gpu.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include "base/error.hpp"
#include "kernel/compile/flags.hpp"
#include "target/toolchains/toolchain.hpp"

namespace warpgauge::kernel {

const GpuModel& gpu_to_model(const Settings& settings) {
  if (settings.gpu && find_gpu_model(settings.gpu->text) == nullptr) {
    throw input_error("several GPUs can be named only on the command line of test, analyze or compare",
                      "name one GPU here", settings.gpu->place);
  }
  std::vector<std::string> flags;
  flags.reserve(settings.nvcc_flags.size());
  for (const Given& flag : settings.nvcc_flags) flags.push_back(flag.text);
  flags = expand_option_files(separate_flags(flags), "");
  const Device device{.modelled_gpu = settings.gpu ? settings.gpu->text : ""};
  const GpuModel& named = device.model();
  const std::string architecture = take_architecture(flags, device);
  if (architecture.empty()) return named;
  const GpuModel& implied = gpu_model_for(std::atoi(architecture.c_str()));
  if (!settings.gpu) return implied;
  if (runs_ptx_for(named.architecture, architecture)) return named;
  throw input_error("the " + settings.gpu->text + " is an sm_" + std::to_string(named.architecture) +
                        ", and cannot run the code for sm_" + architecture + " that the flags for nvcc ask for",
                    std::string("drop the -arch or -gencode flag, or use --gpu ") + implied.name, settings.gpu->place);
}

const GpuModel& model_of(const Gpu& gpu) {
  const auto difference = [&](const GpuModel& model) {
    return std::tuple(std::abs(model.architecture - gpu.compute_capability),
                      std::abs(static_cast<int>(model.multiprocessors) - gpu.multiprocessors),
                      std::abs(static_cast<double>(model.memory_bytes) - static_cast<double>(gpu.memory_bytes)));
  };
  return *std::ranges::min_element(gpu_table::rows, {}, difference);
}

target::Session& session_for(const Settings& settings, target::Session& session, TestResult& result) {
  if (!session.device.gpu) {
    target::Session& modelling = session.modelling(gpu_to_model(settings));
    result.device = modelling.device;
    return modelling;
  }
  if (settings.gpu) {
    result.findings.push_back(
        {.kind = FindingKind::ignored_setting,
         .message = "--gpu " + settings.gpu->text + " was not used, because the target has a real GPU",
         .place = settings.gpu->place,
         .hint = "add --target cpu to check the code against that GPU's limits"});
  }
  return session;
}

}  // namespace warpgauge::kernel
