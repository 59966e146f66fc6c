#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/locations.hpp"
#include "kernel/build/toolchain.hpp"
#include "model/result_json.hpp"
#include "ops/environment.hpp"
#include "ops/operations.hpp"
#include "target/gpus.hpp"
#include "target/local_machine.hpp"

namespace warpgauge::ops {
namespace {

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "unknown" : value.dump();
}

std::string gpu_text(const Device& device) {
  const Json json = device;
  return fmt::format("{}, {}, {:.0f} GiB, driver {} (CUDA {}), {}", device.name, text_of(json["architecture"]),
                     static_cast<double>(device.gpu->memory_bytes) / (1 << 30), text_of(json["driver"]),
                     text_of(json["cuda_version"]), device.gpu->uuid);
}

class Env : public Operation {
 public:
  [[nodiscard]] Description describe() const override {
    return {"env", "Show this machine's GPUs, driver and compiler", "warpgauge env --json"};
  }

  Parameters parameters() override { return {}; }

  Outcome run(const Context& context, Json& json) override {
    const Json host = host_json();
    json.update(host);
    std::vector<std::vector<report::Cell>> rows = {
        {{"warpgauge"}, {WARPGAUGE_VERSION}},
        {{"system"},
         {fmt::format("{}, Linux {}, {}", text_of(host["system"]), text_of(host["linux"]), text_of(host["machine"]))}},
        {{"cpu"}, {fmt::format("{}, {} cores", text_of(host["cpu"]), text_of(host["cores"]))}}};

    const target::Gpus gpus = target::find_gpus(*target::acquire_local_machine());
    json["gpus"] = gpus.devices;
    json["no_gpu_reason"] = gpus.devices.empty() ? Json(gpus.why_none) : Json();
    for (const Device& device : gpus.devices) rows.push_back({{"gpu"}, {gpu_text(device)}});
    if (gpus.devices.empty()) rows.push_back({{"gpu"}, {"none: " + gpus.why_none}});

    try {
      const kernel::Toolchain toolchain = kernel::find_toolchain();
      json["nvcc"] = {{"path", toolchain.nvcc}, {"version", toolchain.version}};
      rows.push_back({{"nvcc"}, {toolchain.version + ", " + toolchain.nvcc.native()}});
    } catch (const Error& error) {
      json["nvcc"] = nullptr;
      json["no_nvcc_reason"] = error.what();
      rows.push_back({{"nvcc"}, {std::string(error.what()) + "; " + error.hint()}});
    }
    for (const auto& [key, value] :
         {std::pair<std::string, std::string>{"default_target", gpus.devices.empty() ? "cpu" : "local"},
          {"store", data_folder()},
          {"cache", cache_folder()}}) {
      json[key] = value;
      rows.push_back({{key == "default_target" ? "target" : key}, {value}});
    }
    return {.text = report::table(context.style, rows)};
  }
};

}  // namespace

std::unique_ptr<Operation> make_env() { return std::make_unique<Env>(); }

}  // namespace warpgauge::ops
