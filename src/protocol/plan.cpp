#include "protocol/plan.hpp"

#include <stdexcept>

namespace warpgauge::protocol {
namespace {

Record buffer_record(const BufferPlan& buffer) {
  std::vector<double> fields;
  for (const Field& field : buffer.element.fields) {
    fields.insert(fields.end(), {static_cast<double>(field.type), static_cast<double>(field.offset)});
  }
  return Record("buffer")
      .set("name", buffer.name)
      .set_number("element_bytes", buffer.element.size)
      .set_numbers("fields", fields)
      .set_number("count", buffer.count)
      .set_number("fill", static_cast<double>(buffer.fill.kind))
      .set_number("low", buffer.fill.low)
      .set_number("high", buffer.fill.high)
      .set_number("follows_class", buffer.fill.follows_class)
      .set_number("in_place", buffer.in_place)
      .set_number("parameter", buffer.parameter)
      .set_number("offset", buffer.offset);
}

BufferPlan parse_buffer(const Record& record) {
  BufferPlan buffer{.name = record.text("name"),
                    .element = {.size = record.count("element_bytes")},
                    .count = record.count("count"),
                    .fill = {static_cast<Fill::Kind>(record.count("fill")), record.number("low"), record.number("high"),
                             record.count("follows_class") != 0},
                    .in_place = record.count("in_place") != 0,
                    .parameter = record.count("parameter"),
                    .offset = record.count("offset")};
  const std::vector<double> fields = record.numbers("fields");
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    buffer.element.fields.push_back({static_cast<Scalar>(fields[i]), static_cast<std::size_t>(fields[i + 1])});
  }
  return buffer;
}

Case parse_case(const Record& record) {
  Case result{.kernel = record.count("kernel"),
              .shared_bytes = static_cast<std::uint32_t>(record.count("shared_bytes"))};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    result.grid[axis] = static_cast<std::uint32_t>(record.numbers("grid").at(axis));
    result.block[axis] = static_cast<std::uint32_t>(record.numbers("block").at(axis));
    result.cluster[axis] = static_cast<std::uint32_t>(record.numbers("cluster").at(axis));
  }
  return result;
}

}  // namespace

Record inputs_record(const std::string& tag, const Inputs& inputs) {
  return Record(tag)
      .set_number("seed", inputs.seed)
      .set_number("other_poison", inputs.other_poison)
      .set_number("shift", inputs.shift)
      .set_number("values", static_cast<double>(inputs.values))
      .set_number("jitter", static_cast<double>(inputs.jitter));
}

Inputs parse_inputs(const Record& record) {
  return {record.count("seed"), record.count("other_poison") != 0, record.count("shift"),
          static_cast<ValueClass>(record.count("values")), static_cast<std::int64_t>(record.number("jitter"))};
}

Record timing_plan_record(const TimingPlan& timing) {
  return Record("timing")
      .set("mode", timing.mode)
      .set_number("runs", timing.runs)
      .set_number("warmup", timing.warmup)
      .set_number("budget_s", timing.budget_s)
      .set_number("keep_disturbed", timing.keep_disturbed)
      .set_number("resolution", timing.resolution);
}

TimingPlan parse_timing_plan(const Record& record) {
  return {record.text("mode"),
          record.count("runs"),
          record.count("warmup"),
          record.number("budget_s"),
          record.count("keep_disturbed") != 0,
          record.number("resolution")};
}

std::string write_plan(const Plan& plan) {
  std::string text = Record("plan")
                         .set_number("guard_bytes", plan.guards.bytes)
                         .set_number("checks_guards", plan.guards.are_checked)
                         .set_number("is_sampled", plan.is_sampled)
                         .line();
  for (const Kernel& kernel : plan.kernels) {
    text += Record("kernel").set("symbol", kernel.symbol).set_number("cooperative", kernel.cooperative).line();
  }
  for (const Case& each : plan.cases) {
    text += Record("case")
                .set_number("kernel", each.kernel)
                .set_numbers("grid", {each.grid.begin(), each.grid.end()})
                .set_numbers("block", {each.block.begin(), each.block.end()})
                .set_numbers("cluster", {each.cluster.begin(), each.cluster.end()})
                .set_number("shared_bytes", each.shared_bytes)
                .line();
    for (const Inputs& inputs : each.inputs) text += inputs_record("inputs", inputs).line();
    for (const std::string& bytes : each.parameters) text += Record("parameter").set("bytes", bytes).line();
    for (const BufferPlan& buffer : each.buffers) text += buffer_record(buffer).line();
    if (each.timing) text += timing_plan_record(*each.timing).line();
  }
  return text;
}

Plan parse_plan(std::string_view text) {
  Plan plan;
  for (const Record& record : parse_records(text)) {
    if (record.tag() == "plan") {
      plan.guards = {record.count("guard_bytes"), record.count("checks_guards") != 0};
      plan.is_sampled = record.count("is_sampled") != 0;
    } else if (record.tag() == "kernel") {
      plan.kernels.push_back({record.text("symbol"), record.count("cooperative") != 0});
    } else if (record.tag() == "case") {
      plan.cases.push_back(parse_case(record));
    } else if (plan.cases.empty()) {
      throw std::runtime_error("the plan has a \"" + record.tag() + "\" record before its first case");
    } else if (record.tag() == "inputs") {
      plan.cases.back().inputs.push_back(parse_inputs(record));
    } else if (record.tag() == "parameter") {
      plan.cases.back().parameters.push_back(record.text("bytes"));
    } else if (record.tag() == "buffer") {
      plan.cases.back().buffers.push_back(parse_buffer(record));
    } else {
      plan.cases.back().timing = parse_timing_plan(record);
    }
  }
  return plan;
}

std::string module_file(std::size_t kernel) { return "module-" + std::to_string(kernel); }

std::string output_file(std::size_t case_index, std::size_t launch, std::size_t buffer) {
  return "output-" + std::to_string(case_index) + "-" + std::to_string(launch) + "-" + std::to_string(buffer);
}

}  // namespace warpgauge::protocol
