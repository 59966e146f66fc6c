#include "kernel/build/backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace warpgauge::kernel {
namespace {

constexpr const char* instance_file = "warpgauge-kernel-flag";

}  // namespace

bool is_hip_source(const BuildRequest& request) {
  return request.is_hip || contains(read_file(request.source), "hip/hip_");
}

fs::path write_unit(const BuildRequest& request, const fs::path& folder, const std::string& ending) {
  // hipcc, unlike nvcc, includes its runtime's header for no one.
  const bool as_hip = request.is_hip || request.device.is_amd();
  fs::path unit = folder / (request.device.is_amd() ? "unit.hip" : "unit.cu");
  write_file(unit, (as_hip ? "#include <hip/hip_runtime.h>\n" : "") + include_line(request.source) + ending);
  return unit;
}

std::string instance_lines(const std::vector<std::string>& instances) {
  std::string lines = fmt::format("#line 1 \"{}\"\n", instance_file);
  for (std::size_t i = 0; i < instances.size(); ++i) {
    lines += fmt::format("__device__ void* {}{} = (void*)({});\n", instance_variable, i, instances[i]);
  }
  return lines;
}

void check_instances(const std::vector<Finding>& errors, const std::vector<std::string>& instances,
                     const fs::path& source) {
  const Finding& first = errors.at(0);
  if (first.place.file != instance_file) return;
  throw input_error("--kernel " + instances.at(first.place.line - 1) + " does not compile: " + first.message,
                    "give the template's arguments as C++ would", {display_path(source)});
}

Error not_a_kernel(const std::string& instance) {
  return input_error("\"" + instance + "\" is not a kernel", "--kernel takes a __global__ function");
}

Dependencies program_dependencies(const Outline& outline, const std::vector<std::string>& flags) {
  Dependencies dependencies = dependencies_of(outline, "");
  std::copy_if(flags.begin(), flags.end(), std::back_inserter(dependencies.sources),
               [](const std::string& flag) { return fs::is_regular_file(flag); });
  return dependencies;
}

}  // namespace warpgauge::kernel
