#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace warpgauge::mcp {

inline constexpr std::size_t most_request_bytes = 4 << 20;

/// The newest first. It has no handshake; the others begin with `initialize`.
inline constexpr std::array<std::string_view, 5> revisions = {"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26",
                                                              "2024-11-05"};

enum class Fault {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal_error = -32603,
  old_resource_not_found = -32002,
  header_mismatch = -32020,
  unsupported_version = -32022,
};

/// One of the protocol's errors.
struct Refusal {
  Fault fault = Fault::invalid_request;
  std::string message;
  std::string requested_revision;  ///< Of `unsupported_version`.
};

struct Message {
  std::string id;                      ///< As JSON. Empty for a notification, and where it could not be read.
  std::string method;                  ///< Empty for a response, which nothing here asks for.
  std::shared_ptr<const Json> params;  ///< An object.
  std::string revision;                ///< What it names in `_meta`; the earlier revisions name none.
  std::string progress_token;          ///< As JSON, or empty.
  std::optional<Refusal> refusal;

  [[nodiscard]] bool is_stateless() const { return !revision.empty(); }
  /// Empty where there is no such string among the params.
  [[nodiscard]] std::string text(const char* key) const;
};

struct Incoming {
  std::vector<Message> messages;  ///< At least one.
  bool is_batch = false;
};

/// Whatever the bytes are, it returns in time linear in them: what is wrong becomes a message with a refusal.
Incoming read_incoming(std::string_view text);

/// Null or "", which is how clients write what they leave out.
bool is_blank(const Json& value);

Refusal oversized();
Refusal unsupported_revision(const std::string& revision);

/// The response. It quotes only so much of what the client sent.
std::string refusal_text(const std::string& id, const Refusal& refusal);

}  // namespace warpgauge::mcp
