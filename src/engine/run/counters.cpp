#include "engine/run/counters.hpp"

#include <algorithm>
#include <tuple>

namespace warpgauge::engine {
namespace {

// In the order of InstructionClass.
constexpr auto class_names = std::to_array<const char*>(
    {"integer", "float", "conversion", "move", "memory", "atomic", "control", "warp", "matrix", "texture"});

struct PlaceCounts {
  Counters counters;
  std::array<u64, class_names.size()> mix{};
};

void add_arithmetic(const SourceInstruction& source, u64 executions, Counters& counters) {
  const bool converts = source.instruction_class == InstructionClass::conversion;
  if (!converts && source.instruction_class != InstructionClass::floating) return;
  const ptx::Instruction& instruction = *source.instruction;
  if (instruction.opcode == "fma" || instruction.opcode == "mad") counters.fma_instructions += executions;
  if (!instruction.has("f64")) return;
  counters.double_instructions += executions;
  if (!converts || !instruction.has("f32")) return;
  // The type that is converted from comes last.
  (instruction.modifiers.back() == "f32" ? counters.float_to_double_conversions
                                         : counters.double_to_float_conversions) += executions;
}

void add_run(const Program& program, const CounterSite& site, const SiteCounts& counts,
             std::vector<PlaceCounts>& places) {
  for (u32 i = site.first; i < site.end; ++i) {
    const SourceInstruction& source = program.sources[i];
    PlaceCounts& place = places[source.place];
    place.counters.warp_instructions += counts.executions;
    place.counters.lane_instructions += counts.amount;
    place.counters.flops += counts.amount * source.flops;
    if (source.instruction_class == InstructionClass::matrix)
      place.counters.tensor_core_flops += counts.amount * source.flops;
    add_arithmetic(source, counts.executions, place.counters);
    place.mix[static_cast<std::size_t>(source.instruction_class)] += counts.executions;
  }
}

void add_site(const SourceInstruction& source, CounterSite::Kind kind, const SiteCounts& counts, Counters& counters) {
  if (source.is_absorbed) return;
  switch (kind) {
    case CounterSite::Kind::run:
      break;
    case CounterSite::Kind::branch:
      counters.branches += counts.executions;
      counters.divergent_branches += counts.cost;
      break;
    case CounterSite::Kind::guard:
      counters.flops -= counts.amount * source.flops;
      break;
    case CounterSite::Kind::global_load:
      counters.global_load_requests += counts.executions;
      counters.global_load_bytes += counts.amount;
      counters.global_load_sectors += counts.cost;
      break;
    case CounterSite::Kind::global_store:
      counters.global_store_requests += counts.executions;
      counters.global_store_bytes += counts.amount;
      counters.global_store_sectors += counts.cost;
      break;
    case CounterSite::Kind::shared_load:
      counters.shared_load_requests += counts.executions / source.merged_iterations;
      counters.shared_load_conflicts += counts.cost / source.merged_iterations;
      break;
    case CounterSite::Kind::shared_store:
      counters.shared_store_requests += counts.executions / source.merged_iterations;
      counters.shared_store_conflicts += counts.cost / source.merged_iterations;
      break;
    case CounterSite::Kind::atomic:
      counters.atomic_requests += counts.executions;
      break;
    case CounterSite::Kind::bulk_load:
      counters.bulk_copies += counts.executions;
      counters.bulk_load_bytes += counts.amount;
      counters.bulk_load_sectors += counts.cost;
      break;
    case CounterSite::Kind::bulk_store:
      counters.bulk_copies += counts.executions;
      counters.bulk_store_bytes += counts.amount;
      counters.bulk_store_sectors += counts.cost;
      break;
    case CounterSite::Kind::async_matrix:
      counters.async_matrix_instructions += counts.executions;
      counters.flops += counts.amount;
      counters.tensor_core_flops += counts.amount;
      break;
  }
}

LineCounters line_of(const Place& place, const PlaceCounts& counts) {
  LineCounters line{place, counts.counters};
  for (std::size_t i = 0; i < class_names.size(); ++i) {
    if (counts.mix[i] != 0) line.instruction_mix[class_names[i]] = counts.mix[i];
  }
  return line;
}

}  // namespace

u64 engine_work(const Program& program, std::span<const SiteCounts> counts) {
  constexpr u64 matrix_flops_per_instruction = 256;
  u64 work = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const CounterSite& site = program.sites[i];
    if (site.kind == CounterSite::Kind::async_matrix) work += counts[i].amount / matrix_flops_per_instruction;
    if (counts[i].executions == 0 || (site.kind != CounterSite::Kind::run && site.kind != CounterSite::Kind::branch))
      continue;
    for (u32 source = site.first; source < site.end; ++source)
      work +=
          counts[i].executions * (1 + u64{warp_size} * program.sources[source].flops / matrix_flops_per_instruction);
  }
  return work;
}

void add_counters(const Program& program, std::span<const SiteCounts> counts, bool by_line, LaunchRecord& record) {
  std::vector<PlaceCounts> places(program.places.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const CounterSite& site = program.sites[i];
    if (counts[i].executions == 0 || site.first == site.end) continue;
    if (site.kind == CounterSite::Kind::run || site.kind == CounterSite::Kind::branch)
      add_run(program, site, counts[i], places);
    const SourceInstruction& last = program.sources[site.end - 1];
    add_site(last, site.kind, counts[i], places[last.place].counters);
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    Counters& counters = places[i].counters;
    // A fault can end a run after a guard has been counted, and before the run itself has.
    if (static_cast<s64>(counters.flops) < 0) counters.flops = 0;
    record.counters += counters;
    if (by_line && program.places[i].line != 0 && counters != Counters{}) {
      record.lines.push_back(line_of(program.places[i], places[i]));
    }
  }
  std::sort(record.lines.begin(), record.lines.end(), [](const LineCounters& a, const LineCounters& b) {
    return std::tie(a.place.file, a.place.line) < std::tie(b.place.file, b.place.line);
  });
}

}  // namespace warpgauge::engine
