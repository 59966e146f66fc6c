#include "mcp/read/http_reader.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/text.hpp"
#include "mcp/read/message.hpp"

namespace warpgauge::mcp {
namespace {

constexpr std::size_t most_head_bytes = 16 << 10;
constexpr std::string_view line_end = "\r\n", head_end = "\r\n\r\n";

/// Where `end` is, which must be within a head's size; npos while it may yet come.
std::size_t find_end(std::string_view text, std::string_view end) {
  const std::size_t at = text.substr(0, most_head_bytes).find(end);
  if (at == std::string_view::npos && text.size() >= most_head_bytes)
    throw HttpRefusal{431, "the headers are over the limit of 16 KiB"};
  return at;
}

std::size_t read_size(std::string_view digits, int base, std::size_t room) {
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size, base);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size())
    throw HttpRefusal{400, "the body's length is not a number"};
  if (error != std::errc() || size > room) throw HttpRefusal{413, oversized().message};
  return size;
}

void read_header(std::string_view line, HttpHead& head) {
  const std::size_t colon = line.find(':');
  const std::string name = lowercase(line.substr(0, colon));
  if (colon == std::string_view::npos || name.empty() || name.find_first_of(" \t") != std::string::npos)
    throw HttpRefusal{400, "a header is not written as Name: value"};
  // Two of Host, Origin or Content-Length become a list, which is none that is accepted.
  const auto [entry, is_new] = head.headers.emplace(name, "");
  entry->second.append(is_new ? "" : ", ").append(trim(line.substr(colon + 1)));
}

HttpHead read_head(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto letter = static_cast<unsigned char>(text[i]);
    if (text.substr(i).starts_with(line_end)) {
      ++i;
    } else if ((letter < ' ' && letter != '\t') || letter == 127) {
      throw HttpRefusal{400, "the headers hold a control character"};
    }
  }
  const std::vector<std::string_view> lines = split_lines(text);
  const std::vector<std::string_view> words = split(lines.empty() ? "" : lines[0], ' ');
  if (words.size() != 3 || words[0].empty() || (words[2] != "HTTP/1.1" && words[2] != "HTTP/1.0"))
    throw HttpRefusal{400, "this is not an HTTP/1.1 request"};
  HttpHead head;
  head.method = words[0];
  head.path = words[1].substr(0, words[1].find('?'));
  for (std::size_t i = 1; i < lines.size(); ++i) read_header(lines[i], head);
  head.keeps_alive = words[2] == "HTTP/1.1" && !contains(lowercase(head.header("connection")), "close");
  return head;
}

}  // namespace

std::string HttpHead::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::optional<HttpHead> HttpReader::take_head() {
  unread_.erase(0, unread_.find_first_not_of(line_end));
  const std::size_t end = find_end(unread_, head_end);
  if (end == std::string::npos) return std::nullopt;
  HttpHead head = read_head(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + head_end.size());
  read_length(head);
  return head;
}

void HttpReader::read_length(const HttpHead& head) {
  const bool has_length = head.headers.contains("content-length");
  is_chunked_ = head.headers.contains("transfer-encoding");
  if (is_chunked_ && (has_length || lowercase(head.header("transfer-encoding")) != "chunked"))
    throw HttpRefusal{400, "give either Content-Length, or Transfer-Encoding: chunked"};
  length_ = has_length ? read_size(head.header("content-length"), 10, most_request_bytes) : 0;
}

std::optional<std::string> HttpReader::take_body() {
  if (is_chunked_) return take_chunks();
  if (unread_.size() < length_) return std::nullopt;
  std::string body = std::exchange(unread_, unread_.substr(length_));
  body.resize(length_);
  return body;
}

std::optional<std::string> HttpReader::take_chunks() {
  std::string_view rest = unread_;
  std::optional<std::string> body;
  for (std::size_t end = 0; !body && (end = find_end(rest, line_end)) != std::string_view::npos;) {
    const std::size_t size = read_size(rest.substr(0, std::min(end, rest.substr(0, end).find(';'))), 16,
                                       most_request_bytes - chunks_.size());
    if (size == 0) {
      const std::size_t trailers_end = find_end(rest, head_end);
      if (trailers_end == std::string_view::npos) break;
      rest.remove_prefix(trailers_end + head_end.size());
      body = std::exchange(chunks_, {});
      continue;
    }
    const std::string_view data = rest.substr(end + line_end.size());
    if (data.size() < size + line_end.size()) break;
    if (!data.substr(size).starts_with(line_end)) throw HttpRefusal{400, "a chunk is longer than it says"};
    chunks_ += data.substr(0, size);
    rest = data.substr(size + line_end.size());
  }
  unread_.erase(0, unread_.size() - rest.size());
  return body;
}

}  // namespace warpgauge::mcp
