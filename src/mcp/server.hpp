#pragma once

#include <atomic>

#include "mcp/read/message.hpp"
#include "mcp/toolbox.hpp"

namespace warpgauge::mcp {

/// A transport's side of one exchange.
struct Client {
  std::function<void(const std::string&)> notify;
  std::function<void()> keep_alive = [] {};
  int connection = -1;  ///< A socket whose closing cancels the request.
};

struct Reply {
  std::string text;  ///< Empty where none is due: to a notification, or after a cancellation.
  std::optional<Fault> fault;
};

/// The protocol, on any transport. It keeps nothing of a client but the requests that are in flight.
class Server {
 public:
  using Work = std::function<Reply(const Client&)>;

  explicit Server(Toolbox& toolbox) : toolbox_(toolbox) {}

  /// Returns at once, and from then on the requests can be cancelled within their `session`. The work may take long.
  Work admit(Incoming incoming, const std::string& session);

  void cancel_session(const std::string& session);

  [[nodiscard]] std::size_t calls() const { return calls_; }

 private:
  struct Pending;

  void cancel(const std::string& session, const std::optional<std::string>& id);
  Reply reply_to(const Message& message, const Pending* pending, const Client& client);
  Json result_of(const Message& request, const Pending* pending, const Client& client);
  Json call_tool(const Message& request, const Pending& pending, const Client& client);
  [[nodiscard]] Json introduction() const;

  Toolbox& toolbox_;
  std::mutex mutex_;
  std::vector<const Pending*> pending_;
  std::atomic<std::size_t> calls_ = 0;
};

}  // namespace warpgauge::mcp
