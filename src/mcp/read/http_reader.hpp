#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace warpgauge::mcp {

struct HttpHead {
  std::string method, path;
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  bool keeps_alive = true;

  /// Empty where there is none.
  [[nodiscard]] std::string header(const std::string& name) const;
};

/// Thrown for a request that is not served. Its connection is then closed.
struct HttpRefusal {
  int status = 400;
  std::string message;
};

/// Reads the HTTP/1.1 requests of one connection, in whatever pieces they come. It is strict: a request whose length a
/// proxy could read otherwise is refused. The head comes first, so that it can be refused before its body is sent.
class HttpReader {
 public:
  void feed(std::string_view bytes) { unread_ += bytes; }

  /// Each is null until enough has been fed. They are called in turn.
  std::optional<HttpHead> take_head();
  std::optional<std::string> take_body();

 private:
  void read_length(const HttpHead& head);
  std::optional<std::string> take_chunks();

  std::string unread_, chunks_;
  std::size_t length_ = 0;
  bool is_chunked_ = false;
};

}  // namespace warpgauge::mcp
