#pragma once

#include "store/database.hpp"

namespace warpgauge::store {

/// Brings a new or older store to this release's format. A newer one is refused, untouched.
void migrate(Database& database);

}  // namespace warpgauge::store
