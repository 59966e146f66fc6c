#pragma once

#include <string>
#include <string_view>

namespace warpgauge {

/// 128 bits of XXH3 in hex. It identifies content; it is no defence against forgery.
std::string content_hash(std::string_view content);

/// 16 random hex digits, for what must have a name of its own.
std::string random_name();

}  // namespace warpgauge
