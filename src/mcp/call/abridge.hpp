#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

namespace warpgauge::mcp {

/// `value` in about `limit_bytes`. Small fields stay whole, and large ones share the rest, with most for findings and
/// advice. Every cut lies at or under one of the few JSON pointers that are added to `cuts`.
Json abridged(const Json& value, std::size_t limit_bytes, std::vector<std::string>& cuts);

/// All of `value`, which is at `path`, as parts of at most about `limit_bytes`: {path, offset, value}. The offset
/// counts an array's items, a string's bytes or an object's members.
Json parts_of(const Json& value, const std::string& path, std::size_t limit_bytes);

}  // namespace warpgauge::mcp
