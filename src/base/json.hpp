#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace warpgauge {

/// Keeps keys in the order written. Include <nlohmann/json.hpp> only in sources: it is slow to compile.
using Json = nlohmann::ordered_json;

/// A number, or "NaN", "Infinity" or "-Infinity", which JSON has no numbers for.
Json json_number(double value);
double number_from_json(const Json& value);

template <class T, class Result = Json>
Result or_null(const std::optional<T>& value) {
  return value ? Result(*value) : Result();
}

/// Bytes that are not UTF-8, as a compiler or a tested program may print, become U+FFFD.
std::string json_text(const Json& value, int indent = -1);

}  // namespace warpgauge
