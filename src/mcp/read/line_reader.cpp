#include "mcp/read/line_reader.hpp"

#include <unistd.h>

#include <cerrno>
#include <utility>

namespace warpgauge::mcp {

void LineReader::feed(std::string_view bytes, const std::function<void(std::string)>& take) {
  while (true) {
    const std::size_t end = bytes.find('\n');
    line_ += bytes.substr(0, end).substr(0, limit_bytes_ + 1 - line_.size());
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    take(std::exchange(line_, {}));
  }
}

bool LineReader::read_from(int descriptor, const std::function<void(std::string)>& take) {
  char buffer[1 << 14];
  const ssize_t size = read(descriptor, buffer, sizeof buffer);
  if (size > 0) feed({buffer, static_cast<std::size_t>(size)}, take);
  return size > 0 || (size < 0 && (errno == EINTR || errno == EAGAIN));
}

}  // namespace warpgauge::mcp
