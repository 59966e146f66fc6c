#include <fmt/format.h>

#include <fstream>

#include "base/csv_line.hpp"
#include "profile/tools/grouping.hpp"
#include "profile/tools/output_file.hpp"
#include "profile/tools/tools.hpp"

namespace warpgauge::profile {
namespace {

class MemTrace : public Tool {
 public:
  explicit MemTrace(const ToolSetting& setting) : path_(setting.folder / "mem_trace.csv"), file_(path_) {
    file_ << "launch,kernel,block,thread,action,bytes,address,buffer,offset,line\n";
  }

  void on_launch(const Launch& launch) override { ++kernels_[launch.kernel].calls.all; }

  void on_accesses(const Launch& launch, std::span<const Access> accesses) override {
    const std::string kernel = csv_text(std::string(launch.kernel));
    std::map<const Site*, std::string> lines;
    std::map<const Buffer*, std::string> buffers;
    fmt::memory_buffer text;
    for (const Access& access : accesses) {
      if (!lines.contains(access.site)) lines[access.site] = csv_text(access.site->where());
      if (access.buffer != nullptr && !buffers.contains(access.buffer))
        buffers[access.buffer] = csv_text(access.buffer->label());
      text.append(fmt::format("{},{},{},{},{},{},{:#x},{},{},{}\n", launch.number, kernel, access.block, access.thread,
                              name_of(access.action), access.bytes, access.address, buffers[access.buffer],
                              access.buffer != nullptr ? std::to_string(access.address - access.buffer->address) : "",
                              lines[access.site]));
    }
    file_.write(text.data(), static_cast<std::streamsize>(text.size()));
    kernels_[launch.kernel].accesses += accesses.size();
    total_.accesses += accesses.size();
  }

  void on_summary(const Launch& launch, const Summary& summary) override {
    for (Traced* traced : {&kernels_[launch.kernel], &total_})
      ++traced->calls.probed, traced->dropped += summary.dropped_accesses;
  }

  void finish(ToolResult& result) override {
    result.add("accesses", total_.accesses);
    result.add("dropped_accesses", total_.dropped);
    result.tables.push_back(kernels_.table("kernels", {"name", "calls", "probed", "accesses", "dropped_accesses"},
                                           "accesses", [](std::string_view name, const Traced& each) -> Row {
                                             return {name, each.calls.all, each.calls.probed,
                                                     each.calls.known(each.accesses), each.calls.known(each.dropped)};
                                           }));
    if (total_.dropped != 0) {
      result.findings.push_back(incomplete(
          fmt::format("{} accesses did not fit their launch's buffer, and are not in the trace", total_.dropped),
          "raise --buffer-size; an access takes 32 bytes"));
    }
    close_output(file_, path_, result);
  }

 private:
  struct Traced {
    Calls calls;
    u64 accesses = 0, dropped = 0;
  };

  fs::path path_;
  std::ofstream file_;
  Groups<std::string_view, Traced> kernels_;
  Traced total_;
};

}  // namespace

ToolKind mem_trace() {
  return {
      "mem_trace", "Every access to global memory, as CSV", {probes::feature::accesses}, false, make_tool<MemTrace>};
}

}  // namespace warpgauge::profile
