#include "kernel/check/reference.hpp"

#include "protocol/fill.hpp"

namespace warpgauge::kernel {

Observation with_inputs(const protocol::Case& shape, const protocol::Inputs& inputs) {
  Observation launch{inputs};
  for (const protocol::BufferPlan& buffer : shape.buffers) launch.initial.emplace_back(initial_content(buffer, inputs));
  return launch;
}

std::vector<std::string> write_buffers(const fs::path& folder, const Contents& contents) {
  std::vector<std::string> paths;
  for (const Content& content : contents) {
    content.write_to(paths.emplace_back(folder / ("buffer-" + std::to_string(paths.size()))));
  }
  return paths;
}

Contents read_buffers(const std::vector<std::string>& paths, const Contents& initial, const fs::path& reference) {
  Contents contents;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const Content content = Content::of_file(paths[i]);
    if (content.size() != initial[i].size()) {
      throw ReferenceFailure("the reference changed the size of a buffer", {reference});
    }
    contents.push_back(content == initial[i] ? initial[i] : content);
  }
  return contents;
}

}  // namespace warpgauge::kernel
