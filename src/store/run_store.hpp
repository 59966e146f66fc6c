#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/run.hpp"
#include "store/database.hpp"

namespace warpgauge::store {

/// The embedded store: one SQLite file in `folder`.
class RunStore {
 public:
  explicit RunStore(const fs::path& folder);

  /// Stores the run whole or not at all, and returns the id that it was given.
  std::string record(const Run& run);

  /// Finished runs, newest first, without their documents. A `limit` of 0 is none.
  std::vector<Run> list(const std::optional<std::string>& alias, std::int64_t limit);

  /// By its id, or by a beginning that only its id has.
  Run find(const std::string& id);

 private:
  Run load(const Row& row);

  Database database_;
};

}  // namespace warpgauge::store
