#include "engine/cuda/core/ordering/ordering_findings.hpp"

#include "base/symbols/demangle.hpp"
#include "engine/cuda/core/memory/allocations.hpp"

namespace warpgauge::cuda {
namespace {

std::string name_of_work(const Work& work) {
  return work.is_kernel ? "kernel " + kernel_display_name(work.name) : work.name;
}

std::string verb_of_use(Use use) {
  if (use == Use::allocate) return "allocates";
  if (use == Use::free || use == Use::host_free) return "frees";
  return !writes(use) ? "reads" : is_strong(use) ? "atomically updates" : "writes";
}

std::string byte_of(const engine::AllocationInfo& allocation, std::uint64_t offset) {
  return "byte " + std::to_string(offset) + " of " + describe(allocation);
}

// "kernel scale (line 12)", with the line of the host's call.
std::string work_at_line(const Work& work) {
  const Place place = work.site.place();
  return name_of_work(work) + (place.line != 0 ? " (line " + std::to_string(place.line) + ")" : "");
}

void add_lines_of(const Accessor& accessor, Finding& finding) {
  const std::string name = name_of_work(accessor.work);
  const RelatedPlace lines[] = {
      {name + " " + verb_of_use(accessor.use) + " it here", accessor.line},
      {name + (accessor.work.is_kernel ? " is launched here" : " is issued here"), accessor.work.site.place()}};
  for (const RelatedPlace& related : lines) {
    if (related.place.line != 0 && related.place != finding.place) finding.related.push_back(related);
  }
}

}  // namespace

Finding stream_race_finding(const engine::AllocationInfo& allocation, std::uint64_t offset, const Accessor& earlier,
                            const Accessor& later, bool lacks_grid_wait) {
  const std::string first = work_at_line(earlier.work), second = work_at_line(later.work);
  const bool in_one_graph = later.work.graph_launch != 0 && later.work.graph_launch == earlier.work.graph_launch;
  Finding finding{.kind = FindingKind::race,
                  .message = second + " " + verb_of_use(later.use) + " " + byte_of(allocation, offset) + ", and " +
                             first + " " + verb_of_use(earlier.use) + " it in another " +
                             (in_one_graph ? "branch of the graph" : "stream") + ", with nothing to order the two",
                  .place = later.line.line != 0 ? later.line : later.work.site.place(),
                  .hint = in_one_graph ? "make the node of " + second + " depend on the node of " + first +
                                             "; in a capture, do that with an event"
                                       : "call cudaEventRecord after " + first + ", and cudaStreamWaitEvent before " +
                                             second + "; or use one stream for both",
                  .kernel = later.work.is_kernel ? later.work.name : "",
                  .buffer = allocation.name};
  if (lacks_grid_wait) {
    finding.message = second + " " + verb_of_use(later.use) + " " + byte_of(allocation, offset) +
                      " before griddepcontrol.wait, while " + first + ", which " + verb_of_use(earlier.use) +
                      " it, may still be running";
    finding.hint = "a programmatic dependent launch must call cudaGridDependencySynchronize() before this access";
  }
  if (later.use == Use::host_free) {
    finding.message = second + " frees " + describe(allocation) + " before the host has waited for " + first +
                      ", which " + verb_of_use(earlier.use) + " it";
    finding.hint =
        "cudaFree does not wait for work on stream-ordered memory; wait for " + first + " first, or use cudaFreeAsync";
  }
  const Use writer = writes(later.use) ? later.use : earlier.use;
  if (writer == Use::rewrite && earlier.use != Use::allocate) {
    finding.severity = Severity::warning;
    finding.message += "; in this run the write changed no value";
  }
  add_lines_of(later, finding);
  add_lines_of(earlier, finding);
  return finding;
}

Finding host_race_finding(const engine::AllocationInfo& allocation, std::uint64_t offset, const Accessor& pending,
                          bool host_writes, const Place& host_line) {
  const std::string work = work_at_line(pending.work);
  Finding finding{
      .kind = FindingKind::race,
      .message = std::string("the host ") + (host_writes ? "writes " : "reads ") + byte_of(allocation, offset) +
                 " before it has waited for " + work + ", which " + verb_of_use(pending.use) + " it",
      .place = host_line,
      .hint = "wait for " + work + " first, with cudaStreamSynchronize, cudaEventSynchronize or cudaDeviceSynchronize",
      .buffer = allocation.name};
  add_lines_of(pending, finding);
  return finding;
}

Finding host_access_finding(const engine::AllocationInfo& allocation, std::uint64_t offset, bool host_writes,
                            const Place& host_line) {
  return {.kind = FindingKind::host_access,
          .message = std::string("the host ") + (host_writes ? "writes " : "reads ") + byte_of(allocation, offset) +
                     ", which is device memory that only kernels and CUDA calls can reach",
          .place = host_line,
          .buffer = allocation.name};
}

}  // namespace warpgauge::cuda
