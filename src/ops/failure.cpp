#include "ops/failure.hpp"

#include <nlohmann/json.hpp>

namespace warpgauge::ops {

Error interruption_error() {
  return environment_error("interrupted", "what it had started is ended; run it again for a result");
}

Error unforeseen_error(const std::exception& exception) {
  return environment_error(
      exception.what(),
      "this was not foreseen: see `warpgauge doctor`, and report it with the call if all is in order");
}

Json error_json(const Error& error) {
  Json details = {{"message", error.what()}, {"hint", error.hint().empty() ? Json() : Json(error.hint())}};
  if (!error.place().file.empty()) details["file"] = error.place().file;
  if (error.place().line != 0) details["line"] = error.place().line;
  return details;
}

}  // namespace warpgauge::ops
