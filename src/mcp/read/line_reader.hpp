#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace warpgauge::mcp {

/// Cuts a stream into lines. Of one that is over the limit, it keeps a byte more than that and drops the rest.
class LineReader {
 public:
  explicit LineReader(std::size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  void feed(std::string_view bytes, const std::function<void(std::string)>& take);

  /// Feeds what one read() gives. False at the end of the stream.
  bool read_from(int descriptor, const std::function<void(std::string)>& take);

 private:
  std::size_t limit_bytes_;
  std::string line_;
};

}  // namespace warpgauge::mcp
