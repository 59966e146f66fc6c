// Links: wg_mcp_read
// What MCP clients send: HTTP requests, lines, and the messages in them. How it is cut into reads must not matter.

#include <cstdint>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "mcp/read/http_reader.hpp"
#include "mcp/read/line_reader.hpp"
#include "mcp/read/message.hpp"

namespace {

using namespace warpgauge;
using namespace warpgauge::mcp;

void require(bool holds) {
  if (!holds) std::abort();
}

void check_messages(std::string_view text) {
  const Incoming incoming = read_incoming(text);
  require(incoming.is_batch ? !incoming.messages.empty() : incoming.messages.size() == 1);
  for (const Message& message : incoming.messages) {
    require(message.params->is_object() && (message.refusal || message.id.empty() || !message.method.empty()));
    require(message.progress_token.empty() || Json::accept(message.progress_token));
    const Refusal unknown{Fault::method_not_found, message.method + message.text("name")};
    const std::string reply = refusal_text(message.id, message.refusal.value_or(unknown));
    require(reply.size() < 16'000 && reply.find('\n') == std::string::npos && Json::accept(reply));
  }
}

/// Each request's parts, then the status of a refusal.
std::vector<std::string> read_requests(std::string_view bytes, std::size_t step) {
  std::vector<std::string> parts;
  HttpReader reader;
  std::optional<HttpHead> head;
  try {
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      reader.feed(bytes.substr(at, step));
      for (std::optional<std::string> body; (head || (head = reader.take_head())) && (body = reader.take_body());) {
        for (const auto& [name, value] : head->headers) require(value.find_first_of("\r\n") == std::string::npos);
        parts.insert(parts.end(), {head->method, head->path, *body});
        head.reset();
      }
    }
  } catch (const HttpRefusal& refusal) {
    parts.push_back(std::to_string(refusal.status));
  }
  return parts;
}

std::vector<std::string> read_lines(std::string_view bytes, std::size_t step) {
  constexpr std::size_t limit_bytes = 300;
  std::vector<std::string> lines;
  LineReader reader(limit_bytes);
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    reader.feed(bytes.substr(at, step), [&](std::string line) {
      require(line.size() <= limit_bytes + 1);
      lines.push_back(std::move(line));
    });
  }
  return lines;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  check_messages(text);
  const std::vector<std::string> parts = read_requests(text, size + 1);
  require(parts == read_requests(text, 1 + size % 13) && read_lines(text, size + 1) == read_lines(text, 1 + size % 7));
  for (const std::string& part : parts) check_messages(part);
  return 0;
}
