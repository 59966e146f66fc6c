#pragma once

#include <string_view>

namespace warpgauge {

/// Whether it holds only hex digits, in lower case.
inline bool is_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// At most `limit_bytes` of it, and no part of a character.
inline std::string_view shortened(std::string_view text, std::size_t limit_bytes) {
  while (limit_bytes > 0 && limit_bytes < text.size() && (text[limit_bytes] & 0xc0) == 0x80) --limit_bytes;
  return text.substr(0, limit_bytes);
}

}  // namespace warpgauge
