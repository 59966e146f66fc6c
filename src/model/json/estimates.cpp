// The fields of the cost model's estimates.

#include "base/symbols/demangle.hpp"
#include "model/json/fields.hpp"

namespace warpgauge {
namespace {

void declare_resources(Fields& fields, ResourceTimes& times) {
  std::vector<std::pair<std::string, double>> named;
  for (std::size_t i = 0; i < resource_names.size(); ++i) {
    if (times.ns[i] > 0) named.emplace_back(resource_names[i], times.ns[i]);
  }
  fields.add("resources_ns", named, "For each resource that is used, the estimated time if only it were the limit.");
  if (!fields.is_reading()) return;
  for (const auto& [name, ns] : named) {
    const auto known = std::ranges::find(resource_names, name);
    if (known != resource_names.end()) times.ns[known - resource_names.begin()] = ns;
  }
}

}  // namespace

EnumNames enum_names(Resource) { return resource_names; }

void declare(Fields& fields, LineEstimate& line) {
  declare(fields, line.place);
  declare_resources(fields, line.resources);
  fields.add("layout_fix", line.layout_fix, "A padding or swizzle that removes its bank conflicts.", omit_if_empty);
}

void declare(Fields& fields, KernelEstimate& kernel) {
  std::string shown_name = kernel_display_name(kernel.kernel);
  fields.add("kernel", fields.is_reading() ? kernel.kernel : shown_name, "The kernel's name.", required);
  fields.add("calls", kernel.calls, "How many launches the other fields are the sum of.", required);
  fields.add("time_ns", kernel.time_ns, "Their estimated time.", required);
  fields.derive(
      "bound_by", [&] { return kernel.resources.busiest(); }, "The resource that limits them.");
  declare_resources(fields, kernel.resources);
  fields.add("lines", kernel.lines, "Each source line's part of each resource's time.");
}

void declare(Fields& fields, CopyEstimate& copies) {
  fields.add("count", copies.count, "How many there were.");
  fields.add("time_ns", copies.time_ns, "Their estimated time.");
}

void declare(Fields& fields, Estimate& estimate) {
  fields.name_type("estimate");
  fields.add("gpu", estimate.gpu, "The modelled GPU.", required);
  fields.derive(
      "time_ns", [&] { return estimate.time_ns(); }, "The estimated time. It is not a measurement.");
  fields.derive(
      "bound_by", [&] { return estimate.bound_by(); }, "The resource that limits most of that time.");
  ResourceTimes total = estimate.resources();
  declare_resources(fields, total);
  fields.add("scalars", estimate.scalars, "The scalar arguments of the launch that was estimated.", non_finite);
  fields.add("kernels", estimate.kernels, "Each kernel's part.", required);
  fields.add("copies", estimate.copies, "The part of a program's copies and memsets.");
  fields.add("left_out", estimate.left_out, "The library functions whose work the estimate leaves out.");
}

void declare(Fields& fields, SampledLaunch& sampled) {
  fields.add("blocks_run", sampled.blocks_run, "The blocks that ran.", required);
  fields.add("blocks", sampled.blocks, "The blocks in the grid.", required);
}

}  // namespace warpgauge
