// A tool of your own: the bytes that each source line moves, and how much of that it asked for.
//
//   warpgauge profile -t examples/profile/line_traffic.cpp -- ./program

#include <warpgauge/tool.h>

#include <map>
#include <string>

namespace {

struct Bytes {
  double asked = 0, moved = 0;
};

std::map<std::string, Bytes> lines;

void on_event(const warpgauge_event* event) {
  if (event->kind != WARPGAUGE_LINE_USE) return;
  Bytes& bytes = lines[std::string(event->file) + ":" + std::to_string(event->line)];
  bytes.asked += static_cast<double>(event->bytes);
  bytes.moved += static_cast<double>(event->touched_bytes);
}

void finish(const warpgauge_report* report) {
  double total = 0;
  for (const auto& [line, bytes] : lines) {
    report->cell(report->self, "lines", line.c_str(), "moved_bytes", bytes.moved);
    report->cell(report->self, "lines", line.c_str(), "asked_share", bytes.asked / bytes.moved);
    total += bytes.moved;
  }
  report->figure(report->self, "moved_bytes", total);
}

}  // namespace

const warpgauge_tool warpgauge_user_tool = {WARPGAUGE_TOOL_VERSION, WARPGAUGE_NEEDS_LINE_USES, "line_traffic", on_event,
                                            finish};
