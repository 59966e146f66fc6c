#include "target/gpus.hpp"

#include "protocol/plan.hpp"

namespace warpgauge::target {
namespace {

Device read_device(const protocol::Record& record) {
  Gpu gpu{.uuid = record.text("uuid"),
          .compute_capability = static_cast<int>(10 * record.count("major") + record.count("minor")),
          .cuda_version = static_cast<int>(record.count("cuda_version")),
          .memory_bytes = record.count("memory_bytes"),
          .l2_bytes = record.count("l2_bytes"),
          .multiprocessors = static_cast<int>(record.count("multiprocessors")),
          .max_clock_mhz = record.number("clock_khz") / 1000};
  gpu.architecture = "sm_" + std::to_string(gpu.compute_capability);
  if (record.has("driver")) gpu.driver = record.text("driver");
  // Memory transfers on both edges of its clock.
  const double peak = 2 * record.number("memory_clock_khz") * 1000 * record.number("memory_bus_bits") / 8;
  if (peak > 0) gpu.peak_bytes_per_s = peak;
  return {record.text("name"), gpu};
}

}  // namespace

Gpus find_gpus(Machine& machine) {
  const ProcessResult process = machine.exec(
      {.arguments = {machine.runtime() + "/warpgauge-runner", "probe", machine.folder()}, .timeout = Seconds(60)});
  const std::string report = machine.get(protocol::report_file).value_or("");
  if (!process.succeeded()) return {.why_none = "the probe of the driver " + process.describe_ending()};
  Gpus gpus;
  for (const protocol::Record& record : protocol::parse_records(report)) {
    if (record.tag() == "device") gpus.devices.push_back(read_device(record));
    if (record.tag() == "no-gpu") gpus.why_none = record.text("reason");
  }
  return gpus;
}

}  // namespace warpgauge::target
