#pragma once

#include "base/files.hpp"
#include "ops/operation.hpp"

/// No reply overflows an agent's context. The whole of a long result waits in a file, for the tool `read_more`.
namespace warpgauge::mcp {

/// With its envelope, a reply is under 16,000 bytes.
inline constexpr std::size_t most_result_bytes = 15'400;

/// The result of `tools/call` for this JSON, which has an `exit_code`.
Json tool_result(const Json& whole, const fs::path& workspace);

/// The JSON of a call that ended in an error.
Json failure_json(const Error& error);

std::unique_ptr<ops::Operation> make_read_more(const fs::path& workspace);

/// Removes the older entries of a folder that many processes add to.
void keep_newest(const fs::path& folder, std::size_t count);

}  // namespace warpgauge::mcp
