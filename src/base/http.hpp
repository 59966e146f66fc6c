#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.hpp"

namespace warpgauge {

struct HttpRequest {
  std::string method;
  std::string url;
  std::vector<std::string> headers;  ///< "Name: value"
  std::string body;
  Seconds timeout{60};
};

struct HttpReply {
  int status = 0;  ///< 0 where no whole reply came.
  std::string body;
  std::optional<Seconds> retry_after;
  std::string failure;       ///< Why none came.
  bool may_have_run = true;  ///< False only where the server was surely not reached.
};

/// Whether a secret may be sent there: it is https, or http on loopback.
bool is_private_url(std::string_view url);

/// Sends it once, and follows no redirect. libcurl is loaded by the first call.
HttpReply http_exchange(const HttpRequest& request);

std::string url_encoded(std::string_view text);

}  // namespace warpgauge
