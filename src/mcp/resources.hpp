#pragma once

#include "mcp/read/message.hpp"

/// The playbooks. These throw a Refusal for what does not exist.
namespace warpgauge::mcp {

Json list_resources(const Message& request);
Json read_resource(const Message& request);

}  // namespace warpgauge::mcp
