#pragma once

#include <string>
#include <string_view>

namespace warpgauge {

/// 128 bits of XXH3 in hex. It identifies content; it is no defence against forgery.
std::string content_hash(std::string_view content);

}  // namespace warpgauge
