#include "base/http.hpp"

#include <curl/curl.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <poll.h>

#include <memory>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace warpgauge {
namespace {

constexpr std::size_t most_reply_bytes = 64 << 20;

/// Linking it would load some thirty libraries at the start of every command.
void* curl_symbol(const char* name) {
  static void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  void* symbol = library == nullptr ? nullptr : dlsym(library, name);
  if (symbol == nullptr) throw environment_error("libcurl.so.4 cannot be loaded", "install libcurl4");
  return symbol;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): it names a member.
#define CURL_FUNCTION(name) decltype(&curl_##name) name = reinterpret_cast<decltype(name)>(curl_symbol("curl_" #name))
struct Curl {
  CURL_FUNCTION(global_init);
  CURL_FUNCTION(easy_init);
  CURL_FUNCTION(easy_setopt);
  CURL_FUNCTION(easy_perform);
  CURL_FUNCTION(easy_getinfo);
  CURL_FUNCTION(easy_strerror);
  CURL_FUNCTION(easy_cleanup);
  CURL_FUNCTION(slist_append);
  CURL_FUNCTION(slist_free_all);

  Curl() { global_init(CURL_GLOBAL_DEFAULT); }
};
#undef CURL_FUNCTION

std::size_t keep_body(char* bytes, std::size_t, std::size_t size, void* destination) {
  std::string& body = *static_cast<std::string*>(destination);
  return body.append(bytes, size).size() > most_reply_bytes ? 0 : size;
}

int stop_if_interrupted(void*, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  pollfd interrupt = {interrupt_descriptor(), POLLIN, 0};
  return poll(&interrupt, 1, 0) > 0 ? 1 : 0;
}

bool is_loopback_http(std::string_view url) {
  for (const std::string_view start : {"http://127.0.0.1", "http://localhost", "http://[::1]"}) {
    if (!url.starts_with(start)) continue;
    const std::string_view port = url.substr(start.size(), url.find('/', start.size()) - start.size());
    return port.empty() || (port[0] == ':' && port.find_first_not_of("0123456789", 1) == std::string_view::npos);
  }
  return false;
}

}  // namespace

bool is_private_url(std::string_view url) { return url.starts_with("https://") || is_loopback_http(url); }

HttpReply http_exchange(const HttpRequest& request) {
  throw_if_interrupted();
  if (!is_private_url(request.url)) throw environment_error(request.url + " is neither https nor on loopback");
  static const Curl curl;
  // On a reused connection that drops, libcurl would send the request again by itself.
  const std::unique_ptr<CURL, decltype(curl.easy_cleanup)> handle(curl.easy_init(), curl.easy_cleanup);
  std::unique_ptr<curl_slist, decltype(curl.slist_free_all)> headers(curl.slist_append(nullptr, "Expect:"),
                                                                     curl.slist_free_all);
  if (!handle || !headers) throw std::bad_alloc();
  for (const std::string& header : request.headers) curl.slist_append(headers.get(), header.c_str());

  HttpReply reply;
  const auto set = [&](CURLoption option, auto value) { curl.easy_setopt(handle.get(), option, value); };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "warpgauge/" WARPGAUGE_VERSION);
  if (!request.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
  }
  if (is_loopback_http(request.url)) set(CURLOPT_NOPROXY, "*");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 15L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count() * 1000));
  set(CURLOPT_WRITEFUNCTION, keep_body);
  set(CURLOPT_WRITEDATA, &reply.body);
  set(CURLOPT_XFERINFOFUNCTION, stop_if_interrupted);
  set(CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl.easy_perform(handle.get());
  throw_if_interrupted();

  if (code != CURLE_OK) {
    reply.failure = curl.easy_strerror(code);
    reply.may_have_run = code != CURLE_COULDNT_RESOLVE_PROXY && code != CURLE_COULDNT_RESOLVE_HOST &&
                         code != CURLE_COULDNT_CONNECT && code != CURLE_SSL_CONNECT_ERROR &&
                         code != CURLE_PEER_FAILED_VERIFICATION;
    return reply;
  }
  long status = 0;
  curl_off_t retry_after = 0;
  curl.easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  curl.easy_getinfo(handle.get(), CURLINFO_RETRY_AFTER, &retry_after);
  reply.status = static_cast<int>(status);
  if (retry_after > 0) reply.retry_after = Seconds(static_cast<double>(retry_after));
  return reply;
}

std::string url_encoded(std::string_view text) {
  std::string encoded;
  for (const char& letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = byte < 128 && (std::isalnum(byte) != 0 || contains("-_.~", {&letter, 1}));
    encoded += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace warpgauge
