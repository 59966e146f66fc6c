#include "model/performance_json.hpp"

#include <nlohmann/json.hpp>

namespace warpgauge {
namespace {

Json metrics_json(const KernelCounters& kernel) {
  Json metrics = {{"dispatch_count", {{"value", kernel.dispatch_count}, {"unit", "count"}}}};
  const auto& duration = kernel.profiled_duration_ns;
  metrics["Duration"] = {{"value", duration ? Json(duration->average) : Json()}, {"unit", "ns"}};
  for (const HardwareMetricName& name : hardware_metric_names) {
    metrics[std::string(name.key)] = {{"value", or_null(kernel[name.metric].value)},
                                      {"unit", name.is_percent() ? "%"
                                               : name.is_bytes() ? "bytes"
                                                                 : "count"}};
  }
  return metrics;
}

Json dispatches_json(const KernelCounters& kernel) {
  Json durations;
  if (const auto& ns = kernel.profiled_duration_ns) {
    durations = {{"avg", ns->average}, {"min", ns->min}, {"max", ns->max}, {"total", ns->total}};
  }
  return {{"kernel_name", kernel.name},
          {"dispatch_count", kernel.dispatch_count},
          {"dispatch_count_is_capped", kernel.dispatch_count_is_capped},
          {"duration_ns", durations},
          {"metrics", metrics_json(kernel)}};
}

}  // namespace

void add_performance_fields(Json& json, const TestResult& result) {
  const auto& counters = result.hardware_counters;
  const bool has_kernels = counters && !counters->kernels.empty();
  json["kernel_id"] = result.id.empty() ? result.label() : result.id;
  json["performance_state"] = has_kernels ? "SUCCESS" : counters ? "FAILED" : "SKIPPED";
  Json kernels = Json::array();
  for (std::size_t i = 0; has_kernels && i < counters->kernels.size(); ++i) {
    kernels.push_back(dispatches_json(counters->kernels[i]));
  }
  const std::string why_not = counters                                ? counters->unavailable_reason
                              : result.verdict() != Verdict::pass     ? "it did not pass"
                              : !result.device || !result.device->gpu ? "there is no GPU"
                                                                      : "profiling was turned off";
  json["performance_result"] = {{"success", has_kernels},
                                {"errors", has_kernels ? Json() : Json(why_not)},
                                {"summary", has_kernels ? metrics_json(counters->kernels[0]) : Json()},
                                {"kernels", kernels}};
}

}  // namespace warpgauge
