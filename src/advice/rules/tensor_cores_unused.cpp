#include <fmt/format.h>

#include <algorithm>

#include "advice/gpu_features.hpp"
#include "advice/rules/kernel_views.hpp"
#include "advice/rules/trace_views.hpp"
#include "base/text.hpp"

namespace warpgauge::advice {
namespace {

/// What all of these GPUs can do. It is empty if one of them has no matrix units, so that there is nothing to advise.
std::string use_tensor_cores(const std::vector<Device>& gpus) {
  GpuFeatures shared{{"TF32", "fp16", "bf16"}};
  for (const Device& gpu : gpus) {
    const std::optional<GpuFeatures> features = features_of(gpu);
    if (!features) return "if the GPU has tensor cores and fp16 is precise enough, multiply on them";
    std::erase_if(shared.matrix_types,
                  [&](const std::string& type) { return std::ranges::count(features->matrix_types, type) == 0; });
    shared.matrix_units = features->matrix_units;
  }
  if (shared.matrix_types.empty()) return {};
  const std::string last = shared.matrix_types.back();
  shared.matrix_types.pop_back();
  return fmt::format("if {}{}{} is precise enough, multiply on the {}", join(shared.matrix_types, ", "),
                     shared.matrix_types.empty() ? "" : " or ", last, shared.matrix_units);
}

bool is_named_as_product(const std::string& name) {
  return contains(lowercase(name), "gemm") || contains(lowercase(name), "matmul");
}

/// A program's buffers are not known, so for a program only the kernel's name can show that it multiplies matrices.
bool reuses_elements(const CountedKernel& kernel) {
  constexpr double least_flops_an_element = 16;
  if (kernel.result.cases.empty()) return is_named_as_product(kernel.name);
  double elements = 0;
  for (const auto& [name, count] : kernel.result.cases.front().element_counts) elements += static_cast<double>(count);
  return static_cast<double>(kernel.launch.counters.flops) >= least_flops_an_element * elements;
}

void check_counted_product(const CountedKernel& kernel, const std::string& action, Items& items) {
  const Counters& counts = kernel.launch.counters;
  if (action.empty() || counts.fma_instructions == uncounted) return;
  using enum Resource;
  std::uint64_t float_instructions = 0;
  ResourceTimes saved;
  for (const LineCounters& line : kernel.launch.lines) {
    if (line.instruction_mix.contains("matrix")) return;
    if (line.instruction_mix.contains("float")) float_instructions += line.instruction_mix.at("float");
    if (line.counters.fma_instructions > 0)
      saved.add(kernel.part_of(line.place, {issue, fp32, integer, shared_memory, l1, latency}));
  }
  const std::uint64_t fmas = counts.fma_instructions;
  // A polynomial is all multiply-adds too, but does not keep loading their operands.
  const bool is_product = fmas > 0 && 10 * fmas >= 9 * float_instructions && counts.double_instructions == 0 &&
                          32 * (counts.global_load_requests + counts.shared_load_requests) >= fmas;
  if (!is_product || !reuses_elements(kernel)) return;
  Advice& item = items.emplace_back(
      about(kernel.result, "tensor-cores-unused", kernel.name, kernel.busiest_line(&Counters::fma_instructions)));
  item.evidence = {fmt::format(
      "the kernel looks like a matrix multiplication, with {} scalar multiply-adds and no matrix instruction", fmas)};
  item.action = action;
  kernel.set_gain(item, saved);
}

/// cuBLAS and CUTLASS say in a kernel's name that it is of scalar fp32 instructions.
void check_traced_products(const TraceReport& report, Items& items) {
  std::vector<Device> gpus(report.devices.empty() ? 1 : 0);
  for (const DeviceTime& device : report.devices) gpus.push_back({device.name});
  const std::string action = use_tensor_cores(gpus);
  if (action.empty()) return;
  const KernelTime* largest = nullptr;
  double total_ns = 0;
  for (const KernelTime& kernel : report.kernels) {
    const bool is_scalar = contains(kernel.name, "sgemm") || contains(kernel.name, "_ffma");
    if (kernel.kernel_class != "gemm" || !is_scalar) continue;
    if (largest == nullptr) largest = &kernel;
    total_ns += static_cast<double>(kernel.total_ns);
  }
  if (largest == nullptr || total_ns < static_cast<double>(report.time.span_ns) / 20) return;
  Advice& item = items.emplace_back(about(report, "tensor-cores-unused", largest->origin, total_ns));
  item.kernel = largest->name;
  item.evidence = {"matrix multiplications run in scalar fp32, above all " + largest->name};
  item.action = action;
}

}  // namespace

void tensor_cores_unused(const Results& results, Items& items) {
  // What the engine counted is advice for the run's GPUs. With none, it is for the H100 that the engine models.
  std::vector<Device> gpus;
  for (const TestResult& result : results.kernels) {
    if (result.device && result.device->gpu) gpus.push_back(*result.device);
  }
  for (const CountedKernel& kernel : counted_kernels(results))
    check_counted_product(kernel, use_tensor_cores(gpus), items);
  for (const ProfiledKernel& kernel : profiled_kernels(results)) {
    // An H100 shows 0.03% for a kernel that has no matrix instruction.
    if (!(kernel[HardwareMetric::matrix_utilization] < 1) || !is_named_as_product(kernel.counters.name)) continue;
    const std::string action = use_tensor_cores({kernel.result.device.value_or(Device())});
    if (action.empty()) continue;
    items.push_back(kernel.item("tensor-cores-unused",
                                "the kernel's name suggests a matrix multiplication, and the matrix units were idle",
                                action));
  }
  for (const TraceReport& report : trace_reports(results)) check_traced_products(report, items);
}

}  // namespace warpgauge::advice
