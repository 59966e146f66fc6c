#pragma once

#include "target/provider.hpp"
#include "target/remote/remote_machine.hpp"

namespace warpgauge::target {

struct SshAddress {
  std::string host, user, key;  ///< What is empty is left to the user's SSH config.
  int port = 0;
  std::vector<std::string> options;  ///< "Name=value". Of two for one name, the first holds.
  std::string config;                ///< A file to read in the place of the user's SSH config.
};

/// `host`, `user`, `port` and `key`.
std::vector<Key> ssh_keys(bool host_is_required);
SshAddress address_of(const Target& target);

/// Through the system's OpenSSH, which never prompts. A host's first key is accepted, and a changed one is refused.
/// `before` are the words, if any, that run the shell once logged in.
Route ssh_route(const SshAddress& address, const std::vector<std::string>& before = {});

Provider ssh_provider();

}  // namespace warpgauge::target
