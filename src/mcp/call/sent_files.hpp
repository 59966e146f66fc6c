#pragma once

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/parameters.hpp"

/// Source files that an agent sends as text, in the arguments `source` and `sources`.
namespace warpgauge::mcp {

bool takes_sent_files(const Parameters& parameters);
Json sent_files_schema();

struct SentFiles {
  fs::path folder;  ///< Empty where none were sent.
  std::vector<std::string> paths;

  /// `text` with each file under the name that it was sent with.
  [[nodiscard]] std::string with_own_names(std::string text) const;
};

/// Takes them out of `arguments` and writes them to a folder in `parent`. An argument that names one gets its path.
/// Unless the paths name one, those that are neither named elsewhere nor headers are added to the paths.
SentFiles receive_files(const Parameters& parameters, Json& arguments, const fs::path& parent);

}  // namespace warpgauge::mcp
