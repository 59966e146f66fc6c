#include "mcp/read/message.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace warpgauge::mcp {
namespace {

constexpr std::size_t most_levels = 32, most_keys = 5000, most_values = 50'000, most_in_a_batch = 64;
constexpr std::size_t most_id_bytes = 256, most_quoted_bytes = 1500;

/// Copying JSON recurses, and an object that keeps its order takes quadratic time to fill.
bool is_too_intricate(std::string_view text) {
  std::size_t depth = 0, keys = 0, values = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') is_quoted = !is_quoted;
    if (is_quoted) {
      if (letter == '\\') ++i;
      continue;
    }
    if (letter == '[' || letter == '{') ++depth;
    if ((letter == ']' || letter == '}') && depth > 0) --depth;
    if (letter == ':') ++keys;
    if (letter == ',') ++values;
    if (depth > most_levels || keys > most_keys || values > most_values) return true;
  }
  return false;
}

/// As JSON; empty unless it is a string or an integer of modest length.
std::string identifier_in(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !(found->is_string() || found->is_number_integer())) return {};
  std::string text = json_text(*found);
  return text.size() <= most_id_bytes ? text : "";
}

std::optional<Refusal> read_meta(const Json& meta, Message& message) {
  if (!meta.is_object()) return Refusal{Fault::invalid_params, "_meta must be an object"};
  message.progress_token = identifier_in(meta, "progressToken");
  const auto revision = meta.find("io.modelcontextprotocol/protocolVersion");
  if (revision == meta.end()) return std::nullopt;
  if (!revision->is_string() || is_blank(*revision))
    return Refusal{Fault::invalid_params, "protocolVersion must be a date"};
  message.revision = revision->get<std::string>();
  if (std::ranges::count(revisions, message.revision) == 0) return unsupported_revision(message.revision);
  const auto capabilities = meta.find("io.modelcontextprotocol/clientCapabilities");
  if (!message.id.empty() && (capabilities == meta.end() || !capabilities->is_object()))
    return Refusal{Fault::invalid_params, "_meta lacks the object io.modelcontextprotocol/clientCapabilities"};
  return std::nullopt;
}

std::optional<Refusal> read_message(Json& json, Message& message) {
  if (!json.is_object()) return Refusal{Fault::invalid_request, "a message must be a JSON object"};
  message.id = identifier_in(json, "id");
  if (!json.contains("method") && (json.contains("result") || json.contains("error"))) {
    message.id.clear();
    return std::nullopt;
  }
  if (json.contains("id") && message.id.empty())
    return Refusal{Fault::invalid_request, "id must be an integer, or a string of under 256 bytes"};
  if (json["jsonrpc"] != "2.0") return Refusal{Fault::invalid_request, "jsonrpc must be \"2.0\""};
  if (!json["method"].is_string() || is_blank(json["method"]))
    return Refusal{Fault::invalid_request, "method must be a name"};
  message.method = json["method"].get<std::string>();
  Json& params = json["params"];
  if (params.is_null()) return std::nullopt;
  if (!params.is_object()) return Refusal{Fault::invalid_params, "params must be an object"};
  message.params = std::make_shared<const Json>(std::move(params));
  const auto meta = message.params->find("_meta");
  return meta == message.params->end() || meta->is_null() ? std::nullopt : read_meta(*meta, message);
}

Message blank_message() { return {.params = std::make_shared<const Json>(Json::object())}; }

Incoming refused(Refusal refusal) {
  Incoming incoming;
  incoming.messages.emplace_back(blank_message()).refusal = std::move(refusal);
  return incoming;
}

}  // namespace

std::string Message::text(const char* key) const {
  const auto found = params->find(key);
  return found != params->end() && found->is_string() ? found->get<std::string>() : "";
}

Incoming read_incoming(std::string_view text) {
  if (text.size() > most_request_bytes) return refused(oversized());
  if (is_too_intricate(text))
    return refused({Fault::invalid_request, "the request is over 32 levels, 5,000 keys or 50,000 values"});
  Json json = Json::parse(text, nullptr, false);
  // The parser takes a NUL for the end.
  if (json.is_discarded() || text.find('\0') != std::string_view::npos)
    return refused({Fault::parse_error, "the request is not JSON in UTF-8"});
  Incoming incoming{.is_batch = json.is_array()};
  if (!incoming.is_batch) json = Json::array({std::move(json)});
  if (json.empty() || json.size() > most_in_a_batch)
    return refused({Fault::invalid_request, "a batch holds 1 to 64 messages"});
  for (Json& each : json) {
    Message& message = incoming.messages.emplace_back(blank_message());
    message.refusal = read_message(each, message);
    if (incoming.is_batch && message.is_stateless())
      return refused({Fault::invalid_request, "only revision 2025-03-26 has batches"});
  }
  return incoming;
}

bool is_blank(const Json& value) {
  return value.is_null() || (value.is_string() && value.get_ref<const std::string&>().empty());
}

Refusal oversized() { return {Fault::invalid_request, "the request is over the limit of 4 MiB; name a file instead"}; }

Refusal unsupported_revision(const std::string& revision) {
  return {Fault::unsupported_version, "unsupported protocol version", revision.substr(0, 64)};
}

std::string refusal_text(const std::string& id, const Refusal& refusal) {
  Json error = {{"code", static_cast<int>(refusal.fault)}, {"message", refusal.message.substr(0, most_quoted_bytes)}};
  if (refusal.fault == Fault::unsupported_version)
    error["data"] = {{"supported", revisions}, {"requested", refusal.requested_revision}};
  return R"({"jsonrpc":"2.0","id":)" + (id.empty() ? "null" : id) + R"(,"error":)" + json_text(error) + "}";
}

}  // namespace warpgauge::mcp
